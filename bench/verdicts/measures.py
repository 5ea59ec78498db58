"""How each metric of bench.spec.metrics is read from stored results.

The reader of an accuracy takes one run's Accuracy and returns points, or None. That of a count
takes Counts and the Paper, and that of a speed takes a Latency; both return a Measure.
"""

from pkgutil import resolve_name
from typing import NamedTuple

from bench.spec.metrics import metric_named
from bench.spec.paper import Paper
from bench.store.records import Counts, Latency
from bench.store.results import Measured


class Measure(NamedTuple):
    value: float | None
    basis: str = ""  # the counting convention, or what was timed


def accuracies(measured: Measured, protocol: str, metric: str) -> list[float]:
    """One for each seed."""
    if not (reader := metric_named(metric).reader):
        return measured.values(protocol, metric)
    values = map(resolve_name(reader), measured.under(protocol))
    return [value for value in values if value is not None]


def count(counts: Counts | None, paper: Paper, metric: str) -> Measure:
    read = resolve_name(metric_named(metric).reader)
    return read(counts, paper) if counts else Measure(None)


def speed(latency: Latency, metric: str) -> Measure:
    return resolve_name(metric_named(metric).reader)(latency)


def parameters(counts: Counts, paper: Paper) -> Measure:
    return Measure(counts.params / 1e6, f"all parameters, with {counts.classes} classes")


def operations(counts: Counts, paper: Paper) -> Measure:
    """As that paper counts them."""
    size, per_mac = paper.operations.input, paper.operations.flops_per_mac
    macs, (height, width) = counts.macs_for(size), size or counts.input
    unit = "twice the multiply-accumulates" if per_mac == 2 else "multiply-accumulates"
    basis = f"{unit} at {height} x {width}, with {counts.classes} classes"
    return Measure(None if macs is None else per_mac * macs / 1e9, basis)


def frame_rate(latency: Latency) -> Measure:
    return Measure(latency.with_nms.fps, ", ".join(["with NMS", *latency.caveats]))
