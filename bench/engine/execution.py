"""How a run uses its machine. None of this changes which loss is minimised."""

import math
import os
import shutil
import sysconfig
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import torch

from bench.models.detector import Detector
from bench.spec.models import ModelSpec

# On an H100, compiling takes two minutes and saves 0.4 to 0.7 ms an image. A CPU it only slows.
_IMAGES_TO_REPAY_COMPILING = 300_000


@dataclass(frozen=True)
class Execution:
    device: torch.device
    bfloat16: bool = False
    workers: int = 0  # loader processes
    micro_batch: int | None = None
    compiled: bool | None = False  # None leaves it to `for_run`
    stop_early: bool = True  # if the loss diverges or does not fall
    rank: int = 0
    processes: int = 1

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def share(self) -> slice:
        """This process's images of a batch."""
        return slice(self.rank, None, self.processes)

    def suited_to(self, model: ModelSpec) -> "Execution":
        return self if model.mixed_precision else replace(self, bfloat16=False, compiled=False)

    def for_run(self, model: ModelSpec, images: int) -> "Execution":
        """`images` is how many it will train on, over all its steps."""
        how = self.suited_to(model)
        if how.compiled is not None:
            return how
        is_known = self.on_gpu and model.gains_by_compiling and not model.own_parts
        pays = is_known and images >= _IMAGES_TO_REPAY_COMPILING
        return replace(how, compiled=pays and _can_compile_for(self.device))

    def passes(self, images: int) -> list[slice]:
        """The fewest and evenest forward passes that take so many images."""
        count = math.ceil(images / (self.micro_batch or images))
        return [slice(*ends) for ends in pairwise(images * n // count for n in range(count + 1))]


def _can_compile_for(device: torch.device) -> bool:
    """Triton builds each kernel's launcher with a C compiler, against Python's headers."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    has_tools = (
        has_headers and find_spec("triton") is not None and any(map(shutil.which, compilers))
    )
    return has_tools and torch.cuda.get_device_capability(device) >= (8, 0)


def on_device(model: Detector, device: torch.device) -> Detector:
    """Move it there, with channels last in memory, as the batches have them."""
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
