"""What every family of detectors is made of: parts that are ours, by name, or the user's."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Discriminator, Field, NonNegativeFloat, Tag
from pydantic.json_schema import SkipJsonSchema

from bench.spec.base import Settings, Share, Spec


class OwnPart(Spec):
    """A class or function in the user's Python file. docs/own-detector.md says how it is called."""

    file: str  # relative to the paper file
    name: str
    options: Settings = Field(default_factory=dict)
    # Never stored, so that a run stays valid when its folder moves.
    folder: SkipJsonSchema[Path] = Field(default=Path(), exclude=True)

    @property
    def path(self) -> Path:
        return self.folder / self.file


class BuiltIn(NamedTuple):
    """One of ours. It is named, not imported, so that a run depends only on the parts it has."""

    target: str  # module:name
    options: Mapping[str, Any] = {}  # a value that is a part is passed as its maker


Part = BuiltIn | OwnPart


def _kind(value: Any) -> str:
    if isinstance(value, OwnPart) or (isinstance(value, Mapping) and "file" in value):
        return "own"
    return "named" if isinstance(value, str) else "timm"


# With these, a slip gets one message, and not another for each kind that it is not either.
NAMED_OR_OWN = Discriminator(lambda value: "named" if isinstance(value, str) else "own")
BY_KIND = Discriminator(
    _kind,
    custom_error_type="backbone",
    custom_error_message="give a timm model's name, pretrained and batch_norm, or a file and name",
)
Own = Annotated[OwnPart, Tag("own")]


class FocalSpec(Spec):
    alpha: Share
    gamma: NonNegativeFloat


class BackboneSpec(Spec):
    name: str  # in timm
    pretrained: bool
    frozen_stages: Annotated[int, Field(ge=0, le=5)] = 0  # up to a stride of 2, 4, ... 32
    batch_norm: Literal["trained", "frozen-affine", "frozen"]
    options: Settings = Field(default_factory=dict)  # for timm's constructor


Timm = Annotated[BackboneSpec, Tag("timm")]


class Family(Spec):
    """A family's settings. Its `builder` takes them, the classes and any ImageNet weights."""

    builder: ClassVar[str]  # module:name
    mixed_precision: ClassVar[bool] = True  # whether it can train in bfloat16, and be compiled
    gains_by_compiling: ClassVar[bool] = False  # on a GPU, as measured
    probed: ClassVar[bool] = True  # whether the gate guards its arithmetic
    trainable: ClassVar[bool] = True
    in_three_parts: ClassVar[bool] = (
        False  # backbone, neck and head, which its builder's `make` makes
    )

    @property
    def predicts_oriented(self) -> bool:
        return False

    def choices(self) -> dict[str, Part]:
        """By the place that each fills."""
        return {}

    def unused_settings(self) -> list[str]:
        """Those that its other settings leave without effect."""
        return []

    @property
    def own_parts(self) -> dict[str, OwnPart]:
        return {key: value for key, value in self if isinstance(value, OwnPart)}

    @property
    def timm_backbone(self) -> BackboneSpec | None:
        backbone = getattr(self, "backbone", None)
        return backbone if isinstance(backbone, BackboneSpec) else None


def choose(choice: str | BackboneSpec | OwnPart, named: Mapping[str, BuiltIn]) -> Part:
    if isinstance(choice, BackboneSpec):
        return BuiltIn("bench.models.backbones:TimmBackbone", {"spec": choice})
    return choice if isinstance(choice, OwnPart) else named[choice]


def nested(part: Part) -> Iterator[Part]:
    """It, and the parts among its options."""
    yield part
    for value in part.options.values():
        if isinstance(value, BuiltIn | OwnPart):
            yield from nested(value)
