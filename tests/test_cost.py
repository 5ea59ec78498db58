import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, count, repeat
from types import SimpleNamespace

import pytest
import torch
from fakes import machine
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from bench.cost import latency
from bench.cost.counts import count_operations, count_parameters
from bench.cost.latency import Pass, disturbance, in_turns, time_experiments
from bench.models.build import build_detector
from bench.spec.scale import Timing
from bench.store.costs import needs_timing

# Parameters, and GMAC at the model's own input, as derived layer by layer from the readings.
PAPER_SIZE = {
    "fcos": (32_157_022, 51.57),
    "fcos-pan": (33_337_182, 52.32),
    "fcos-stdconv": (30_066_014, 34.47),
    "fcos-mbconv": (28_740_830, 32.30),
    "dlmfcos": (30_727_038, 35.04),
    "dlmfcos-k3d1": (30_712_702, 35.03),
    "dlmfcos-k7d2": (30_748_542, 35.06),
    "fcos-light-head": (28_884_062, 33.72),
    "fcos-dlm-pyramid": (33_999_998, 52.90),
    "yolov5s": (7_067_138, 20.85),
    "yolov5s-fasternet": (8_513_474, 24.66),
    "yolov5s-fasternet-amffn": (13_327_194, 37.36),
    "yolo-faster": (15_203_930, 50.49),
}


def torch_macs(model, size):
    with FlopCounterMode(display=False) as counter:
        model.eval()(torch.zeros(1, 3, *size))
    return counter.get_total_flops() // 2


@pytest.mark.parametrize("name", PAPER_SIZE)
def test_paper_size_models_have_the_layers_of_their_readings(paper, name):
    experiment = paper.experiment(name)
    with torch.device("meta"):
        classes = paper.dataset(experiment.data).class_count
        model = build_detector(experiment.model, classes)
        macs = torch_macs(model, experiment.input.canvas)
    assert sum(parameter.numel() for parameter in model.parameters()) == PAPER_SIZE[name][0]
    assert macs / 1e9 == pytest.approx(PAPER_SIZE[name][1], abs=0.01)


def test_the_cost_command_gives_fcos_its_published_counts(detrepro):
    counts = detrepro.json("cost", "fcos")
    assert (counts["params"], counts["input"]) == (32_157_022, [512, 512])
    assert round(counts["macs"] / 1e9, 2) == 51.57
    assert {"batch_norm", "group_norm", "upsample_nearest2d"} <= set(counts["uncounted"])
    assert counts["parts"]["backbone"]["params"] == 23_508_032  # ResNet-50 without its classifier
    for measure in ("params", "macs"):
        assert sum(part[measure] for part in counts["parts"].values()) == counts[measure]


def test_the_cost_command_suggests_the_nearest_name(detrepro):
    assert "did you mean 'dlmfcos'?" in detrepro.refusal("cost", "dlm-fcos")


def test_counting_by_hand():
    network = nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2, padding=1),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 8, 5, padding=4, dilation=2, groups=8, bias=False),
        nn.Flatten(),
        nn.Linear(8 * 4 * 6, 2),
    ).requires_grad_(False)
    macs, uncounted = count_operations(network, (8, 12))
    assert macs[network] == 4 * 6 * 8 * 27 + 4 * 6 * 8 * 25 + 192 * 2
    assert count_parameters(network) == (216 + 8) + 16 + 200 + (384 + 2)
    assert uncounted == ["batch_norm"]


def test_a_list_of_layers_and_a_layer_that_runs_twice_have_their_whole_cost():
    class Twice(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 1)])

        def forward(self, x):
            return self.layers[0](self.layers[0](x).relu_()).flatten(1).clone()

    macs, uncounted = count_operations(network := Twice(), (2, 5))
    assert [macs[each] for each in network.modules()] == [180, 180, 180, 0]
    assert uncounted == ["relu"]


