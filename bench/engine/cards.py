"""The NVIDIA cards of this machine, and whether the installed PyTorch can drive them.

It asks nvidia-smi, since importing torch would take longer than the rest of a dry run.
"""

import os
import runpy
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import distribution
from itertools import takewhile
from typing import NamedTuple

from bench.errors import DetreproError

# The limits of CUDA 13, from PyTorch's and NVIDIA's release notes.
_CUDA, _DRIVER, _CAPABILITY = "13", 580, 7.5
_USUAL = 8.0  # a capability that it supports, for a card that does not tell its own


class Card(NamedTuple):
    uuid: str  # GPU-...
    name: str
    driver: int
    capability: float
    exclusive: bool  # whether it admits one process at a time


def visible_cards() -> list[Card]:
    """Those that CUDA will let a job see. A scheduler states its allocation that way too."""
    cards = _present_cards()
    if (allowed := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return cards

    def named(entry: str) -> Card | None:
        if entry.isdigit():
            return next(iter(cards[int(entry) :]), None)
        if entry.startswith("MIG-"):  # a slice of a card, which nvidia-smi lists apart
            return next(iter(cards), None)
        return next(
            (c for c in cards if entry.startswith("GPU-") and c.uuid.startswith(entry)), None
        )

    # CUDA ignores everything from the first entry that names no device, such as -1.
    found = takewhile(bool, map(named, map(str.strip, allowed.split(","))))
    return list(filter(None, found))


def taken_cards() -> set[str]:
    """The UUIDs of the exclusive cards that some other process, ours or not, still holds."""
    exclusive = {card.uuid for card in _present_cards() if card.exclusive}
    users = _query("compute-apps", "gpu_uuid,pid,process_name") if exclusive else []
    # Under MPS a server holds the card, on behalf of any number of clients.
    shared = {uuid for uuid, _, *name in users if "mps-server" in "".join(name)}
    return {uuid for uuid, pid, *_ in users if pid != str(os.getpid())} & (exclusive - shared)


def require_drivable(cards: Sequence[Card]) -> None:
    """PyTorch would find no GPU and take the CPU, or fail at its first kernel."""
    cuda = installed_cuda() if cards else None
    for card in cards:
        if obstacle := _obstacle(card, cuda):
            raise DetreproError(f"the {card.name} cannot be used: {obstacle}; or give device=cpu")


def _obstacle(card: Card, cuda: str | None) -> str:
    if cuda and cuda.partition(".")[0] != _CUDA:
        return ""  # we do not know that build's limits
    if card.capability < _CAPABILITY:
        return f"PyTorch needs capability {_CAPABILITY}, and it has {card.capability}. Use another"
    if card.driver < _DRIVER:
        return f"its driver is {card.driver}. Update it to {_DRIVER} or later"
    if cuda is None:
        return "this PyTorch has no CUDA. Run `pip install --force-reinstall torch torchvision`"
    return ""


def installed_cuda() -> str | None:
    return runpy.run_path(str(distribution("torch").locate_file("torch/version.py")))["cuda"]


def _present_cards() -> list[Card]:
    """An old driver does not know `compute_cap`, so that is asked for apart."""
    known = {uuid: each for uuid, each in _query("gpu", "uuid,compute_cap") if each[0].isdigit()}
    return [
        Card(
            uuid,
            name,
            int(driver.split(".")[0]),
            float(known.get(uuid, _USUAL)),
            "Exclusive" in mode,
        )
        for uuid, name, driver, mode in _query("gpu", "uuid,name,driver_version,compute_mode")
    ]


def _query(subject: str, fields: str) -> list[list[str]]:
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-{subject}={fields}", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if "mismatch" in answer.stdout:  # a card is there, but its driver is half updated
        print(f"warning: nvidia-smi: {answer.stdout.splitlines()[0]}", file=sys.stderr)
    lines = answer.stdout.splitlines()
    return [line.split(", ") for line in lines if line.startswith("GPU-")]
