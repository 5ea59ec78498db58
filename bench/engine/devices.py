"""Giving each job GPUs of its own, among those that CUDA lets it see.

A lease is a lock on a file named after the GPU's UUID. The system frees it however the job ends,
and jobs that a scheduler has given different cards, each numbered 0, never collide.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch
from filelock import FileLock, Timeout

from bench.collector import resume_the_collector
from bench.engine.cards import require_drivable, taken_cards, visible_cards
from bench.errors import DetreproError
from bench.spec.layout import LEASES
from bench.spec.request import Device

_RETRY_SECONDS = 2


def visible_gpus() -> list[str]:
    """Their UUIDs, in CUDA's order."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [str(torch.cuda.get_device_properties(index).uuid) for index in range(count)]


@contextmanager
def leased(wanted: Device, count: int = 1, *, wait: bool = True) -> Iterator[list[torch.device]]:
    """Wait for `count` free GPUs. Without any, `auto` gives the CPU so many times."""
    require_drivable([] if wanted == "cpu" else visible_cards())
    gpus = [] if wanted == "cpu" else visible_gpus()
    if not gpus and wanted == "cuda":
        raise DetreproError("PyTorch finds no GPU; to run on the CPU all the same, give device=cpu")
    if not gpus:
        yield [torch.device("cpu")] * count
        return
    if count > len(gpus):
        raise DetreproError(f"a run is to use {count} GPUs, but only {len(gpus)} can be seen")
    LEASES.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count():
        with ExitStack() as leases:  # all or none, so that two jobs never hold half each
            taken: list[torch.device] = []
            busy = taken_cards()  # a job's hold on a card outlasts its lease by a moment
            for index, uuid in enumerate(gpus):
                with suppress(Timeout):
                    if len(taken) < count and f"GPU-{uuid}" not in busy:
                        leases.enter_context(FileLock(LEASES / uuid, timeout=0))
                        taken.append(torch.device("cuda", index))
            if len(taken) == count:
                yield taken
                return
        if not wait:
            raise DetreproError("every GPU is in use by a job")
        if not attempt:
            print("waiting for a free GPU", file=sys.stderr, flush=True)
        time.sleep(_RETRY_SECONDS)


def make_current(device: torch.device) -> torch.device:
    """So that nothing lands on GPU 0 by default. From here on, this process holds the card."""
    resume_the_collector()
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True  # canvases come in at most three shapes
    return device
