"""A frozen backbone's features, computed once for all the runs on a data set.

If the backbone never changes and augmentation only flips, then each image has at most four sets
of features. On a CPU, computing them again is most of a step.
"""

import hashlib
from functools import cache
from pathlib import Path
from uuid import uuid4

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from bench.data.disk import MOST_FEATURE_GIGABYTES, free_gigabytes
from bench.files import replacing
from bench.models.detector import Detector
from bench.store.code import FEATURES, code_digest

_SPARE_GIGABYTES = 5  # that it leaves free on the disk


def cache_features(model: Detector, folder: Path, inputs: int) -> None:
    """Make a frozen backbone keep its outputs under `folder`, if those of so many `inputs` fit."""
    for backbone in model.parts()["backbone"]:
        if getattr(backbone, "has_fixed_features", False):
            _cache(backbone, folder, inputs)


def _cache(backbone: nn.Module, folder: Path, inputs: int) -> None:
    compute = backbone.forward

    @cache
    def own_folder() -> Path:
        """Named at the first pass, by when a continued run has loaded its weights."""
        network = hashlib.sha256(f"{code_digest(FEATURES)} {torch.__version__} {backbone}".encode())
        for tensor in backbone.state_dict().values():
            network.update(tensor.numpy().tobytes())
        return folder / network.hexdigest()[:16]

    def features_of(images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) -> (N, H', W', C) for each level."""
        key = hashlib.sha256(f"{images.shape} {torch.is_autocast_enabled('cpu')}".encode())
        key.update(images.permute(0, 2, 3, 1).contiguous().numpy().data)
        if (path := own_folder() / key.hexdigest()[:32]).exists():
            return [level for _, level in sorted(load(path.read_bytes()).items())]
        levels = [level.permute(0, 2, 3, 1).contiguous() for level in compute(images)]
        gigabytes = inputs * sum(level[0].nbytes for level in levels) / 1e9
        if gigabytes <= MOST_FEATURE_GIGABYTES and free_gigabytes(folder) > _SPARE_GIGABYTES:
            # Another run may be storing the same features.
            with replacing(path, writer=uuid4().hex) as partial:
                partial.write_bytes(save({str(n): level for n, level in enumerate(levels)}))
        return levels

    def forward(images: Tensor) -> list[Tensor]:
        # A batch may affect its images' rounding. Only in detection is it the same for every run.
        groups = images.split(1) if backbone.training else [images]
        by_level = zip(*map(features_of, groups), strict=True)
        return [torch.cat(level).permute(0, 3, 1, 2) for level in by_level]

    backbone.forward = forward
