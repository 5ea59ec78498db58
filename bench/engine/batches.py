"""Batches for training and prediction.

A training batch is a pure function of the seed and the step, whatever the number of workers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, get_worker_info

from bench.data.images import as_rgb, decode
from bench.data.split import DIFFICULT, MOSTLY_CUT, Objects, Split
from bench.engine.transforms import FILL, Sample, augment, fitted_size
from bench.errors import DetreproError
from bench.geometry.boxes import Floats, Ints, horizontal_boxes, oriented_boxes
from bench.models.detector import IGNORED_LABEL, PADDING_LABEL, Targets
from bench.spec.experiment import InputSpec, Recipe

Pixels = NDArray[np.uint8]  # (H, W, 3)
_MIN_SIDE = 1  # pixels; anything thinner cannot be learnt
_MIN_VISIBLE_SHARE = 0.25  # of a horizontal box, after cropping and rotating
_ORDER, _AUGMENTATION = range(2)  # separate random streams
_MAX_KEPT_BYTES = 10**9  # of decoded images


class Batch(NamedTuple):
    indices: Tensor  # (B,) into the split's images
    images: Tensor  # (B, 3, H, W) uint8; each image lies at the top left of its canvas
    sizes: Tensor  # (B, 2): the width and height that each takes up there
    targets: Targets


class Batches(Dataset[Batch | DetreproError], ABC):
    def __init__(self, split: Split, input_spec: InputSpec) -> None:
        self.split, self.input = split, input_spec
        short, long = input_spec.canvas
        self.portrait = (split.images.size[:, 1] > split.images.size[:, 0]) & (short != long)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def batch(self, number: int) -> Batch: ...

    def __getitem__(self, number: int) -> Batch | DetreproError:
        try:
            return _shared(self.batch(number)) if get_worker_info() else self.batch(number)
        except DetreproError as error:  # raised in a worker, it would arrive inside a traceback
            return error

    def load(self, workers: int, *, first: int = 0, pinned: bool = False) -> Iterator[Batch]:
        numbers = range(first, len(self))
        # By Python's default, each worker would import torch anew and hold a copy of the split.
        start = "fork" if workers else None
        for batch in DataLoader(
            self,
            None,
            sampler=numbers,
            num_workers=workers,
            pin_memory=pinned,
            multiprocessing_context=start,
        ):
            if isinstance(batch, DetreproError):
                raise batch
            yield batch

    def _read(self, index: int, corners: Floats) -> Sample:
        return Sample(as_rgb(decode(Path(self.split.images.path[index]))), corners)

    def _is_portrait(self, indices: Ints) -> bool:
        """A batch has the canvas of most of its images. One that held both would be square."""
        return bool(self.portrait[indices].mean() > 0.5)

    def _fitted(self, sample: Sample, portrait: bool) -> Sample:
        return sample.resized(fitted_size(sample.image.size, self.input, portrait))

    def _collate(
        self, indices: Ints, samples: Sequence[Sample], targets: Targets, portrait: bool
    ) -> Batch:
        height, width = self.input.canvas[:: -1 if portrait else 1]
        pixels = np.empty((len(samples), height, width, 3), dtype=np.uint8)
        pixels[:] = np.full((width, 3), FILL, dtype=np.uint8)  # by rows: by pixels is far slower
        for canvas, sample in zip(pixels, samples, strict=True):
            canvas[: sample.image.height, : sample.image.width] = np.asarray(sample.image)
        images = torch.from_numpy(pixels).permute(0, 3, 1, 2)  # channels stay last in memory
        sizes = torch.tensor([sample.image.size for sample in samples])
        return Batch(torch.tensor(indices), images, sizes, targets)


class PredictionBatches(Batches):
    """Every image once. A batch never mixes canvases, so no image is padded for another's sake."""

    def __init__(self, split: Split, input_spec: InputSpec, batch: int) -> None:
        super().__init__(split, input_spec)
        shapes = np.flatnonzero(~self.portrait), np.flatnonzero(self.portrait)
        self.groups = [same[i : i + batch] for same in shapes for i in range(0, len(same), batch)]

    def __len__(self) -> int:
        return len(self.groups)

    def batch(self, number: int) -> Batch:
        indices = self.groups[number]
        portrait = self._is_portrait(indices)
        samples = [self._fitted(self._read(i, np.empty((0, 4, 2))), portrait) for i in indices]
        return self._collate(indices, samples, _padded([]), portrait)


