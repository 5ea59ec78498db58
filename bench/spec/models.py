"""The table of detector families. docs/models.md explains each setting."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from bench.spec.base import Settings, layered
from bench.spec.fcos import FcosSpec
from bench.spec.parts import BackboneSpec, BuiltIn, Family, OwnPart, Part, choose
from bench.spec.yolo import YoloSpec


class TorchvisionSpec(Family):
    builder: ClassVar[str] = "bench.models.competitors:build_competitor"
    mixed_precision: ClassVar[bool] = False  # its anchors take the precision of its features
    probed: ClassVar[bool] = False  # torchvision's own tests guard it

    family: Literal["torchvision"]
    detector: Literal["ssd300", "retinanet", "faster-rcnn"]
    backbone: BackboneSpec  # a VGG-16 for SSD, and a ResNet for the others
    p6_from: Literal["c5", "p5"] = "c5"  # in RetinaNet, whose paper has the first


_COUNTED = {
    "yolov3": BuiltIn("bench.models.counted.darknet:yolov3"),
    "yolov4": BuiltIn("bench.models.counted.darknet:yolov4"),
    "yolov4-csp": BuiltIn("bench.models.counted.darknet:yolov4_csp"),
    "oriented-rcnn": BuiltIn("bench.models.counted.oriented_rcnn:oriented_rcnn"),
}


class CountedSpec(Family):
    """A competitor's layers alone. It is counted, and never trained or timed."""

    builder: ClassVar[str] = "bench.models.counted.build:build_counted"
    in_three_parts: ClassVar[bool] = True
    probed: ClassVar[bool] = False
    trainable: ClassVar[bool] = False

    family: Literal["counted"]
    network: Literal["yolov3", "yolov4", "yolov4-csp", "oriented-rcnn"]

    def choices(self) -> dict[str, Part]:
        return {"network": _COUNTED[self.network]}


class OwnDetectorSpec(Family):
    builder: ClassVar[str] = "bench.models.own_detector:build_own"

    family: Literal["own"]
    detector: OwnPart
    oriented: bool = False
    backbone: BackboneSpec | None = None  # if given, it is built and passed to the detector

    @property
    def predicts_oriented(self) -> bool:
        return self.oriented

    def choices(self) -> dict[str, Part]:
        backbone = {"backbone": choose(self.backbone, {})} if self.backbone else {}
        return {"detector": self.detector, **backbone}


_Families = FcosSpec | YoloSpec | TorchvisionSpec | CountedSpec | OwnDetectorSpec

ModelSpec = Annotated[_Families, Field(discriminator="family")]
FAMILIES = [get_args(each.model_fields["family"].annotation)[0] for each in get_args(_Families)]


def pretrained_backbone(model: ModelSpec) -> str | None:
    backbone = model.timm_backbone
    return backbone.name if backbone and backbone.pretrained else None


def anchored(model: Settings, folder: Path) -> Settings:
    """`model`, as a paper file in `folder` states it, with each own part knowing that folder."""
    return {
        k: {**value, "folder": folder} if is_own(value) else value for k, value in model.items()
    }


def derived(parent: Settings, changes: Settings) -> Settings:
    """A model of another family, or an own part in place of one of ours, inherits nothing."""
    before, after = parent.get("model", {}), changes.get("model", {})
    if after.get("family", before.get("family")) != before.get("family"):
        before = {}
    kept = {k: v for k, v in before.items() if is_own(v) or not is_own(after.get(k))}
    return layered({**parent, "model": kept} if "model" in parent else parent, changes)


def is_own(value: Any) -> bool:
    return isinstance(value, dict) and "file" in value


def with_folders_of(known: ModelSpec, stored: ModelSpec) -> ModelSpec:
    """`stored`, whose own parts have lost their folder, with that of `known`'s."""
    folders = {part.file: part.folder for part in known.own_parts.values()}
    parts = {
        key: part.model_copy(update={"folder": folders.get(part.file, part.folder)})
        for key, part in stored.own_parts.items()
    }
    return stored.model_copy(update=parts)
