"""The images that a trial trains on, and the ones that judge it."""

from typing import NamedTuple

import numpy as np

from bench.data.placement import Placement
from bench.data.split import Split, seeded_order
from bench.scoring.detections import Detections
from bench.scoring.matches import ELEVEN_POINTS, average_precisions, percent
from bench.scoring.merge import merge_tiles
from bench.scoring.pascal import match_pascal
from bench.scoring.runs import of_classes
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import DatasetFiles
from bench.store.records import DataSummary

SEARCH_SEED = 100  # far from a study's own
_HELD_OUT = 4  # one in so many


class Task(NamedTuple):
    dataset: DatasetSpec
    train: Split
    inputs: Split  # what the detector is run on: images or tiles
    truth: Split  # images, or whole scenes

    def ap50(self, found: Detections) -> float:
        """11-point AP, or all-point AP on merged scenes; over the common classes, if there are."""
        truth, tiling = self.truth, self.dataset.tiling
        if tiling:
            tiles = list(map(Placement.from_name, self.inputs.images.id))
            found = merge_tiles(found, tiles, truth.images.id.tolist(), tiling.merge_iou)
        matching = match_pascal(
            *of_classes(truth, found, self.dataset.common_classes or truth.classes)
        )
        return percent(average_precisions(matching, None if tiling else ELEVEN_POINTS)) or 0


def scored_task(files: DatasetFiles) -> Task:
    dataset = DataSummary.read(files.summary).settings
    truth = Split.load(files.val_scenes if dataset.tiling else files.val)
    return Task(dataset, Split.load(files.train), Split.load(files.val), truth)


def held_out_task(files: DatasetFiles) -> Task:
    """A quarter of the training images, or of the scenes, stands for the scored split."""
    dataset, train = DataSummary.read(files.summary).settings, Split.load(files.train)
    whole = Split.load(files.train_scenes) if dataset.tiling else train
    held = seeded_order(whole.images.id.tolist())[: len(whole.images) // _HELD_OUT]
    owners = [Placement.from_name(id_).scene if dataset.tiling else id_ for id_ in train.images.id]
    is_held = np.isin(owners, held)
    return Task(
        dataset,
        train.subset(np.flatnonzero(~is_held)),
        train.subset(np.flatnonzero(is_held)),
        whole.subset(np.flatnonzero(np.isin(whole.images.id, held))),
    )
