"""The logger plugin's parts, on what is too slow or too rare to meet in a small workflow."""

import io
import os
import pty
import termios
import time
from pathlib import Path

import pytest
from tqdm import tqdm

from bench.spec.layout import Layout
from bench.store.records import Status
from snakemake_logger_plugin_detrepro.job import Job
from snakemake_logger_plugin_detrepro.screen import Screen

pytestmark = pytest.mark.usefixtures("empty_folder")
LOG = Path("results/tiny/logs/job.log")
RUN = Layout("tiny").run("fcos", 0)


def started(rule, **wildcards):
    LOG.parent.mkdir(parents=True, exist_ok=True)
    return Job(rule, wildcards, LOG, time.time())


def training():
    return started("train", experiment="fcos", seed="0")


def test_a_download_passes_on_its_terms_and_its_bar():
    job = started("download", dataset="voc")
    with LOG.open("w", buffering=1) as log:
        print("By using this data you accept its terms. Research only.", file=log)
        with tqdm(desc="a.tar", initial=2e6, total=8e6, unit="B", unit_scale=True, file=log):
            assert job.read_notices() == ["By using this data you accept its terms. Research only."]
            assert job.progress(job.start + 61).startswith("download voc (0:01:01): a.tar:  25% 2")
        print("downloads/voc/a.tar: verified", file=log)
    assert job.read_notices(ended=True) == []
    assert job.result(job.start) == "download voc (0:00:00): verified"


def test_a_warning_is_passed_on_once_and_whole_even_from_under_a_bar():
    job = training()
    with LOG.open("w") as log, tqdm(total=9, file=log) as bar:
        bar.write("warning: fcos: the loss has risen", log)
        print("\nwarning: half", end="", file=log, flush=True)
        assert job.read_notices() == ["warning: fcos: the loss has risen"]
        print(" a line", file=log, flush=True)
        assert job.read_notices() == ["warning: half a line"]


def test_what_an_earlier_attempt_left_is_not_taken_for_news():
    LOG.parent.mkdir(parents=True)
    LOG.write_text("warning: old\nerror: old\n")
    Status(step=40, total_steps=2000, loss=9, seconds_left=1).write(RUN.status)
    for path in (LOG, RUN.status):
        os.utime(path, (1, 1))
    job = training()
    assert (job.read_notices(), job.cause()) == ([], "")
    assert job.progress(job.start) == "train fcos seed 0 (0:00:00)"
    Status(step=1200, total_steps=2000, loss=0.5, seconds_left=600).write(RUN.status)
    assert job.progress(job.start).endswith(": step 1,200/2,000, loss 0.500, about 10 min left")
    RUN.training.touch()
    assert job.progress(job.start).endswith(": detecting")


def test_the_cause_of_a_crash_is_its_exception_and_not_the_last_line():
    job = training()
    LOG.write_text(
        "Traceback (most recent call last):\n"
        '  File "block.py", line 3, in forward\n'
        "RuntimeError: CUDA error: device-side assert triggered\n"
        "Compile with TORCH_USE_CUDA_DSA to enable device-side assertions.\n"
    )
    job.read_notices(ended=True)
    assert job.cause() == "RuntimeError: CUDA error: device-side assert triggered"


def test_a_file_gets_one_line_of_progress_a_minute(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: second)
    second, file = 0, io.StringIO()
    screen = Screen(file, shared=False)
    for second in range(150):
        screen.show_progress([f"a at {second}", "b"])
    assert file.getvalue() == "running: a at 60; b\nrunning: a at 120; b\n"


def test_progress_fits_a_small_terminal_and_gives_way_to_a_line(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (4, 16))
    with os.fdopen(its_end, "w") as stream, os.fdopen(terminal, newline="\r\n") as shown:
        screen = Screen(stream, shared=False)
        screen.show_progress(["a" * 40, "b", "c", "d"])
        screen.print("done")
        lines = [shown.readline().removesuffix("\r\n") for _ in range(4)]
    assert lines == ["  " + "a" * 13, "  b", "  and 2 more", "\r\x1b[3A\x1b[Jdone"]
