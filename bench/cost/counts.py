"""Counting parameters and multiply-accumulates."""

import warnings
from typing import NamedTuple

import torch
from torch import nn

from bench.models.build import build_detector
from bench.models.contracts import check_own_parts
from bench.spec.study import Study
from bench.store.code import COUNTING, code_digest
from bench.store.costs import model_digest, other_sizes
from bench.store.records import Cost, Counts, size_key

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about torch.jit.script
    from fvcore.nn import FlopCountAnalysis

# fvcore also estimates normalisation and resampling, which no published count includes.
_COUNTED_OPERATORS = {"conv", "linear", "addmm", "matmul", "bmm", "einsum"}
_RESHAPING = {"repeat", "unflatten"}  # which fvcore lists as if they computed something


class Operations(NamedTuple):
    macs: dict[nn.Module, int]  # of each module, with those inside it
    uncounted: list[str]


def count_operations(model: nn.Module, size: tuple[int, int]) -> Operations:
    """For one image of `size` (height, width)."""
    analysis = FlopCountAnalysis(model.eval(), torch.zeros(1, 3, *size))
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):  # torchvision's, when traced
        counted = analysis.by_module_and_operator()
    unsupported = {name.rpartition("::")[2] for name in analysis.unsupported_ops()} - _RESHAPING
    macs = {
        module: sum(int(counted[name][operator]) for operator in _COUNTED_OPERATORS)
        for name, module in model.named_modules()
    }
    return Operations(macs, sorted((counted[""].keys() | unsupported) - _COUNTED_OPERATORS))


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
