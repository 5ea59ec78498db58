"""An experiment: a model, a data set and a recipe."""

import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bench.spec.base import Name, Share, Spec
from bench.spec.models import ModelSpec


class InputSpec(Spec):
    """How an image is brought to the network's size."""

    size: tuple[PositiveInt, PositiveInt]  # short side, long side
    fit: Literal["letterbox", "stretch", "pad"]
    multiple: PositiveInt = 32  # the canvas is padded to this, a backbone's coarsest stride

    @property
    def canvas(self) -> tuple[int, int]:
        """Height and width of the padded input for a landscape image."""
        short, long = (math.ceil(side / self.multiple) * self.multiple for side in self.size)
        return short, long


class Augmentation(Spec):
    """Each is the probability of one random change, followed by its strength."""

    horizontal_flip: Share = 0
    vertical_flip: Share = 0
    colour_jitter: Share = 0
    jitter_strength: Share = 0.1
    rotation: Share = 0
    max_degrees: NonNegativeFloat = 10
    crop: Share = 0
    min_crop_area: Share = 0.3

    @property
    def variants(self) -> int | None:
        """How many forms an image can take; None if there is no end of them."""
        if self.colour_jitter or self.rotation or self.crop:
            return None
        return 2 ** (bool(self.horizontal_flip) + bool(self.vertical_flip))


class Recipe(Spec):
    batch: PositiveInt
    epochs: PositiveInt | None = None
    steps: PositiveInt | None = None
    optimiser: Literal["sgd", "adam", "adamw"]
    learning_rate: PositiveFloat
    momentum: Share = 0.9  # beta 1 for Adam
    weight_decay: NonNegativeFloat = 0
    warmup_steps: NonNegativeInt = 0
    drops: tuple[PositiveInt, ...] = ()  # the steps at which the rate falls tenfold
    cosine_from: Share | None = None  # the share of training after which the rate decays
    max_gradient_norm: PositiveFloat | None = None
    ema_decay: Annotated[float, Field(gt=0, lt=1)] | None = None  # the average is what is scored
    batch_norm_momentum: Annotated[float, Field(gt=0, le=1)] = 0.1
    train_on_difficult: bool
    augmentation: Augmentation

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.epochs is None) == (self.steps is None):
            raise ValueError("give either epochs or steps, and set the other to null")
        return self

    def steps_per_epoch(self, images: int) -> int:
        return math.ceil(images / self.batch)

    def total_steps(self, images: int) -> int:
        return self.steps or (self.epochs or 0) * self.steps_per_epoch(images)


class Inference(Spec):
    """How the network's candidates become an image's detections."""

    score_threshold: Share
    max_candidates: PositiveInt
    nms_iou: Share
    max_detections: PositiveInt | None  # of the benchmarks, only COCO sets a limit


class TrainingSettings(Spec):
    """Every setting that shapes the weights."""

    model: ModelSpec
    input: InputSpec
    recipe: Recipe


class Experiment(TrainingSettings):
    name: Name
    data: Name
    inference: Inference

    @property
    def has_few_features(self) -> bool:
        """Whether its backbone is frozen and it only flips, so that a CPU can cache them all."""
        backbone = self.model.timm_backbone
        return bool(backbone and backbone.frozen_stages == 5 and self.recipe.augmentation.variants)

    @property
    def training(self) -> TrainingSettings:
        return TrainingSettings(model=self.model, input=self.input, recipe=self.recipe)


class Imported(Spec):
    """An experiment whose runs are detections that another toolkit made."""

    name: Name
    data: Name
    detections: tuple[Path, ...]  # one for each seed, in the benchmark's submission format
