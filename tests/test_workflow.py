"""The Snakefile, run for real on a few images."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml
from filelock import FileLock
from helpers import H100, fake_cards, write

from bench.data.demo.archives import generate
from bench.files import PROJECT, read_record
from bench.spec.base import layered
from bench.spec.layout import Layout
from bench.spec.loading import load_study
from bench.store.records import Training

DATA = "my data; $HOME"  # must reach the commands as it is
RUN = Layout("tiny").run("dlmfcos", 0)
LOGS = Path("results/tiny/logs")
TRAIN_LOG = LOGS / "train/dlmfcos/seed-0.log"


class Workflow:
    def __init__(self, folder):
        self.folder = folder

    def command(self, *options, target="report", config=()):
        settings = ["scale=tiny.yaml", f"data={DATA}", "only=dlmfcos,yolov5s", *config]
        return [sys.executable, "-m", "bench", "run", target, *options, "--config", *settings]

    def __call__(self, *options, target="report", config=(), **environment):
        return subprocess.run(
            self.command(*options, target=target, config=config),
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )

    def planned_rules(self, config=()):
        result = self("--dry-run", config=config)
        assert result.returncode == 0, result.stdout
        lines = (line.removeprefix("local") for line in result.stdout.splitlines())
        return sorted(line[5:-1] for line in lines if line.startswith("rule "))

    def change_scale(self, **changes):
        path = self.folder / "tiny.yaml"
        path.write_text(yaml.safe_dump(layered(yaml.safe_load(path.read_text()), changes)))


@pytest.fixture(scope="module")
def first_run(tiny_scale, tmp_path_factory):
    workflow = Workflow(tmp_path_factory.mktemp("workflow"))
    shutil.copy(tiny_scale, workflow.folder)
    workflow.change_scale(generated=False)
    generate(load_study(str(tiny_scale)).dataset("voc"), workflow.folder / DATA)
    result = workflow()
    assert result.returncode == 0, result.stdout
    return workflow, result.stdout


@pytest.fixture
def workflow(first_run, tmp_path):
    """The finished workflow, put back as it was after each test."""
    workflow, _ = first_run
    shutil.copytree(workflow.folder, tmp_path / "before")
    yield workflow
    shutil.rmtree(workflow.folder)
    shutil.copytree(tmp_path / "before", workflow.folder)


def test_it_trains_what_has_data_and_measures_the_cost_of_the_rest(first_run):
    workflow, printed = first_run
    results = workflow.folder / "results/tiny"
    assert pd.read_csv(results / "runs.csv")[["experiment", "seed"]].to_numpy().tolist() == [
        ["dlmfcos", 0]
    ]
    assert read_record(results / "counts/yolov5s.json")["params"] == 7_067_138
    assert read_record(results / "latency/yolov5s.json")["input"] == [1024, 1024]
    report = workflow.folder.resolve() / "report/tiny.html"
    assert f"The report is at {report}" in printed
    assert "1 of 20 experiments" in report.read_text(encoding="utf-8")


def test_it_prints_one_line_for_each_job_with_its_result(first_run):
    _, printed = first_run
    jobs = re.findall(r"^\[(\d)/6\] (.+?) \(\d:\d\d:\d\d\)(?:: (.+))?$", printed, re.M)
    assert [number for number, _, _ in jobs] == list("123456"), printed
    results = {title: result for _, title, result in jobs}
    assert results["prepare voc"] == "8 images to train on and 4 to score"
    assert results["train dlmfcos seed 0"].endswith(" detections")
    assert results["evaluate dlmfcos seed 0"].startswith("mAP ")
    assert results["count"] == f"2 models, listed in {LOGS}/count.log"
    expected = ("[", "Using workflow specific profile", "running: ", "warning: ", "The report is")
    assert [line for line in printed.splitlines() if line and not line.startswith(expected)] == []
    assert printed.splitlines()[-1].startswith("The report is at")


def test_jobs_leave_logs_and_benchmarks(first_run):
    folder = first_run[0].folder
    assert f"{RUN.folder}: training on " in (folder / TRAIN_LOG).read_text()
    benchmark = pd.read_csv(folder / "results/tiny/benchmarks/train/dlmfcos/seed-0.tsv", sep="\t")
    assert benchmark["max_rss"][0] > 100  # in MB, so it is that of the process with torch


def test_snakemakes_usual_output_comes_back_on_request(workflow):
    result = workflow("--logger-detrepro-full")
    assert result.returncode == 0, result.stdout
    assert "localrule report:" in result.stdout
    assert result.stdout.count("The report is at") == 1


def test_a_warning_is_shown_once_even_when_nothing_else_is(workflow):
    result = workflow("--quiet", "all", config=["seeds=2"])
    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[1:] == [
        "warning: dlmfcos: it ends at step 3, within its 30 steps of warm-up"
    ]


def test_a_terminal_shows_a_runs_progress_in_place_and_then_what_killed_it(workflow):
    workflow.change_scale(experiments={"voc": {"recipe": {"steps": 5000}}})
    terminal, its_end = pty.openpty()
    streams = {"stdout": its_end, "stderr": its_end, "env": os.environ | {"TERM": "xterm"}}
    command = workflow.command(config=["only=dlmfcos", "stop_early=false"])
    progress = r"\x1b\[1A\x1b\[J  train dlmfcos seed 0 \S+ step \d+/5,000, loss \d\S+ about .+ left"
    shown = ""
    with psutil.Popen(command, cwd=workflow.folder, **streams) as process:
        os.close(its_end)
        with os.fdopen(terminal, errors="replace") as screen:
            while not re.search(progress, shown):
                shown += screen.readline()
            for child in process.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            while "Not every job finished" not in shown:
                shown += screen.readline()
            assert process.wait() == 1
    assert "seed 0 failed\n  error: its command died with <Signals.SIGKILL: 9>\n" in shown
    assert f"  log: {TRAIN_LOG}\n" in shown


@pytest.mark.parametrize("lost", [[], [".snakemake"], [".snakemake", "results/tiny/.done"]])
def test_a_second_call_only_renders_whatever_snakemake_has_forgotten(workflow, lost):
    for name in lost:
        shutil.rmtree(workflow.folder / name)
    assert workflow.planned_rules() == ["report"]


def test_one_more_seed_trains_one_more_run(workflow):
    assert workflow.planned_rules(["seeds=2"]) == ["evaluate", "report", "train"]


def test_a_changed_setting_is_noticed_without_snakemakes_history(workflow):
    shutil.rmtree(workflow.folder / ".snakemake")
    workflow.change_scale(experiments={"voc": {"recipe": {"steps": 4}}})
    assert workflow.planned_rules() == ["count", "evaluate", "report", "train"]  # for the probe


def test_touched_data_and_a_narrower_request_keep_weights_and_timings(workflow):
    results = workflow.folder / "results/tiny"
    kept = [workflow.folder / RUN.training, *results.glob("latency/*.json")]
    before = [path.read_text() for path in kept]
    (workflow.folder / DATA / "voc/VOC2007-test.zip").touch()
    result = workflow(config=["only=dlmfcos"])
    assert result.returncode == 0, result.stdout
    assert re.search(r"\] train dlmfcos seed 0 \S+ already trained", result.stdout)
    assert [path.read_text() for path in kept] == before


def test_a_failed_job_names_the_file_and_still_leaves_weights_and_a_report(workflow):
    archive = workflow.folder.resolve() / Path(DATA, "voc", "VOC2007-test.zip")
    archive.write_text("<html>")
    (report := workflow.folder / "report/tiny.html").unlink()
    result = workflow()
    assert result.returncode == 1
    assert f"error: {archive}: cannot be unpacked" in result.stdout
    assert re.search(
        rf"prepare voc failed\n  error: .+\n  log: {LOGS}/prepare/voc.log\n", result.stdout
    )
    assert "cannot be unpacked" in (workflow.folder / LOGS / "prepare/voc.log").read_text()
    for noise in ("Traceback", "Error in rule", "Exception", "WorkflowError"):
        assert noise not in result.stdout
    assert report.exists()
    assert (workflow.folder / RUN.weights).exists()


def test_a_misspelt_key_stops_it_with_one_line(workflow):
    result = workflow(config=["seed=2"])
    assert result.returncode == 1
    assert "error: --config: unknown key 'seed'; did you mean 'seeds'?" in result.stdout
    assert "Traceback" not in result.stdout


def test_a_stale_run_stops_it_until_the_user_chooses(workflow):
    path = workflow.folder / RUN.training
    Training.read(path).model_copy(update={"code_digest": "older"}).write(path)
    result = workflow()
    assert result.returncode == 1
    why = "the model or training code has changed"
    assert f"trained these runs:\n  {RUN.folder}: {why}\nGive stale=retrain" in result.stdout
    assert "already trained" in workflow(config=["stale=keep"]).stdout
    assert workflow.planned_rules() == ["report"]


def test_a_second_call_leaves_a_running_workflow_alone(workflow):
    workflow.change_scale(experiments={"voc": {"recipe": {"steps": 4}}})
    with FileLock(workflow.folder / Layout("tiny").lock):
        assert "another workflow is running" in workflow().stdout
    assert (workflow.folder / Layout("tiny").marker("trained", "dlmfcos", 0)).exists()


def test_without_a_gpu_a_scale_that_needs_one_can_fetch_but_not_train(workflow):
    workflow.change_scale(needs_gpu=True)
    result = workflow(config=["seeds=2"], CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1
    assert "needs 1 GPU, and 0 can be seen here" in result.stdout
    assert workflow(target="fetch", config=["seeds=2"], CUDA_VISIBLE_DEVICES="").returncode == 0


def test_the_visible_gpus_limit_the_jobs_even_beside_other_resources(workflow, tmp_path):
    fake_cards(tmp_path, H100, H100, H100)
    cards = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0,2"}
    options = "--touch", "--cores", "3", "--resources", "mem_mb=9000", "--logger-detrepro-full"
    result = workflow(*options, config=["seeds=2"], **cards)
    assert re.search(r"Provided resources: .*gpu=\D*2", result.stdout), result.stdout
    assert re.search(r"rule train:.*?resources: [^\n]*gpu=1", result.stdout, re.S)
    (timing,) = re.findall(r"rule time:.*?resources: [^\n]*", result.stdout, re.S)
    assert "gpu=1" in timing
    assert "threads: 3" in timing  # every core, so that nothing runs beside it


def test_an_old_driver_stops_it_before_any_job(workflow, tmp_path):
    fake_cards(tmp_path, "NVIDIA A100, 470.57, 8.0, Default")
    result = workflow(config=["seeds=2"], PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert result.returncode == 1
    assert "error: the NVIDIA A100 cannot be used: its driver is 470" in result.stdout
    assert not (workflow.folder / Layout("tiny").run("dlmfcos", 1).folder).exists()


def test_after_sigkill_it_continues_once_it_is_unlocked(workflow):
    workflow.change_scale(checkpoint_seconds=0, experiments={"voc": {"recipe": {"steps": 40}}})
    with subprocess.Popen(workflow.command(), cwd=workflow.folder, start_new_session=True) as first:
        while first.poll() is None and not (workflow.folder / RUN.checkpoint).exists():
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    assert "--unlock" in workflow().stdout
    assert workflow("--unlock").returncode == 0
    result = workflow()
    assert result.returncode == 0, result.stdout
    assert "training from step" in (workflow.folder / TRAIN_LOG).read_text()
    assert Training.read(workflow.folder / RUN.training).steps == 40


def test_the_slurm_profile_asks_for_one_task_with_its_gpus_and_cores(workflow, tmp_path):
    """`sbatch` here only notes its arguments and refuses. scripts/slurm-trial has a real one."""
    write(tmp_path / "sbatch", f'#!/bin/sh\necho "$@" >> "{tmp_path}/submitted"; exit 1').chmod(
        0o755
    )
    for tool in ("sinfo", "squeue", "scontrol", "sacct", "scancel"):
        write(tmp_path / tool, "#!/bin/sh\necho slurm 23.11.0").chmod(0o755)
    write(tmp_path / "sacctmgr", "#!/bin/sh\necho lab").chmod(0o755)
    workflow.change_scale(needs_gpu=True)
    profile = ["--profile", PROJECT / "workflow/profiles/slurm", "--retries", "0"]
    profile += ["--slurm-init-seconds-before-status-checks", "1"]
    account = ["--default-resources", "slurm_account=lab", "slurm_partition=cards"]
    path = f"{tmp_path}:{os.environ['PATH']}"
    result = workflow(
        *profile, *account, "--until", "train", config=["seeds=2", "gpus=2"], PATH=path
    )
    assert (tmp_path / "submitted").exists(), result.stdout
    assert "train dlmfcos seed 1 failed\n  error: SLURM sbatch failed" in result.stdout
    line = (tmp_path / "submitted").read_text().split("--wrap")[0]
    for part in (
        "-A lab",
        "-p cards",
        "-t 720",
        "--gpus=2",
        "--mem 64000",
        "--nodes=1",
        "--cpus-per-task=16",
    ):
        assert part in line
    assert "ntasks-per-gpu" not in line  # it would start the whole run once for each card


def test_runs_go_seed_by_seed_with_the_headline_pair_first(workflow):
    shutil.rmtree(workflow.folder / "results/tiny/runs")
    result = workflow("--dry-run", config=["only=fcos-pan,fcos,dlmfcos", "seeds=2"])
    jobs = re.findall(r"experiment=(\S+), seed=(\d)\n\s+priority: (\d+)", result.stdout)
    trainings = {(name, seed): int(rank) for name, seed, rank in jobs if int(rank) < 2002}
    order = sorted(trainings, key=lambda job: (-trainings[job], job))
    assert order == [(name, seed) for seed in "01" for name in ("dlmfcos", "fcos", "fcos-pan")]
