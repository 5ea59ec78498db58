"""Counting thousands of models that are made of the same few hundred parts."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.models.parts import make
from bench.spec.models import ModelSpec
from bench.spec.parts import Part
from bench.spec.readings import Size

Features = Tensor | list[Tensor]


class _Pass(NamedTuple):
    params: int
    macs: int
    outputs: Features


class PartCounter:
    """Each part is built once, and meets each input once, as a batch of no images.

    That gives every shape and computes nothing. Only convolution and linear layers are seen.
    """

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {}
        self._passes: dict[tuple[nn.Module, tuple[torch.Size, ...]], _Pass] = {}

    def __call__(self, spec: ModelSpec, classes: int, sizes: list[Size]) -> tuple[int, list[int]]:
        """Parameters, and the multiply-accumulates at each size."""
        model = resolve_name(spec.builder)(spec, classes, None, make=self._make)
        params, macs = zip(*(self._count(model, size) for size in sizes), strict=True)
        return params[0], list(macs)

    def _count(self, model: Any, size: Size) -> tuple[int, int]:
        passes = [_Pass(0, 0, torch.empty(0, 3, *size))]
        for part in (model.backbone, model.neck, model.head):
            inputs = passes[-1].outputs
            shapes = (inputs.shape,) if isinstance(inputs, Tensor) else (x.shape for x in inputs)
            if (key := (part, tuple(shapes))) not in self._passes:
                self._passes[key] = _pass_through(part, inputs)
            passes.append(self._passes[key])
        return sum(each.params for each in passes), sum(each.macs for each in passes)

    def _make(self, part: Part, *arguments: Any) -> Any:
        if (key := repr((part, arguments))) not in self._parts:
            with torch.device("meta"):  # no weights are drawn
                self._parts[key] = make(part, *arguments)
        return self._parts[key]


@torch.no_grad()
def _pass_through(part: nn.Module, inputs: Features) -> _Pass:
    macs = []

    def note(layer: Any, _: object, output: Tensor) -> None:
        macs.append(output.shape[1:].numel() * layer.weight.shape[1:].numel())

    layers = (each for each in part.modules() if isinstance(each, nn.Conv2d | nn.Linear))
    hooks = [layer.register_forward_hook(note) for layer in layers]
    outputs = part.to_empty(device="cpu").eval()(inputs)
    for hook in hooks:
        hook.remove()
    return _Pass(sum(each.numel() for each in part.parameters()), sum(macs), outputs)