class TrainingBatches(Batches):
    def __init__(
        self,
        split: Split,
        input_spec: InputSpec,
        recipe: Recipe,
        seed: int,
        *,
        oriented: bool,
        share: slice = slice(None),
    ) -> None:
        """`share` picks this process's images from each batch."""
        objects = split.objects
        skipped = (objects.difficult == DIFFICULT) & (not recipe.train_on_difficult)
        taught = objects[~(objects.crowd | skipped)]
        super().__init__(Split(split.classes, split.images, taught), input_spec)
        self.recipe, self.seed, self.oriented, self.share = recipe, seed, oriented, share
        self._kept: dict[tuple[int, bool], Pixels] = {}

    def __len__(self) -> int:
        return self.recipe.total_steps(len(self.split.images))

    def members(self, number: int) -> Ints:
        """The images of the whole batch, over all processes."""
        epoch, position = divmod(number, self.recipe.steps_per_epoch(len(self.split.images)))
        return _epoch_plan(self, epoch)[position]

    def batch(self, number: int) -> Batch:
        epoch = number // self.recipe.steps_per_epoch(len(self.split.images))
        whole = self.members(number)
        indices, portrait = whole[self.share], self._is_portrait(whole)
        samples, objects = [], []
        for index in indices:
            random = np.random.default_rng([self.seed, _AUGMENTATION, epoch, index])
            found = self.split.objects_in(index)
            sample = self._original(index, found.corners, portrait)
            samples.append(
                self._fitted(augment(sample, self.recipe.augmentation, random), portrait)
            )
            objects.append(self._learnable(samples[-1], found))
        return self._collate(indices, samples, _padded(objects), portrait)

    def _original(self, index: int, corners: Floats, portrait: bool) -> Sample:
        """An image that will only be flipped is fitted first, and kept for the next epoch."""
        if not self.recipe.augmentation.variants:
            return self._read(index, corners)
        if (pixels := self._kept.get((index, portrait))) is None:
            pixels = np.asarray(self._fitted(self._read(index, corners), portrait).image)
            has_room = 3 * math.prod(self.input.canvas) * len(self._kept) < _MAX_KEPT_BYTES
            if has_room and not get_worker_info():  # each worker would hold a copy
                self._kept[index, portrait] = pixels
        image = Image.fromarray(pixels)
        return Sample(image, corners * np.divide(image.size, self.split.images.size[index]))

    def all_boxes(self) -> tuple[Floats, Ints]:
        """Every taught box at the network's scale, with its class."""
        images, objects = self.split.images, self.split.objects
        shapes = zip(images.size.tolist(), self.portrait, strict=True)
        fitted = [fitted_size(size, self.input, portrait) for size, portrait in shapes]
        corners = objects.corners * (fitted / images.size)[objects.image, None]
        boxes = oriented_boxes(corners) if self.oriented else horizontal_boxes(corners)
        taught = (boxes[:, 2:4].min(axis=1) >= _MIN_SIDE) & (objects.difficult != MOSTLY_CUT)
        return boxes[taught], objects.label[taught]

    def _learnable(self, sample: Sample, objects: Objects) -> tuple[Floats, Ints]:
        cut = objects.difficult == MOSTLY_CUT
        shown = horizontal_boxes(sample.corners.clip(0, sample.image.size))
        shown_area = shown[:, 2:4].prod(axis=1)
        if self.oriented:  # clipping would change the angle, so the centre decides
            boxes, visible = oriented_boxes(sample.corners), shown_area > 0
            cut |= ((boxes[:, :2] < 0) | (boxes[:, :2] > sample.image.size)).any(axis=1)
        else:
            whole_area = horizontal_boxes(sample.corners)[:, 2:4].prod(axis=1)
            boxes, visible = shown, shown_area >= _MIN_VISIBLE_SHARE * whole_area
        keep = visible & (boxes[:, 2:4].min(axis=1) >= _MIN_SIDE)
        return boxes[keep], np.where(cut, IGNORED_LABEL, objects.label)[keep]


def _shared(batch: Batch) -> Batch:
    """Left to the loader's queue, a failure here would lose the batch and hang the run."""
    try:
        for tensor in (batch.indices, batch.images, batch.sizes, *batch.targets):
            tensor.share_memory_()
    except RuntimeError as error:
        raise DetreproError(
            "shared memory is full, so the loader cannot hand over a batch; enlarge /dev/shm"
        ) from error
    return batch


@lru_cache(maxsize=1)
def _epoch_plan(batches: TrainingBatches, epoch: int) -> Ints:
    """(steps, B) image indices. The last batch is filled up with the epoch's first images."""
    random = np.random.default_rng([batches.seed, _ORDER, epoch])
    count, size = len(batches.portrait), batches.recipe.batch
    order = np.resize(random.permutation(count), batches.recipe.steps_per_epoch(count) * size)
    # Like canvases go together, which saves padding; then the batches are shuffled again.
    order = order[np.argsort(batches.portrait[order], kind="stable")]
    return random.permutation(order.reshape(-1, size))


def _padded(objects: Sequence[tuple[Floats, Ints]]) -> Targets:
    most = max([1, *(len(labels) for _, labels in objects)])
    targets = Targets(
        torch.zeros(len(objects), most, 5), torch.full((len(objects), most), PADDING_LABEL)
    )
    for image, (boxes, labels) in enumerate(objects):
        targets.boxes[image, : len(labels)] = torch.from_numpy(boxes)
        targets.labels[image, : len(labels)] = torch.from_numpy(labels)
    return targets
