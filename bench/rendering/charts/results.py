"""What a paper's experiments on one data set cost, score and learn."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean, mode

import pandas as pd
from matplotlib.ticker import MaxNLocator

from bench.rendering.charts import parts
from bench.rendering.charts.parts import BARS, BASELINE_LINE, DOT, MODEL_LINE, RING, ROW
from bench.rendering.figures import FAINT, WIDTH, Chart, fitted, new_figure
from bench.rendering.frames import rows_of
from bench.rendering.subject import PAPER_SIZE, Part, Subject
from bench.rendering.words import PROTOCOL_TITLES, distinct, slug
from bench.verdicts.evidence import timing_device

_COSTS = {"macs": ("operations", "GMAC", 1e9), "params": ("parameters", "Millions", 1e6)}
_ONE_LIST = 40  # classes; more stand in two lists, side by side
_CURVES = {
    "loss": ("loss", ""),
    "ap50": ("AP50", " It is all-point AP on some of the scored images, only to watch the run."),
}


def cost_by_part(subject: Subject) -> Iterator[Chart]:
    """Competitors are left out, since they would dwarf the others."""
    costs, entries = subject.frames.costs, subject.results.study.entries
    for part in subject.parts:
        own = [name for name in part.names if not entries[name].on_request]
        rows = costs[costs.experiment.isin(own) & (costs.part != "all")]
        if len(names := list(rows.experiment.unique())) < 2:
            continue
        for column, (what, unit, size) in _COSTS.items():
            table = rows.pivot(index="experiment", columns="part", values=column).loc[names]
            table = table[list(rows.part.unique())].fillna(0).astype(float) / size
            axes = (figure := new_figure(34 + ROW * len(names), PAPER_SIZE)).add_subplot()
            lefts = table.cumsum(axis=1) - table
            for number, name in enumerate(table):
                look = BARS[(number + 2) % len(BARS)]
                bars = axes.barh(
                    range(len(names)), table[name], 0.65, left=lefts[name], label=name, **look
                )
            axes.bar_label(bars, [f"{x:.1f}" for x in table.sum(axis=1)], padding=2, fontsize=6.5)
            parts.name_rows(axes, names)
            axes.set(xlabel=unit, xlim=(0, 1.25 * table.sum(axis=1).max()))
            parts.legend(figure, 3)
            data = subject.results.study.dataset(part.dataset).title
            title = f"{subject.title}: {what} by part, for {data}"
            yield Chart(slug(subject.name, what, part.dataset), title, "", figure)


def of_accuracy(subject: Subject, part: Part) -> Iterator[Chart]:
    costs, speeds = subject.frames.costs, subject.frames.speeds
    macs = {row.experiment: row.macs / 1e9 for row in rows_of(costs[costs.part == "all"])}
    yield from _against(subject, part, "operations", "GMAC of the paper-size model", macs)
    timed = [n for n in part.names if subject.results[n].latency and subject.results[n].scores]
    if timed:  # a row that lacks the others' GPU is left out, lest it put them all on a CPU
        device = mode(timing_device(subject.results, subject.review.paper, n) for n in timed)
        rows = rows_of(speeds[(speeds.device == device) & speeds.experiment.isin(timed)])
        fps = {row.experiment: row.fps for row in rows}
        basis = f"FPS on {distinct([device, *(row.caveats for row in rows)])}."
        yield from _against(subject, part, "FPS", "FPS of the paper-size model", fps, basis)
    yield from _precision(subject, part)
    yield from _classes(subject, part)
    for column in _CURVES:
        yield from _learning(subject, part, column)


def _against(
    subject: Subject, part: Part, what: str, unit: str, costs: Mapping[str, float], basis: str = ""
) -> Iterator[Chart]:
    found = {name: subject.seeds(name, part.protocol) for name in part.names if name in costs}
    if len(scored := {name: seeds for name, seeds in found.items() if seeds}) < 2:
        return
    axes = (figure := new_figure(150, f"{subject.test(scored)} {basis}")).add_subplot()
    for name, seeds in scored.items():
        look = parts.series(part.names.index(name))
        axes.plot([costs[name]] * 2, [min(seeds), max(seeds)], color=FAINT, linewidth=0.5)
        axes.plot(costs[name], fmean(seeds), linestyle="none", label=name, zorder=3, **look)
    axes.set(xlabel=unit, ylabel="mAP")
    axes.margins(0.08)
    parts.few_ticks(axes)
    parts.legend(figure)
    note = f"By {PROTOCOL_TITLES[part.protocol]}. A line spans the seeds, around their mean."
    name = slug(subject.name, "accuracy", what.lower(), part.dataset)
    yield Chart(name, f"{subject.title}: accuracy against {what} ({part.title})", note, figure)


def _classes(subject: Subject, part: Part) -> Iterator[Chart]:
    means = subject.class_means(part.pair).dropna()
    if means.empty:
        return
    columns = 1 if len(means) <= _ONE_LIST else 2
    length = math.ceil(len(means) / columns)
    figure = new_figure(32 + (ROW - 1.5) * length, subject.test(part.pair))
    for number, axes in enumerate(figure.subplots(1, columns, squeeze=False, sharex=True).flat):
        block = means.iloc[number * length : (number + 1) * length]
        ends = zip(block.min(axis=1), block.max(axis=1), range(length), strict=False)
        parts.ranges(axes, ends, color=FAINT, linewidth=0.6)
        for name, look in zip(block, (RING, DOT)[-block.shape[1] :], strict=True):
            parts.dots(axes, [(x, row) for row, x in enumerate(block[name])], look, str(name))
        parts.name_rows(axes, [fitted(name, 110 / columns) for name in block.index])
        axes.xaxis.set_major_locator(MaxNLocator(5 // columns, steps=[1, 2, 5, 10]))
        axes.set_xlabel("AP")
    parts.legend(figure)
    note = f"By {PROTOCOL_TITLES[part.official]}, as the mean over seeds."
    title = f"{subject.title}: AP by class ({part.title})"
    yield Chart(slug(subject.name, "classes", part.dataset), title, note, figure)


def _precision(subject: Subject, part: Part) -> Iterator[Chart]:
    frame = subject.frames.precision
    found = {name: frame[frame.experiment == name] for name in part.pair}
    if curves := {name: (own.recall, own.precision) for name, own in found.items() if len(own)}:
        figure = parts.precision_figure(curves, subject.test(part.pair))
        title = f"{subject.title}: precision against recall ({part.title})"
        note = f"At an IoU of 0.5, as the mean over classes and seeds. {subject.matching(curves)}"
        yield Chart(slug(subject.name, "precision", part.dataset), title, note.strip(), figure)


def _learning(subject: Subject, part: Part, column: str) -> Iterator[Chart]:
    frame, (what, note) = subject.frames.curves.dropna(subset=column), _CURVES[column]
    curves: dict[str, pd.DataFrame] = {
        name: own.pivot(index="step", columns="seed", values=column)
        for name in part.names
        if len(own := frame[frame.experiment == name])
    }
    if not curves:
        return
    first = next(iter(curves))
    baseline = curves[first].mean(axis=1)
    columns = min(len(curves), 2)
    rows = math.ceil(len(curves) / columns)
    figure = new_figure(30 + 52 * rows + 30 * (rows == 1), subject.test(curves))
    grid = figure.add_gridspec(rows, columns)
    steps = max(int(each.index.max()) for each in curves.values())
    values = frame[frame.experiment.isin(list(curves))][column]
    low, high = values.min(), values.max()
    is_log = column == "loss" and parts.needs_log(low, high)
    room = 0.05 * (high - low) or 1
    limits = (low / 1.2, high * 1.2) if is_log else (low - room, high + room)
    for number, (name, seeds) in enumerate(curves.items()):
        axes = figure.add_subplot(grid[divmod(number, columns)])
        if name != first:
            axes.plot(baseline, label=f"mean of {first}", **BASELINE_LINE)
        for seed in seeds:
            curve = seeds[seed].dropna()
            dot = "." if len(curve) == 1 else "none"
            axes.plot(curve, label="one seed", linewidth=0.7, marker=dot, **MODEL_LINE)
        axes.set_title(fitted(name, WIDTH / columns - 18), y=1)
        # Shared axes would do the same, and take three times as long.
        axes.set(xlim=(0, steps), ylim=limits)
        axes.xaxis.set_major_locator(MaxNLocator(2, integer=True))
        if is_log:
            axes.set_yscale("log")
            parts.log_ticks(axes.yaxis)
        else:
            axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        is_lowest = number + columns >= len(curves)
        axes.tick_params(labelbottom=is_lowest, labelleft=number % columns == 0)
        axes.set_xlabel("Steps" * is_lowest)
    figure.supylabel(what, fontsize="medium")
    parts.legend(figure)
    title = f"{subject.title}: {what} against steps ({part.title})"
    name = slug(subject.name, "learning", column, part.dataset)
    yield Chart(name, title, f"All share one scale.{note}", figure)
