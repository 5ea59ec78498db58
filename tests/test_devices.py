"""Sharing GPUs among jobs, with stand-ins for the cards."""

import os
import threading

import pytest
import torch
from helpers import H100, fake_cards

from bench.engine import cards, devices, machine
from bench.engine.devices import leased
from bench.engine.execution import Execution
from bench.errors import DetreproError
from bench.spec.request import Hardware

pytestmark = pytest.mark.usefixtures("empty_folder")


def see(monkeypatch, *uuids):
    monkeypatch.setattr(devices, "visible_gpus", lambda: list(uuids))
    monkeypatch.setattr(devices, "_RETRY_SECONDS", 0.01)


@pytest.fixture
def install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(*listed, cuda="13.0", users=()):
        monkeypatch.setattr(cards, "installed_cuda", lambda: cuda)
        fake_cards(tmp_path, *listed, users=users)

    return install


def test_each_job_gets_a_gpu_of_its_own_and_a_third_waits(monkeypatch):
    see(monkeypatch, "a", "b")
    got = []

    def third():
        with leased("auto") as (device,):
            got.append(str(device))

    with leased("auto") as first:
        with leased("cuda") as second:
            assert list(map(str, first + second)) == ["cuda:0", "cuda:1"]
            (waiting := threading.Thread(target=third)).start()
            waiting.join(0.1)
            assert not got
        waiting.join()
    assert got == ["cuda:1"]


def test_jobs_that_a_scheduler_gave_different_cards_do_not_wait_for_each_other(monkeypatch):
    see(monkeypatch, "a")
    with leased("auto") as first:
        see(monkeypatch, "b")
        with leased("auto") as second:
            assert first == second  # each is that job's cuda:0


def test_a_run_on_several_gpus_takes_free_ones(monkeypatch):
    see(monkeypatch, "a", "b", "c")
    with leased("auto"), leased("auto", 2) as pair:
        assert list(map(str, pair)) == ["cuda:1", "cuda:2"]
    with pytest.raises(DetreproError, match="only 3 can be seen"), leased("auto", 4):
        pass


def test_a_scale_that_needs_a_gpu_never_falls_back_to_the_cpu(detrepro, scale, monkeypatch):
    see(monkeypatch)
    detrepro("prepare", "voc", option := scale(needs_gpu=True))
    assert "give device=cpu" in detrepro.refusal("train", "fcos", option)
    assert "training on cpu" in detrepro("train", "fcos", option, "--device=cpu")


@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        (None, 3),
        ("", 0),
        ("-1", 0),
        ("2", 1),
        ("0,2", 2),
        ("1,-1,2", 1),
        ("GPU-ab1,GPU-ab2", 2),
        ("7", 0),
    ],
)
def test_the_count_respects_an_allocation(monkeypatch, install, allowed, expected):
    install(H100, H100, H100)
    if allowed is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    assert len(cards.visible_cards()) == expected


def test_the_installed_build_is_read_without_importing_it():
    assert cards.installed_cuda() == torch.version.cuda


@pytest.mark.parametrize(
    ("card", "cuda", "remedy"),
    [
        ("A100, 535.104.05, 8.0", "13.0", "Update it to 580"),
        ("V100, 580.65.06, 7.0", "13.2", "needs capability 7.5, and it has 7.0"),
        ("A100, 580.65.06, 8.0", None, "--force-reinstall torch"),
        ("T4, 470.57, [N/A]", "13.0", "Update it to 580"),
        ("K80, 510.47, 3.7", None, "needs capability 7.5, and it has 3.7"),
        ("A100, 535.104.05, 8.0", "12.8", None),
        ("T4, 580.65.06, 7.5", "13.0", None),
    ],
)
def test_a_card_that_this_torch_cannot_drive_stops_everything(
    detrepro, install, card, cuda, remedy
):
    install(f"{card}, Default", cuda=cuda)
    printed = detrepro("plan", "--no-timing", "only=fcos")
    assert ("would stop" in printed) == bool(remedy)
    if remedy:
        assert remedy in printed
        assert remedy in detrepro.refusal("time", "fcos")  # and not a timing of the CPU
        assert "would stop" not in detrepro("plan", "--no-timing", "only=fcos", "device=cpu")


def test_a_timing_at_paper_scale_never_falls_back_to_the_cpu(detrepro, monkeypatch):
    see(monkeypatch)
    assert "give device=cpu" in detrepro.refusal("time", "fcos", "--scale=paper")


def test_an_exclusive_card_that_another_process_holds_is_passed_over(monkeypatch, install):
    exclusive = H100.replace("Default", "Exclusive_Process")
    users = ["GPU-ab0, 1, python", "GPU-ab1, 1, python", "GPU-ab2, 2, nvidia-cuda-mps-server"]
    see(monkeypatch, "ab0", "ab1", "ab2")
    install(exclusive, H100, exclusive, users=users)
    with leased("cuda", 2) as pair:
        assert list(map(str, pair)) == ["cuda:1", "cuda:2"]


def test_the_launcher_leaves_the_cards_to_its_processes(detrepro, scale, monkeypatch):
    """An exclusive card would refuse them if the launcher had opened it."""
    events = []

    def launch(*_):
        events.append("launched")
        raise DetreproError("enough")

    monkeypatch.setattr(devices, "make_current", lambda _: events.append("opened"))
    monkeypatch.setattr("bench.engine.distributed.launch", launch)
    detrepro("prepare", "voc", scale())
    detrepro.refusal("train", "fcos", scale(), "--gpus=2", "--device=cpu")
    assert events == ["launched"]


@pytest.mark.parametrize(("threads", "affinity", "workers"), [(24, 64, 24), (64, 6, 6)])
def test_loaders_follow_the_cores_granted(demo, monkeypatch, threads, affinity, workers):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(affinity)))
    assert machine.plan_execution(demo.scale, Hardware(), torch.device("cuda")).workers == workers


@pytest.mark.parametrize(
    ("name", "device", "images", "asked", "has_compiler", "compiled"),
    [
        ("fcos", "cuda", 800_000, None, True, True),
        ("fcos", "cuda", 800_000, None, False, False),
        ("fcos", "cuda", 800_000, False, True, False),
        ("fcos", "cuda", 100_000, None, True, False),
        ("fcos", "cpu", 800_000, None, True, False),
        ("fcos", "cpu", 100, True, True, True),
        ("yolov5s", "cuda", 800_000, None, True, False),
    ],
)
def test_a_run_is_compiled_where_that_is_known_to_pay(
    paper, monkeypatch, name, device, images, asked, has_compiler, compiled
):
    monkeypatch.setattr("bench.engine.execution.find_spec", lambda _: "Triton")
    monkeypatch.setattr("bench.engine.execution.Path.exists", lambda _: True)
    monkeypatch.setattr("shutil.which", lambda _: has_compiler)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    how = Execution(torch.device(device), compiled=asked)
    assert how.for_run(paper.experiment(name).model, images).compiled is compiled
