"""From a specification to a detector."""

from functools import partial

from torch import nn

from bench.models.detector import Detector
from bench.models.fcos.blocks import DualPathLightweightModule, mbconv, standard_block
from bench.models.fcos.detector import Fcos
from bench.models.fcos.heads import light_head, standard_head
from bench.models.fcos.pyramids import FeaturePyramid, PathAggregation, ProposedPyramid
from bench.models.fcos.resnet import ResNet
from bench.models.yolo.cspdarknet import CspDarknet
from bench.models.yolo.detector import Yolo
from bench.models.yolo.fasternet import FasterNet
from bench.models.yolo.heads import CoupledLevel, DecoupledLevel, PerLevel
from bench.models.yolo.neck import Pan
from bench.models.yolo.rfaa import Rfaa
from bench.spec.models import FcosSpec, YoloSpec


def build_detector(spec: FcosSpec | YoloSpec, classes: int, *, for_training: bool) -> Detector:
    """Only a model that is about to be trained needs its backbone's ImageNet weights."""
    if isinstance(spec, FcosSpec):
        return _build_fcos(spec, classes, for_training)
    return _build_yolo(spec, classes)


def _build_fcos(spec: FcosSpec, classes: int, for_training: bool) -> Fcos:
    backbone = ResNet(spec.backbone, load_weights=for_training and spec.backbone.pretrained)
    neck: nn.Module
    match spec.pyramid:
        case "fpn":
            neck = FeaturePyramid(backbone.channels, spec.width)
        case "pan":
            neck = PathAggregation(backbone.channels, spec.width)
        case "proposed":
            dlm = partial(DualPathLightweightModule, **spec.dlm.model_dump())
            block = (
                dlm if spec.block == "dlm" else mbconv if spec.block == "mbconv" else standard_block
            )
            neck = ProposedPyramid(backbone.channels, spec.width, block)
    if spec.head == "light":
        head = light_head(spec.width, classes)
    else:
        head = standard_head(spec.width, classes, spec.tower_depth)
    return Fcos(
        backbone=backbone,
        neck=neck,
        head=head,
        level_limits=spec.level_limits,
        centre_radius=spec.centre_radius,
        focal=spec.focal,
    )


def _build_yolo(spec: YoloSpec, classes: int) -> Yolo:
    widths = [spec.width * factor for factor in (2, 4, 8, 16)]
    backbone = (
        FasterNet(widths, spec.fasternet_depths)
        if spec.backbone == "fasternet"
        else CspDarknet(widths, spec.cspdarknet_depths)
    )
    neck = Pan(widths[1:], refine=Rfaa if spec.neck == "amffn" else nn.Identity)
    head = PerLevel(
        DecoupledLevel(width, classes, hidden=widths[1])
        if spec.head == "decoupled"
        else CoupledLevel(width, classes)
        for width in widths[1:]
    )
    return Yolo(
        backbone=backbone,
        neck=neck,
        head=head,
        anchor_ratio=spec.anchor_ratio,
        iou_along_object=spec.iou_axes == "object",
        focal=spec.focal,
        loss_weights=spec.loss_weights,
    )
