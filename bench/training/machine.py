"""The device that a job runs on, and a record of it."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from typing import Any

import psutil
import torch

from bench import __version__
from bench.files import PROJECT
from bench.models.detector import Detector

_MAX_LOADER_WORKERS = 8
_LIBRARIES = ("torch", "torchvision", "timm", "numpy", "pillow")


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_device(model: Detector, device: torch.device) -> Detector:
    """Move it there, with channels last in memory, as the batches have them."""
    return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def loader_workers(device: torch.device) -> int:
    """On a CPU, the network needs every core that the job has."""
    return min(torch.get_num_threads(), _MAX_LOADER_WORKERS) if device.type == "cuda" else 0


def describe_machine(device: torch.device) -> dict[str, Any]:
    return {
        "device": device.type,
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        "cpu": torch.cpu.get_capabilities().get("cpu_name", platform.machine()),
        "threads": torch.get_num_threads(),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GB",
        "system": f"{platform.system()} {platform.release()}",
        "python": platform.python_version(),
        "detrepro": __version__,
        **{library: version(library) for library in _LIBRARIES},
        "commit": _commit(),
    }


def _commit() -> str | None:
    if not (PROJECT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(PROJECT), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