def test_a_command_that_imports_torch_ends_without_noise():
    command = [sys.executable, "-m", "bench", "cost", "yolov5s"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


@pytest.mark.parametrize("name", ["fcos", "yolov5s"])
def test_timing_gives_nms_real_work(demo, name):
    experiment = demo.experiment(name)
    larger = experiment.input.model_copy(update={"size": (256, 256)})
    experiments = {name: experiment.model_copy(update={"input": larger})}
    catalogue, timing = replace(demo, experiments=experiments), Timing(warmup=1, passes=3)
    record = time_experiments(catalogue, [name], torch.device("cpu"), timing)[name]
    assert record.load["candidates"] == 1000
    assert 40 <= record.load["detections"] <= 100  # about one for each of the 50 objects
    network, whole = record.network, record.with_nms
    assert 0 < network.q1_ms <= network.median_ms <= network.q3_ms
    assert whole.fps < network.fps


class Gpu(str):
    """The model runs on the CPU, under a device that says it is a GPU."""

    type = "cuda"


def timed_with_graphs(demo):
    return time_experiments(demo, ["fcos"], Gpu("cpu"), demo.scale.cpu_timing)["fcos"]


@pytest.fixture
def events(monkeypatch):
    events, ticks = [], count()
    clock = SimpleNamespace(
        perf_counter=lambda: events.append("look") or next(ticks),
        thread_time=count(step=9).__next__,
    )
    graph = SimpleNamespace(replay=lambda: events.append("replay"))
    monkeypatch.setattr(torch.cuda, "synchronize", lambda _: events.append("wait"))
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    monkeypatch.setattr(torch.cuda, "graph", nullcontext)
    monkeypatch.setattr(torch.cuda, "set_sync_debug_mode", events.append)
    monkeypatch.setattr(latency, "time", clock)
    monkeypatch.setattr(latency, "describe_machine", lambda _: machine("Card"))
    monkeypatch.setattr(latency, "GPU_TIMING", Timing(warmup=2, passes=3))
    return events


def test_a_gpu_is_waited_for_before_every_look_at_the_clock(demo, events):
    record = timed_with_graphs(demo)
    eager, replay = ["wait", "look"] * 3, ["wait", "look", "replay", "wait", "look"]
    assert events == [*eager * 5, "error", "default", *replay * 5]
    assert (record.warmup, record.passes, record.caveats) == (2, 3, [])
    assert (record.with_nms.median_ms, record.graph.median_ms) == (2000, 1000)


def test_a_network_that_waits_for_the_gpu_is_timed_eagerly_alone(demo, events, monkeypatch):
    def waiting(model, images):
        if events[-1] == "error":
            raise RuntimeError("called a synchronizing CUDA operation")
        return images.float()

    monkeypatch.setattr("bench.models.detector.Detector.normalised", waiting)
    record = timed_with_graphs(demo)
    assert (record.graph, record.caveats, events[-1]) == (None, ["eager only"], "default")
    monkeypatch.setattr("bench.store.costs.find_latency", lambda *_: record)
    assert not needs_timing(demo, "fcos", on_gpu=True)


QUIET, STARVED = Pass(1, 1, 1), Pass(2, 2, 1)


def test_models_are_timed_in_turn_and_a_disturbed_one_again():
    order = []

    def model(name, passes):
        return lambda: order.append(name) or next(passes)

    models = {
        "a": model("a", repeat(QUIET)),
        "b": model("b", chain([QUIET, STARVED, STARVED], repeat(QUIET))),
        "c": model("c", repeat(STARVED)),
    }
    found = in_turns(models, Timing(warmup=1, passes=2))
    assert "".join(order) == "abc" + "abcabc" + "bcbc" + "cc"
    assert [bool(disturbance(each)) for each in found.values()] == [False, False, True]


def test_a_timing_is_disturbed_if_it_lacked_its_core_or_its_passes_scatter():
    assert disturbance([QUIET] * 9 + [STARVED]) == ""
    assert "only 50% of the time" in disturbance([STARVED] * 3)
    assert "2.0 times as long" in disturbance([QUIET, Pass(2, 2, 2)] * 4)
