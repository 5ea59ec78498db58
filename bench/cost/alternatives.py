"""Counting a model under every combination of a paper's readings."""

from collections.abc import Callable
from contextlib import suppress

import torch

from bench.cost.by_parts import PartCounter
from bench.cost.counts import count_operations, count_parameters
from bench.models.build import build_detector
from bench.spec.models import ModelSpec
from bench.spec.readings import Size, combinations, counted_sizes
from bench.spec.study import Study
from bench.store.costs import alternatives_digests
from bench.store.records import AlternativeCounts, Counts, size_key

# From a model, its classes and some inputs, to its parameters and its operations at each.
Counter = Callable[[ModelSpec, int, list[Size]], tuple[int, list[int]]]

_by_parts = PartCounter()  # rows share most of their parts


def count_alternatives(study: Study, paper: str, name: str, ours: Counts) -> AlternativeCounts:
    count = _counter(study.paper_size.experiment(name).model, ours)
    sizes = counted_sizes(study, paper, name)
    first, *others = combinations(study, paper, name)
    # A whole model takes seconds a size, so what is known of our own reading is not counted again.
    known = {size: macs for size in sizes if (macs := ours.macs_for(size))}
    if missing := [size for size in sizes if size and size not in known]:
        known |= zip(missing, count(first.model, ours.classes, missing)[1], strict=True)
    counted = [(ours.params, [known[size] for size in sizes])]
    counted += [
        count(each.model, ours.classes, [size or each.input.canvas for size in sizes])
        for each in others
    ]
    return AlternativeCounts(
        params=[params for params, _ in counted],
        macs={size_key(size): [macs[n] for _, macs in counted] for n, size in enumerate(sizes)},
        **alternatives_digests(study, paper, name),
    )


def _counter(model: ModelSpec, ours: Counts) -> Counter:
    """By parts, for the models that are like our own reading, if that way counts ours right."""

    def is_like_ours(spec: ModelSpec) -> bool:
        same = (spec.family, spec.timm_backbone) == (model.family, model.timm_backbone)
        return same and spec.in_three_parts and not spec.own_parts

    agrees = False
    with suppress(RuntimeError):  # some of timm's backbones cannot take an empty batch
        expected = ours.params, [ours.macs]
        agrees = is_like_ours(model) and _by_parts(model, ours.classes, [ours.input]) == expected

    def count(spec: ModelSpec, classes: int, sizes: list[Size]) -> tuple[int, list[int]]:
        return (_by_parts if agrees and is_like_ours(spec) else count_whole)(spec, classes, sizes)

    return count


def count_whole(spec: ModelSpec, classes: int, sizes: list[Size]) -> tuple[int, list[int]]:
    torch.manual_seed(0)
    model = build_detector(spec, classes)
    return count_parameters(model), [count_operations(model, size).macs[model] for size in sizes]
