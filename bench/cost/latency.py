"""Timing detectors on one image, in turn, and noticing when something else was running."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import torch

from bench.cost.counts import count_parameters
from bench.engine.execution import on_device
from bench.engine.machine import describe_machine
from bench.models.build import build_detector
from bench.models.detector import Candidates, DenseDetector
from bench.spec.scale import Timing
from bench.spec.study import Catalogue
from bench.store.code import TIMING, code_digest
from bench.store.costs import model_digest
from bench.store.records import Latency, Quartiles

GPU_TIMING = Timing(warmup=10, passes=100)
LOAD_OBJECTS, LOAD_BOXES_EACH = 50, 20
_LOAD_BOXES = LOAD_OBJECTS * LOAD_BOXES_EACH
_TURNS, _ATTEMPTS = 10, 3
_LEAST_BUSY = 0.9  # of the wall time. Waiting for a GPU spins, and so counts as busy.
_MOST_SPREAD = 1.25  # the slower quartile over the faster


class Pass(NamedTuple):
    """In seconds."""

    network: float
    whole: float
    busy: float  # of this thread


class _Timed:
    """One model, with an image on the device and what NMS is to be given."""

    def __init__(self, catalogue: Catalogue, name: str, device: torch.device) -> None:
        self.experiment, self.classes = catalogue.experiment(name), catalogue.class_count(name)
        self.device, (height, width) = device, self.experiment.input.canvas
        torch.manual_seed(0)
        self.model = on_device(build_detector(self.experiment.model, self.classes), device).eval()
        image = torch.randint(256, (1, height, width, 3), dtype=torch.uint8, device=device)
        self.image = image.permute(0, 3, 1, 2)
        self.load: Candidates | None = None
        self.detections = 0

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def eager(self) -> Pass:
        model, start, busy = self.model, self.now(), time.thread_time()
        maps = model(self.image)
        network = self.now() - start
        decoded = model.decode(maps).scores.numel() if isinstance(model, DenseDetector) else 0
        if self.load is None:  # during warm-up
            height, width = self.experiment.input.canvas
            boxes = realistic_load(decoded, self.classes, (width, height), oriented=model.oriented)
            self.load = Candidates(*(column.to(self.device) for column in boxes))
        self.detections = len(model.select(self.load, self.experiment.inference).scores)
        return Pass(network, self.now() - start, time.thread_time() - busy)

    def fits_a_graph(self) -> bool:
        """A graph cannot hold a wait for the GPU, such as that for a shape which boxes decide."""
        if self.device.type != "cuda" or not isinstance(self.model, DenseDetector):
            return False
        torch.cuda.set_sync_debug_mode("error")
        try:
            self.model(self.image)
        except RuntimeError:  # a user's part
            return False
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return True

    def as_graph(self) -> Callable[[], Pass]:
        """The network alone. Its eager passes have already chosen cuDNN's kernels."""
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            self.model(self.image)

        def replay() -> Pass:
            start, busy = self.now(), time.thread_time()
            graph.replay()
            seconds = self.now() - start
            return Pass(seconds, seconds, time.thread_time() - busy)

        return replay


@torch.inference_mode()
def time_experiments(
    catalogue: Catalogue, names: Sequence[str], device: torch.device, cpu_timing: Timing
) -> dict[str, Latency]:
    """Batch 1 in float32: the network alone, with NMS, and on a GPU as a CUDA graph."""
    on_gpu, sitting = device.type == "cuda", uuid4().hex[:12]
    timing = GPU_TIMING if on_gpu else cpu_timing
    models = {name: _Timed(catalogue, name, device) for name in names}
    eager = in_turns({name: each.eager for name, each in models.items()}, timing)
    capturable = [name for name in names if models[name].fits_a_graph()]
    replayed = in_turns({name: models[name].as_graph() for name in capturable}, timing)
    load, machine = {"objects": LOAD_OBJECTS, "candidates": _LOAD_BOXES}, describe_machine(device)
    return {
        name: Latency(
            input=each.experiment.input.canvas,
            params=count_parameters(each.model),
            precision="float32" + ", with PyTorch's default of TF32 convolutions" * on_gpu,
            warmup=timing.warmup,
            passes=timing.passes,
            load={**load, "detections": each.detections},
            network=_quartiles([one.network for one in eager[name]]),
            with_nms=_quartiles([one.whole for one in eager[name]]),
            graph=_quartiles([one.whole for one in replayed[name]]) if name in replayed else None,
            disturbance=disturbance(eager[name]) or disturbance(replayed.get(name, eager[name])),
            sitting=sitting,
            machine=machine,
            settings_digest=model_digest(catalogue, name),
            code_digest=code_digest(TIMING, each.experiment.model),
        )
        for name, each in models.items()
    }


def in_turns(models: dict[str, Callable[[], Pass]], timing: Timing) -> dict[str, list[Pass]]:
    """A few passes of each and again, so that a drift falls on all alike. The disturbed repeat."""
    for take in models.values():
        for _ in range(timing.warmup):
            take()
    passes: dict[str, list[Pass]] = {}
    waiting = list(models)
    for _ in range(_ATTEMPTS):
        passes |= {name: [] for name in waiting}
        for count in _shares(timing.passes):
            for name in waiting:
                passes[name] += [models[name]() for _ in range(count)]
        waiting = [name for name in waiting if disturbance(passes[name])]
    return passes


def disturbance(passes: Sequence[Pass]) -> str:
    """The sign that something else was running; empty if there is none."""
    whole = _quartiles([each.whole for each in passes])
    if (busy := float(np.median([each.busy / each.whole for each in passes]))) < _LEAST_BUSY:
        return f"it had its core for only {busy:.0%} of the time"
    if (spread := whole.q3_ms / whole.q1_ms) > _MOST_SPREAD:
        return f"its slower passes took {spread:.1f} times as long as its faster ones"
    return ""


def _shares(passes: int) -> Iterator[int]:
    return (len(turn) for turn in np.array_split(range(passes), min(_TURNS, passes)))


def realistic_load(
    locations: int, classes: int, size: tuple[int, int], *, oriented: bool
) -> Candidates:
    """What a trained network would decode: clusters of confident boxes around objects.

    An untrained network finds nothing, and NMS on nothing would cost nothing.
    """
    random = np.random.default_rng(0)
    sides = min(size) * np.exp(random.uniform(math.log(0.03), math.log(0.3), (LOAD_OBJECTS, 2)))
    angles = random.uniform(-math.pi / 2, math.pi / 2, LOAD_OBJECTS) * oriented
    objects = np.column_stack([random.uniform(0, size, (LOAD_OBJECTS, 2)), sides, angles])
    boxes = objects.repeat(LOAD_BOXES_EACH, axis=0)
    boxes[:, :4] += np.tile(boxes[:, 2:4], 2) * random.normal(0, 0.05, (len(boxes), 4))
    labels = random.integers(classes, size=LOAD_OBJECTS).repeat(LOAD_BOXES_EACH)
    scores = random.uniform(0.1, 1, len(boxes))

    rest = max(locations - _LOAD_BOXES, 0)  # they score 0
    return Candidates(
        torch.tensor(np.pad(boxes, [(0, rest), (0, 0)]), dtype=torch.float32),
        torch.tensor(np.pad(scores, (0, rest)), dtype=torch.float32),
        torch.tensor(np.pad(labels, (0, rest))),
    )


def _quartiles(seconds: Sequence[float]) -> Quartiles:
    low, median, high = (1000 * np.percentile(seconds, [25, 50, 75])).tolist()
    return Quartiles(q1_ms=low, median_ms=median, q3_ms=high)
