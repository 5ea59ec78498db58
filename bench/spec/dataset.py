"""A data set: what it holds and how it is prepared."""

from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bench.spec.base import Name, Share, Spec

Format = Literal["voc", "coco", "dota"]


class Tiling(Spec):
    size: PositiveInt = 1024
    gap: NonNegativeInt = 200  # the overlap of neighbouring tiles
    rate: PositiveFloat = 1  # scenes are resized by this factor first
    merge_iou: Share = 0.1
    train_on_empty: bool = True  # scoring always keeps empty tiles

    @model_validator(mode="after")
    def _advances(self) -> Self:
        if self.gap >= self.size:
            raise ValueError("the gap must be smaller than the tile size")
        return self


class SplitSpec(Spec):
    parts: tuple[str, ...]  # the benchmark's own names: VOC2007/trainval, val2017, train
    official_images: PositiveInt
    max_images: PositiveInt | None = None  # a seeded subset is taken from larger sets


class DatasetSpec(Spec):
    title: str
    format: Format
    folders: tuple[Name, ...]  # under data=; labels come from the first, images from any
    classes: tuple[str, ...] | PositiveInt  # a number where the label files name them
    train: SplitSpec
    val: SplitSpec  # the split that is scored
    dota_version: Literal["1.0", "1.5", "2.0"] | None = None
    tiling: Tiling | None = None

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes if isinstance(self.classes, tuple) else ()

    @property
    def class_count(self) -> int:
        return len(self.classes) if isinstance(self.classes, tuple) else self.classes


def counts_difficult(dota_version: str | None) -> bool:
    """The devkit's DOTA 1.5 evaluator counts difficult objects; every other ignores them."""
    return dota_version == "1.5"
