"""Putting FCOS together from its parts."""

from pathlib import Path

from bench.models.fcos.detector import Fcos
from bench.models.parts import Make, make, make_backbone, make_step
from bench.spec.fcos import FcosSpec


def build_fcos(spec: FcosSpec, classes: int, imagenet: Path | None, make: Make = make) -> Fcos:
    parts = spec.choices()
    backbone = make_backbone(parts["backbone"], imagenet, make)
    return Fcos(
        backbone=backbone,
        neck=make(parts["pyramid"], backbone.channels, spec.width),
        head=make(parts["head"], spec.width, classes),
        assigner=make_step(parts["assigner"]),
        loss=make_step(parts["loss"]),
    )
