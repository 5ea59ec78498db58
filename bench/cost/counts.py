"""Counting parameters and multiply-accumulates."""

import warnings
from typing import Any

import torch
from torch import nn

from bench.models.build import build_detector
from bench.spec.study import Study

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about torch.jit.script
    from fvcore.nn import FlopCountAnalysis

# fvcore also estimates normalisation and resampling, which no published count includes.
_COUNTED_OPERATORS = {"conv", "linear", "addmm", "matmul", "bmm", "einsum"}


def count(model: nn.Module, size: tuple[int, int]) -> dict[str, Any]:
    """For one image of `size` (height, width). Frozen parameters count too."""
    analysis = FlopCountAnalysis(model.eval(), torch.zeros(1, 3, *size))
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False)
    with torch.no_grad():
        by_operator = analysis.by_operator()
    unsupported = {name.removeprefix("aten::") for name in analysis.unsupported_ops()}
    return {
        "params": sum(parameter.numel() for parameter in model.parameters()),
        "macs": sum(int(by_operator[name]) for name in _COUNTED_OPERATORS),
        "input": list(size),
        "uncounted": sorted((by_operator.keys() | unsupported) - _COUNTED_OPERATORS),
    }


def count_experiment(
    study: Study, name: str, size: tuple[int, int] | None = None
) -> dict[str, Any]:
    """At the experiment's own input size, unless another is given."""
    experiment = study.experiment(name)
    classes = study.dataset(experiment.data).class_count
    model = build_detector(experiment.model, classes, for_training=False)
    return {**count(model, size or experiment.input.canvas), "classes": classes}


def count_for_report(study: Study, name: str) -> dict[str, Any]:
    """Also counts at the size of its paper's convention, where that is another."""
    experiment, convention = study.experiment(name), study.paper_of(name).operations
    own = printed = count_experiment(study, name)
    if convention.input not in (None, experiment.input.canvas):
        printed = count_experiment(study, name, convention.input)
    return {
        **own,
        "flops_as_printed": convention.flops_per_mac * printed["macs"],
        "settings_digest": study.cost_digest(name),
    }
