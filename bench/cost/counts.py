"""Counting parameters and multiply-accumulates."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from bench.models.build import build_detector
from bench.models.contracts import check_own_parts
from bench.spec.study import Study
from bench.store.code import COUNTING, code_digest
from bench.store.costs import model_digest, other_sizes
from bench.store.records import Cost, Counts, size_key

# Besides views, these only make or move values.
_COPYING = re.compile(r"cat|stack|clone|copy|detach|repeat|item|index\w*|new_\w+|\w+_like")


class Operations(NamedTuple):
    macs: dict[nn.Module, int]  # of each module, with those inside it
    uncounted: list[str]


class _Uncounted(TorchDispatchMode):
    """Names the operators that compute on floats, and that the counter passes over."""

    def __init__(self, counter: FlopCounterMode) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.counter, self.names = counter, set[str]()

    def __torch_dispatch__(
        self, operator: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        before, name = self.counter.get_total_flops(), operator.name().partition("::")[2]
        result = operator(*args, **(kwargs or {}))
        name = name.partition(".")[0].strip("_")  # without its overload, and whether it is in place
        on_floats = any(torch.is_tensor(each) and each.is_floating_point() for each in args)
        computes = on_floats and not operator.is_view and not _COPYING.fullmatch(name)
        if computes and self.counter.get_total_flops() == before:
            self.names.add(name)
        return result


@torch.inference_mode()  # in which a layer is one operator, under its usual name
def count_operations(model: nn.Module, size: tuple[int, int]) -> Operations:
    """For one image of `size` (height, width)."""
    counter, flops = FlopCounterMode(display=False), defaultdict[nn.Module, int](int)

    def enter(module: nn.Module, *_: object) -> None:
        flops[module] -= counter.get_total_flops()

    def leave(module: nn.Module, *_: object) -> None:
        flops[module] += counter.get_total_flops()

    def macs(module: nn.Module) -> int:
        """A list of layers is never called itself."""
        return flops[module] // 2 if module in flops else sum(map(macs, module.children()))

    with (
        register_module_forward_pre_hook(enter),
        register_module_forward_hook(leave),
        counter,
        _Uncounted(counter) as uncounted,
    ):
        model.eval()(torch.zeros(1, 3, *size))
    return Operations({each: macs(each) for each in model.modules()}, sorted(uncounted.names))


def count_parameters(*modules: nn.Module) -> int:
    """Frozen ones count too."""
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


def count_experiment(study: Study, name: str) -> Counts:
    """Its paper-size model, at its own input and at any other that a paper counts at."""
    experiment, classes = study.paper_size.experiment(name), study.paper_size.class_count(name)
    check_own_parts(experiment, classes)
    torch.manual_seed(0)
    model = build_detector(experiment.model, classes)
    macs, uncounted = count_operations(model, experiment.input.canvas)
    return Counts(
        params=count_parameters(model),
        macs=macs[model],
        input=experiment.input.canvas,
        classes=classes,
        uncounted=uncounted,
        parts={
            part: Cost(params=count_parameters(*modules), macs=sum(macs[m] for m in modules))
            for part, modules in model.parts().items()
        },
        macs_at={
            size_key(size): count_operations(model, size).macs[model]
            for size in other_sizes(study, name)
        },
        settings_digest=model_digest(study.paper_size, name),
        code_digest=code_digest(COUNTING, experiment.model),
    )
