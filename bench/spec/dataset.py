"""A data set: what it holds and how it is prepared."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bench.spec.base import Name, Share, Spec
from bench.spec.formats import COMMON, FORMATS, Benchmark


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
    parts: Annotated[tuple[str, ...], Field(min_length=1)]  # VOC2007/trainval, val2017, train
    official_images: PositiveInt | None = None  # with exactly so many, it is the whole set
    max_images: PositiveInt | None = None  # a seeded subset is taken from larger sets
    downloaded_parts: tuple[str, ...] | None = None  # smaller ones, for when no data= is given

    def parts_in_use(self, *, downloaded: bool) -> tuple[str, ...]:
        return (downloaded and self.downloaded_parts) or self.parts


class DatasetSpec(Spec):
    title: str
    format: Literal[*FORMATS]  # type: ignore[valid-type]
    folders: Annotated[tuple[Name, ...], Field(min_length=1)]  # under data=; labels from the first
    classes: tuple[str, ...] | PositiveInt  # a number where the label files name them
    train: SplitSpec
    val: SplitSpec  # the split that is scored
    dota_version: Literal["1.0", "1.5", "2.0"] | None = None
    tiling: Tiling | None = None
    resplit: Name | None = None  # a file of workflow/splits, for data that holds all that it names
    common_classes: tuple[str, ...] = ()  # if given, findings rest on these alone

    @model_validator(mode="after")
    def _suits_its_format(self) -> Self:
        form = FORMATS[self.format]
        if not (form.names_classes or self.class_names):
            raise ValueError(f"list the classes by name, as {self.format.upper()}'s files do not")
        if len({name.casefold() for name in self.class_names}) < len(self.class_names):
            raise ValueError("a class is listed twice")
        if self.benchmark.tiled != (self.tiling is not None):
            tiled = " or ".join(name for name, each in FORMATS.items() if each.scored_like.tiled)
            raise ValueError(f"give tiling for the {tiled} format, and for no other")
        if not set(self.common_classes) <= set(self.class_names):
            raise ValueError("each of common_classes must be listed under classes")
        parts = self.train.parts + self.val.parts
        if not all(re.fullmatch(form.part_pattern, part) for part in parts):
            raise ValueError(form.part_hint)
        return self

    @property
    def benchmark(self) -> Benchmark:
        return FORMATS[self.format].scored_like

    @property
    def protocols(self) -> tuple[str, ...]:
        """The one that its figures are given in first."""
        official = self.benchmark.protocols
        return tuple(dict.fromkeys([*map(self.narrowed, official), *official]))

    def narrowed(self, protocol: str) -> str:
        """The same over the common classes, if there are such."""
        return COMMON + protocol if self.common_classes else protocol

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes if isinstance(self.classes, tuple) else ()

    @property
    def class_count(self) -> int:
        return len(self.classes) if isinstance(self.classes, tuple) else self.classes
