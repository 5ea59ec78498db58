"""What every trainer is given, and gives back."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from bench.data.split import Split
from bench.engine.execution import Execution
from bench.spec.experiment import TrainingSettings


@dataclass
class Task:
    settings: TrainingSettings
    split: Split
    how: Execution
    scratch: Path
    plain: bool  # ours: float32, and no feature cache
    channels_last: bool  # theirs
    waited: float = 0  # for batches, in seconds

    def watching[T](self, batches: Iterable[T]) -> Iterator[T]:
        asked = time.perf_counter()
        for batch in batches:
            self.waited += time.perf_counter() - asked
            yield batch
            asked = time.perf_counter()


class Trainer(NamedTuple):
    gmac: float
    steps: Iterator[int]  # yields how many it has taken since it last did


def gmac_of(network: torch.nn.Module, task: Task) -> float:
    image = torch.zeros(1, 3, *task.settings.input.canvas, device="meta")
    tensors = {
        name: each.to("meta")
        for name, each in (*network.named_parameters(), *network.named_buffers())
    }
    with FlopCounterMode(display=False) as counter:
        torch.func.functional_call(network, tensors, (image,))
    return counter.get_total_flops() / 2e9
