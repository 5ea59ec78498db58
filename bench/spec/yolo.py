"""The settings of YOLOv5s and YOLO-Faster, and the parts that they choose."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveFloat, PositiveInt, Tag

from bench.spec.base import Spec
from bench.spec.parts import (
    BY_KIND,
    NAMED_OR_OWN,
    BuiltIn,
    Family,
    FocalSpec,
    Own,
    OwnPart,
    Part,
    Timm,
    choose,
)

_Depths = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]
_Backbone = Annotated[Literal["cspdarknet", "fasternet"], Tag("named")]
_Neck = Annotated[Literal["pan", "amffn"], Tag("named")]
_Head = Annotated[
    Literal["coupled", "decoupled", "decoupled-wide", "decoupled-shallow"], Tag("named")
]
_Assigner = Annotated[Literal["task-aligned"], Tag("named")]
_Loss = Annotated[Literal["equation-6", "rotation-aware"], Tag("named")]
_FASTERNET_WIDTHS = {"t0": 5 / 8, "t1": 1, "t2": 3 / 2}  # as shares of YOLOv5s's


class FasterNetSpec(Spec):
    size: Literal["t0", "t1", "t2"] = "t1"
    spp: bool = False  # after the last stage
    attention: bool = False  # after every stage


class RfaaSpec(Spec):
    place: Literal["after-fusions", "on-outputs", "inside-c3"] = "after-fusions"
    projections: bool = True  # a 1x1 before the gate and another after it
    expansion: PositiveInt = 4  # of the feed-forward network


class YoloSpec(Family):
    builder: ClassVar[str] = "bench.models.yolo.build:build_yolo"
    in_three_parts: ClassVar[bool] = True

    family: Literal["yolo"]
    backbone: Annotated[_Backbone | Timm | Own, BY_KIND]
    neck: Annotated[_Neck | Own, NAMED_OR_OWN]  # an own block stands where AMFFN has its RFAA
    pyramid: OwnPart | None = None  # in place of the whole neck
    head: Annotated[_Head | Own, NAMED_OR_OWN]
    width: Annotated[int, Field(gt=0, multiple_of=2)]  # the stages are 2, 4, 8 and 16 times this
    cspdarknet_depths: _Depths
    fasternet_depths: _Depths
    fasternet: FasterNetSpec = FasterNetSpec()
    rfaa: RfaaSpec = RfaaSpec()
    anchors: Literal["fitted", "none"] = "fitted"
    anchor_ratio: Annotated[float, Field(gt=1, le=4)] = 4  # how far off an anchor's sides may be
    angle: Literal["vector", "radians"] = "vector"  # what the head gives: sin 2a and cos 2a, or a
    assigner: Annotated[_Assigner | Own, NAMED_OR_OWN] = "task-aligned"
    positives: PositiveInt = 6  # the most for one object
    loss: Annotated[_Loss | Own, NAMED_OR_OWN] = "equation-6"
    iou_axes: Literal["image", "object"]  # along which the loss's IoU measures a centre's error
    angle_weight: PositiveFloat = 0.25  # within L_bbox
    focal: FocalSpec
    loss_weights: tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # the lambdas of Eq. 6

    @property
    def predicts_oriented(self) -> bool:
        return True

    def choices(self) -> dict[str, Part]:
        widths = [self.width * factor for factor in (2, 4, 8, 16)]
        backbones = {
            "cspdarknet": _ours(
                "cspdarknet:CspDarknet", widths=widths, depths=self.cspdarknet_depths
            ),
            "fasternet": _ours(
                "fasternet:FasterNet",
                widths=[round(_FASTERNET_WIDTHS[self.fasternet.size] * each) for each in widths],
                depths=self.fasternet_depths,
                spp=self.fasternet.spp,
                attention=self.fasternet.attention,
            ),
        }
        rfaa = _ours("rfaa:Rfaa", **self.rfaa.model_dump(exclude={"place"}))
        pan = _ours(
            "neck:Pan",
            refine=choose(self.neck, {"pan": BuiltIn("torch.nn:Identity"), "amffn": rfaa}),
            widths=widths[1:] if isinstance(self.backbone, str) else None,
            **({} if self.neck == "pan" else {"place": self.rfaa.place}),
        )
        heads = {
            "coupled": _ours("heads:coupled_head"),
            "decoupled": _ours("heads:decoupled_head", hidden=widths[1]),
            "decoupled-wide": _ours("heads:decoupled_head", hidden=widths[2]),
            "decoupled-shallow": _ours("heads:decoupled_head", depth=1),
        }
        codings = {
            "fitted": _ours("coding:Anchored", max_ratio=self.anchor_ratio),
            "none": _ours("coding:AnchorFree"),
        }
        assigners = {"task-aligned": _ours("assigner:TaskAligned", positives=self.positives)}
        weights = {"weights": self.loss_weights, "angle_weight": self.angle_weight}
        printed = {"focal": self.focal, "along_object": self.iou_axes == "object"}
        losses = {
            "equation-6": _ours("loss:Equation6", **weights, **printed),
            "rotation-aware": _ours("rotation_aware:RotationAware", **weights),
        }
        return {
            "backbone": choose(self.backbone, backbones),
            "pyramid": self.pyramid or pan,
            "head": choose(self.head, heads),
            "coding": codings[self.anchors],
            "assigner": choose(self.assigner, assigners),
            "loss": choose(self.loss, losses),
        }

    def unused_settings(self) -> list[str]:
        is_used = {
            "neck": self.pyramid is None,
            "cspdarknet_depths": self.backbone == "cspdarknet",
            "fasternet_depths": self.backbone == "fasternet",
            "fasternet": self.backbone == "fasternet",
            "rfaa": self.pyramid is None and self.neck != "pan",
            "anchor_ratio": self.anchors == "fitted",
            "positives": isinstance(self.assigner, str),
            "iou_axes": self.loss == "equation-6",
            "focal": self.loss == "equation-6",
            "angle_weight": isinstance(self.loss, str),
            "loss_weights": isinstance(self.loss, str),
        }
        return [key for key, used in is_used.items() if not used]


def _ours(target: str, /, **options: Any) -> BuiltIn:
    return BuiltIn(f"bench.models.yolo.{target}", options)
