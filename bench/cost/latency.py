"""Timing a detector on one image."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from bench.models.build import build_detector
from bench.models.detector import Candidates
from bench.spec.scale import Timing
from bench.spec.study import Study
from bench.training.machine import choose_device, describe_machine, on_device

GPU_TIMING = Timing(warmup=50, passes=200)
LOAD_OBJECTS, LOAD_BOXES_EACH = 50, 20


@torch.inference_mode()
def time_experiment(study: Study, name: str, cpu_timing: Timing) -> dict[str, Any]:
    """Batch 1 in float32, from an image on the device: the network alone, and with NMS."""
    experiment, device = study.experiment(name), choose_device()
    classes = study.dataset(experiment.data).class_count
    on_gpu = device.type == "cuda"
    timing = GPU_TIMING if on_gpu else cpu_timing
    torch.manual_seed(0)
    model = on_device(build_detector(experiment.model, classes, for_training=False), device).eval()
    height, width = experiment.input.canvas
    image = torch.randint(256, (1, height, width, 3), dtype=torch.uint8, device=device)
    image = image.permute(0, 3, 1, 2)

    def now() -> float:
        if on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    load: Candidates | None = None
    network, whole = [], []
    for _ in range(timing.warmup + timing.passes):
        start = now()
        maps = model(image)
        network.append(now() - start)
        decoded = model.decode(maps).at(0)
        if load is None:  # during warm-up
            load = realistic_load(decoded, classes, (width, height), oriented=model.oriented)
        detections = model.select(load, experiment.inference)
        whole.append(now() - start)
    return {
        "input": [height, width],
        "precision": "float32" + ", with PyTorch's default of TF32 convolutions" * on_gpu,
        **timing.model_dump(),
        "load": {
            "objects": LOAD_OBJECTS,
            "candidates": LOAD_OBJECTS * LOAD_BOXES_EACH,
            "detections": len(detections.scores),
        },
        "network": _summary(network[timing.warmup :]),
        "with_nms": _summary(whole[timing.warmup :]),
        "machine": describe_machine(device),
        "settings_digest": study.cost_digest(name),
    }


def realistic_load(
    decoded: Candidates, classes: int, size: tuple[int, int], *, oriented: bool
) -> Candidates:
    """`decoded` as a trained network would give it: clusters of confident boxes around objects.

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

    load = Candidates(*(torch.zeros_like(column) for column in decoded))
    for column, values in zip(load, (boxes, scores, labels), strict=True):
        column[: len(values)] = torch.from_numpy(values)
    return load


def _summary(seconds: Sequence[float]) -> dict[str, float]:
    low, median, high = (1000 * np.percentile(seconds, [25, 50, 75])).tolist()
    return {"fps": 1000 / median, "median_ms": median, "q1_ms": low, "q3_ms": high}
