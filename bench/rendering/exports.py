"""The results as CSV files. Measurements are unrounded, and a missing one is empty."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from bench.rendering.sheets import csv_text
from bench.spec.printed import figure_in
from bench.store.results import Results
from bench.verdicts.cells import Cell
from bench.verdicts.claims import Ruling
from bench.verdicts.intervals import Interval
from bench.verdicts.review import Review

_RUNS = "experiment seed map map50 protocol data boxes device steps seconds commit other_code"
_FURTHER = ("map:", "error:", "baseline_error:", "is_copy")  # columns that depend on the results
_READINGS = "readings_low readings_high deciding"
_CELLS = (
    "paper table row metric published measured low high verdict reason experiment basis "
    + _READINGS
)
_CLAIMS = (
    "paper claim published measured low high direction verdict reason table metric unit "
    "experiment baseline published_direction margin printed_size_inside seeds seeds_low seeds_high "
    f"images_low images_high seeds_needed basis text {_READINGS}"
)


def exports(results: Results, reviews: Sequence[Review]) -> dict[str, str]:
    return {
        "runs": _table(_RUNS, _runs(results)),
        "cells": _table(_CELLS, _cells(reviews)),
        "claims": _table(_CLAIMS, _claims(reviews)),
        "curves": _table("experiment seed step loss ap50", _curves(results)),
        "classes": _table("experiment seed name ap", _classes(results)),
        "precision": _table("experiment recall precision", _precision(results)),
        "costs": _table("experiment part params macs", _costs(results)),
        "speeds": _table("experiment device fps caveats", _speeds(results)),
    }


def _table(usual: str, found: Iterable[dict[str, Any]]) -> str:
    rows = list(found)
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = usual.split() + [key for start in _FURTHER for key in keys if key.startswith(start)]
    return csv_text([columns, *([row.get(column) for column in columns] for row in rows)])


def _ends(interval: Interval | None, prefix: str = "") -> dict[str, float]:
    """To six decimals. The last of a float's digits differ between machines."""
    ends = interval._asdict() if interval else {}
    return {prefix + end: round(value, 6) for end, value in ends.items()}


def _published(text: str | None) -> str:
    """With the digits as printed."""
    figure = figure_in(text or "")
    return f"{figure.value:.{figure.decimals}f}" if figure else ""


def _runs(results: Results) -> Iterator[dict[str, Any]]:
    for run in results.runs:
        if not (scores := run.scores):
            continue
        protocol, official = scores.data.settings.benchmark.official, scores.official
        row = {
            "experiment": run.name,
            "seed": run.seed,
            "map": official.value("map"),
            "map50": official.value("ap50"),
            "protocol": protocol,
            "data": results[run.name].data,
            "boxes": scores.boxes,
            "other_code": run.other_code,
            "is_copy": run.is_copy,
            **{f"map:{name}": each.value("map") for name, each in scores.protocols.items()},
            **{f"error:{kind}": points for kind, points in (scores.errors or {}).items()},
        }
        if training := run.training:
            machine = training.sittings[-1].machine
            row |= {"device": machine.device, "commit": machine.commit}
            row |= {"steps": training.steps, "seconds": training.seconds}
        yield row


def _cells(reviews: Sequence[Review]) -> Iterator[dict[str, Any]]:
    for cell in (cell for review in reviews for cell in review.cells):
        row = {**vars(cell), "published": _published(cell.printed), **_ends(cell.interval)}
        yield row | _over_readings(cell)


def _over_readings(judged: Cell | Ruling) -> dict[str, Any]:
    """Unrounded, so that the measured value never falls outside."""
    low, high = judged.readings or (None, None)
    deciding = " ".join(dict.fromkeys(guess.name for guess in judged.deciding))
    return {"readings_low": low, "readings_high": high, "deciding": deciding}


def _claims(reviews: Sequence[Review]) -> Iterator[dict[str, Any]]:
    for ruling in (ruling for review in reviews for ruling in review.claims):
        claim, difference = ruling.claim, ruling.difference
        row = {
            **claim.model_dump(),
            **vars(ruling),
            **_ends(ruling.interval),
            **_over_readings(ruling),
            "claim": ruling.name,
            "published": _published(claim.printed),
            "published_direction": claim.direction,
            "unit": "points" if ruling.kind == "accuracy" else "percent",
            "printed_size_inside": ruling.holds_printed_size,
        }
        if difference:
            row |= _ends(difference.over_seeds, "seeds_") | _ends(difference.over_images, "images_")
            row["seeds"] = difference.seeds
        for kind, (own, baseline) in (ruling.errors or {}).items():
            row |= {f"error:{kind}": own, f"baseline_error:{kind}": baseline}
        yield row


def _curves(results: Results) -> Iterator[dict[str, Any]]:
    for run in results.runs:
        if training := run.training or run.unfinished:
            loss, ap50 = training.loss_curve, training.ap50_curve
            for step in sorted({*loss, *ap50}):
                place = {"experiment": run.name, "seed": run.seed, "step": step}
                yield place | {"loss": loss.get(step), "ap50": ap50.get(step)}


def _classes(results: Results) -> Iterator[dict[str, Any]]:
    for experiment, measured in results.experiments.items():
        official = results.study.dataset(measured.data).benchmark.official
        for seed, scores in measured.by_seed.items():
            accuracy = scores.protocols.get(official)
            for name, ap in accuracy.per_class.items() if accuracy else ():
                yield {"experiment": experiment, "seed": seed, "name": name, "ap": ap}


def _precision(results: Results) -> Iterator[dict[str, Any]]:
    """At an IoU of 0.5, as the mean over classes and seeds."""
    for name, measured in results.experiments.items():
        curves = [curve for scores in measured.scores for curve in scores.precision.values()]
        for level, values in enumerate(levels := list(zip(*curves, strict=False))):
            recall = level / (len(levels) - 1)
            yield {"experiment": name, "recall": recall, "precision": round(fmean(values), 6)}


def _costs(results: Results) -> Iterator[dict[str, Any]]:
    for name, measured in results.experiments.items():
        if counts := measured.counts:
            for part, cost in {**counts.parts, "all": counts}.items():
                yield {"experiment": name, "part": part, **cost.model_dump()}


def _speeds(results: Results) -> Iterator[dict[str, Any]]:
    for name, measured in results.experiments.items():
        for device, latency in measured.latency.items():
            fps, caveats = latency.with_nms.fps, ", ".join(latency.caveats)
            yield {"experiment": name, "device": device, "fps": fps, "caveats": caveats}
