"""Weights and checkpoints. Both are safetensors files, so that loading one runs no code."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from bench.engine.start import TrainingState
from bench.errors import DetreproError
from bench.files import FORMAT_VERSION, replacing
from bench.models.detector import Detector
from bench.store.records import Training

Curve = dict[str, list[float]]  # the learning rate and each loss, for every step so far

_LEAST_SECONDS = 120
_SHARE_OF_TIME = 0.008


class Timer:
    """Says when to save: every `seconds`, or by default as seldom as a slow disk demands."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.due = time.monotonic() + (_LEAST_SECONDS if seconds is None else seconds)

    def is_due(self) -> bool:
        return time.monotonic() >= self.due

    @contextmanager
    def saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        ended = time.monotonic()
        affordable = max(_LEAST_SECONDS, (ended - began) / _SHARE_OF_TIME)
        self.due = ended + (affordable if self.seconds is None else self.seconds)


def save_weights(path: Path, state: TrainingState) -> None:
    with state.as_scored() as model:
        if not all(torch.isfinite(tensor).all() for tensor in model.state_dict().values()):
            raise DetreproError("the last step left weights that are not finite")
        _save(path, model.state_dict())


def load_weights(path: Path, model: Detector) -> None:
    _load_model(path, model, _load(path))


def save_checkpoint(
    path: Path, state: TrainingState, curve: Curve, training: Training | None = None
) -> None:
    """A run stores its record so far beside the tensors. A trial has none."""
    tensors = {f"model/{key}": value for key, value in state.model.state_dict().items()}
    tensors |= {f"ema/{key}": value for key, value in state.ema.average.items()}
    for number, moments in state.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{key}": v for key, v in moments.items() if v is not None}
    tensors |= {f"curve/{k}": torch.tensor(v, dtype=torch.float64) for k, v in curve.items()}
    _save(path, tensors, **({"training": training.model_dump_json()} if training else {}))


def load_checkpoint(path: Path, state: TrainingState) -> Curve:
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in _load(path).items():
        group, _, name = key.partition("/")
        groups[group][name] = tensor
    _load_model(path, state.model, groups["model"])
    for key, average in state.ema.average.items():
        average.copy_(groups["ema"][key])

    parameters = state.optimiser.param_groups[0]["params"]
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in groups["optimiser"].items():
        number, _, name = key.partition("/")
        # A fused optimiser walks memory, so each moment must be laid out as its parameter is.
        like = parameters[int(number)] if tensor.dim() else tensor
        moments[int(number)][name] = torch.empty_like(like).copy_(tensor)
    state.optimiser.load_state_dict({**state.optimiser.state_dict(), "state": moments})
    return {name: values.tolist() for name, values in groups["curve"].items()}


def _save(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    dense = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
    with replacing(path) as partial:
        partial.write_bytes(save(dense, {"format": str(FORMAT_VERSION), **metadata}))


def _load(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise DetreproError(f"{path}: corrupt, or not a safetensors file") from error


def _load_model(path: Path, model: Detector, tensors: Mapping[str, Tensor]) -> None:
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise DetreproError(f"{path}: does not fit the model's code as it is now") from error
