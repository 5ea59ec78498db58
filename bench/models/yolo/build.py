"""Putting YOLO together from its parts."""

from pathlib import Path

from bench.models.parts import Make, make, make_backbone, make_step
from bench.models.yolo.detector import Yolo
from bench.models.yolo.heads import Outputs
from bench.spec.yolo import YoloSpec


def build_yolo(spec: YoloSpec, classes: int, imagenet: Path | None, make: Make = make) -> Yolo:
    parts, angle_values = spec.choices(), 2 if spec.angle == "vector" else 1
    backbone, coding = make_backbone(parts["backbone"], imagenet, make), make(parts["coding"])
    neck = make(parts["pyramid"], backbone.channels)
    widths = backbone.channels if spec.pyramid else list(neck.channels)
    outputs = Outputs(coding.anchors_per_cell, 4 + angle_values, classes)
    return Yolo(
        backbone=backbone,
        neck=neck,
        head=make(parts["head"], widths, outputs),
        coding=coding,
        angle_values=angle_values,
        assigner=make_step(parts["assigner"]),
        loss=make_step(parts["loss"]),
    )
