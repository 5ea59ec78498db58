"""The settings of FCOS and DLMFCOS, and the parts that they choose."""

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
    Part,
    Timm,
    choose,
)

_Pyramid = Annotated[Literal["fpn", "pan", "panet", "proposed"], Tag("named")]
_Block = Annotated[Literal["standard", "basic", "mbconv", "dlm"], Tag("named")]
_Head = Annotated[Literal["standard", "light", "inverted"], Tag("named")]
_Assigner = Annotated[Literal["centre-sampling"], Tag("named")]
_Loss = Annotated[Literal["equation-14"], Tag("named")]


class DlmSpec(Spec):
    kernel: Literal[3, 5, 7, 9] = 5  # K of Table 6
    dilation: PositiveInt = 2  # D of Table 6
    merge_kernel: Literal[1, 3] = 1
    output_kernel: Literal[1, 3] = 3
    own_bypass: bool = False  # whether the first w1 of Eq. 1 is another layer than the others


class FcosSpec(Family):
    builder: ClassVar[str] = "bench.models.fcos.build:build_fcos"
    gains_by_compiling: ClassVar[bool] = True
    in_three_parts: ClassVar[bool] = True

    family: Literal["fcos"]
    backbone: Annotated[Timm | Own, BY_KIND]
    width: Annotated[int, Field(gt=0, multiple_of=8)]
    pyramid: Annotated[_Pyramid | Own, NAMED_OR_OWN]
    laterals: Literal["plain", "normalised"] = "plain"  # or with BatchNorm and SiLU
    block: Annotated[_Block | Own, NAMED_OR_OWN] = "dlm"  # of the proposed pyramid
    dlm: DlmSpec = DlmSpec()
    mbconv_expansion: PositiveInt = 2
    head: Annotated[_Head | Own, NAMED_OR_OWN]
    tower_depth: PositiveInt  # of the standard head
    assigner: Annotated[_Assigner | Own, NAMED_OR_OWN] = "centre-sampling"
    # In pixels, the reach at which P3 to P6 hand objects on.
    level_limits: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]
    centre_radius: PositiveFloat  # in strides
    loss: Annotated[_Loss | Own, NAMED_OR_OWN] = "equation-14"
    focal: FocalSpec

    def choices(self) -> dict[str, Part]:
        blocks = {
            "standard": _ours("blocks:standard_block"),
            "basic": _ours("blocks:basic_block"),
            "mbconv": _ours("blocks:mbconv", expansion=self.mbconv_expansion),
            "dlm": _ours("dlm:DualPathLightweightModule", **self.dlm.model_dump()),
        }
        lateral = {
            "plain": _ours("pyramids:plain_lateral"),
            "normalised": BuiltIn("bench.models.layers:ConvNormAct"),
        }[self.laterals]
        block = choose(self.block, blocks)
        pyramids = {
            "fpn": _ours("pyramids:FeaturePyramid", lateral=lateral),
            "pan": _ours("pyramids:PathAggregation", lateral=lateral),
            "panet": _ours("pyramids:PathAggregation", lateral=lateral, refined=True),
            "proposed": _ours("pyramids:ProposedPyramid", lateral=lateral, block=block),
        }
        heads = {
            "standard": _ours("heads:standard_head", tower_depth=self.tower_depth),
            "light": _ours("heads:light_head"),
            "inverted": _ours("heads:inverted_head"),
        }
        sampling = {"level_limits": self.level_limits, "radius": self.centre_radius}
        assigners = {"centre-sampling": _ours("assigner:CentreSampling", **sampling)}
        return {
            "backbone": choose(self.backbone, {}),
            "pyramid": choose(self.pyramid, pyramids),
            "head": choose(self.head, heads),
            "assigner": choose(self.assigner, assigners),
            "loss": choose(self.loss, {"equation-14": _ours("loss:fcos_losses", focal=self.focal)}),
        }

    def unused_settings(self) -> list[str]:
        is_used = {
            "laterals": isinstance(self.pyramid, str),
            "block": self.pyramid == "proposed",
            "dlm": self.pyramid == "proposed" and self.block == "dlm",
            "mbconv_expansion": self.pyramid == "proposed" and self.block == "mbconv",
            "tower_depth": self.head == "standard",
            "level_limits": isinstance(self.assigner, str),
            "centre_radius": isinstance(self.assigner, str),
            "focal": isinstance(self.loss, str),
        }
        return [key for key, used in is_used.items() if not used]


def _ours(target: str, /, **options: Any) -> BuiltIn:
    return BuiltIn(f"bench.models.fcos.{target}", options)
