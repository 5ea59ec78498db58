"""The two detector families. docs/models.md explains each setting."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from bench.spec.base import Settings, Share, Spec

FourInts = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class FocalSpec(Spec):
    alpha: Share
    gamma: NonNegativeFloat


class ResNetSpec(Spec):
    name: str  # in timm
    pretrained: bool
    frozen_stages: Annotated[int, Field(ge=0, le=5)] = 0  # the stem counts as the first
    batch_norm: Literal["trained", "frozen-affine", "frozen"]
    options: Settings = Field(default_factory=dict)  # for timm's constructor


class DlmSpec(Spec):
    kernel: Literal[3, 5, 7, 9] = 5  # K of Table 6
    dilation: PositiveInt = 2  # D of Table 6
    merge_kernel: Literal[1, 3] = 1
    output_kernel: Literal[1, 3] = 3


class FcosSpec(Spec):
    family: Literal["fcos"]
    backbone: ResNetSpec
    width: Annotated[int, Field(gt=0, multiple_of=8)]
    pyramid: Literal["fpn", "pan", "proposed"]
    block: Literal["standard", "mbconv", "dlm"] = "dlm"  # of the proposed pyramid
    dlm: DlmSpec = DlmSpec()
    head: Literal["standard", "light"]
    tower_depth: PositiveInt  # of the standard head
    level_limits: FourInts  # in pixels, the reach at which P3 to P6 hand objects on
    centre_radius: PositiveFloat  # in strides
    focal: FocalSpec


class YoloSpec(Spec):
    family: Literal["yolo"]
    backbone: Literal["cspdarknet", "fasternet"]
    neck: Literal["pan", "amffn"]
    head: Literal["coupled", "decoupled"]
    width: Annotated[int, Field(gt=0, multiple_of=2)]  # the stages are 2, 4, 8 and 16 times this
    cspdarknet_depths: FourInts
    fasternet_depths: FourInts
    anchor_ratio: Annotated[float, Field(gt=1, le=4)]  # how far off an anchor's sides may be
    iou_axes: Literal["image", "object"]  # along which the loss's IoU measures a centre's error
    focal: FocalSpec
    loss_weights: tuple[PositiveFloat, PositiveFloat, PositiveFloat]  # the lambdas of Eq. 6


ModelSpec = Annotated[FcosSpec | YoloSpec, Field(discriminator="family")]
FAMILIES = ("fcos", "yolo")
