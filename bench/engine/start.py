"""A run as it stands before its first step."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from bench.data.split import Split
from bench.engine.batches import TrainingBatches
from bench.engine.ema import Ema
from bench.engine.execution import Execution, on_device
from bench.engine.feature_cache import cache_features, variants_of_an_image
from bench.engine.optimiser import make_optimiser
from bench.errors import DetreproError
from bench.models.build import build_detector
from bench.models.detector import Detector
from bench.models.seeding import build_seeded
from bench.spec.experiment import TrainingSettings


class TrainingState(NamedTuple):
    model: Detector
    optimiser: torch.optim.Optimizer
    batches: TrainingBatches
    ema: Ema

    @contextmanager
    def as_scored(self) -> Iterator[Detector]:
        """The model with its averaged weights. Afterwards it trains on as if nothing had been."""
        with self.ema.applied():
            yield self.model
        self.model.train()


def start(
    settings: TrainingSettings,
    split: Split,
    seed: int,
    imagenet: Path | None,
    how: Execution,
    features: Path | None = None,
) -> TrainingState:
    """`features` is a folder for what a frozen backbone computes."""
    model = build_seeded(lambda: build_detector(settings.model, len(split.classes), imagenet), seed)
    return start_from(model, settings, split, seed, how, features)


def start_from(
    model: Detector,
    settings: TrainingSettings,
    split: Split,
    seed: int,
    how: Execution,
    features: Path | None = None,
) -> TrainingState:
    """The same for a detector that is already built."""
    recipe = settings.recipe
    batches = TrainingBatches(
        split, settings.input, recipe, seed, oriented=model.oriented, share=how.share
    )
    boxes, labels = batches.all_boxes()
    if not len(boxes):
        raise DetreproError("the data holds no object that this recipe trains on")
    model.fit_priors(boxes, labels)
    model = on_device(model, how.device)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = recipe.batch_norm_momentum
    variants = variants_of_an_image(recipe.augmentation)
    for backbone in model.parts()["backbone"] if not how.on_gpu else []:
        if features and variants and getattr(backbone, "has_fixed_features", False):
            cache_features(backbone, features, variants * len(split.images))
    return TrainingState(
        model, make_optimiser(model, recipe), batches, Ema(model, recipe.ema_decay)
    )
