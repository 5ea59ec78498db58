"""What a paper prints and claims, against what we measure."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes

from bench.rendering.charts import parts
from bench.rendering.charts.parts import DOT, PRINTED, RING, ROW
from bench.rendering.figures import INK, PAGE, TEXT, WIDTH, Chart, fitted, new_figure
from bench.rendering.frames import errors_of
from bench.rendering.subject import Subject
from bench.rendering.words import slug
from bench.spec.base import differing_keys, flattened
from bench.spec.metrics import METRICS, class_of, kind_of, metric_named, title_of
from bench.spec.paper import Table

_FORESTS = {
    "accuracy": ("accuracy", "Difference, in points of mAP", "95% interval"),
    "count": ("size", "Change from the baseline, in percent", "over all readings"),
    "speed": ("speed", "Change in FPS, in percent", "between quartiles"),
}
_OTHER_TEST = "ours, in another test"


def forest(subject: Subject, kind: str) -> Iterator[Chart]:
    claims = [claim for claim in subject.claims if kind_of(claim.metric) == kind]
    if all(claim.measured is None for claim in claims):
        return
    about, unit, interval = _FORESTS[kind]
    axes = (figure := new_figure(32 + 25 * len(claims), subject.basis(claims))).add_subplot()
    rows = list(enumerate(claims))
    parts.zero_line(axes)
    parts.dots(axes, [(claim.published, row) for row, claim in rows], PRINTED, "printed")
    _ours(axes, claims, interval, below=0.16)
    for row, claim in rows:
        what = f"{metric_named(claim.metric).title}, " * (kind == "count")
        partly = claim.verdict == "supported" and claim.printed_size_inside is False
        verdict = "direction supported" if partly else claim.verdict
        # The names give way, so that the verdict is never cut.
        end = f" ({what}Table {claim.table}): {verdict}"
        pair = fitted(f"{claim.experiment} vs {claim.baseline}", WIDTH + 20 - 3.6 * len(end)) + end
        axes.text(
            0.005, row - 0.24, pair, fontsize=TEXT - 1, in_layout=False,
            transform=axes.get_yaxis_transform(), bbox={"color": PAGE, "pad": 0.3},
        )  # fmt: skip
    axes.set(xlabel=unit, yticks=[], ylim=(len(claims) - 0.5, -0.65))
    axes.spines["left"].set_visible(False)
    parts.legend(figure)
    note = "Each is an experiment against its baseline, with our verdict."
    title = f"{subject.title}: claims about {about}"
    yield Chart(slug(subject.name, "claims", about), title, note, figure)


def errors(subject: Subject, name: str) -> Iterator[Chart]:
    """Of the claim with this name."""
    (claim,) = (each for each in subject.claims if each.claim == name)
    if costs := errors_of(claim):
        figure = parts.error_bars(costs, (claim.baseline, claim.experiment), subject.basis([claim]))
        title = f"Kinds of error of {claim.experiment} and {claim.baseline}"
        note = "Each bar is what AP50 gains if that kind alone is mended, as the mean over seeds."
        note = f"{note} {subject.matching([claim.experiment])}".strip()
        yield Chart(slug(subject.name, "errors", name), title, note, figure)


def of_table(subject: Subject, table: Table) -> Iterator[Chart]:
    cells = [c for c in subject.cells if c.table == table.number and c.measured is not None]
    yield from _printed_and_ours(subject, table, [c for c in cells if not class_of(c.metric)])
    yield from _classes(subject, table, [c for c in cells if class_of(c.metric)])
    yield from _grid(subject, table)


def count_ranges(subject: Subject) -> Iterator[Chart]:
    for metric in (name for name, each in METRICS.items() if each.kind == "count"):
        cells = [c for c in subject.cells if c.metric == metric and c.measured and c.published]
        if not cells:
            continue
        axes = (figure := new_figure(34 + ROW * len(cells), subject.basis(cells))).add_subplot()
        ends = [
            ((c.readings_low or c.measured) / c.published,
             (c.readings_high or c.measured) / c.published, row)
            for row, c in enumerate(cells)
        ]  # fmt: skip
        parts.zero_line(axes, 1)
        parts.dots(axes, [(c.measured / c.published, r) for r, c in enumerate(cells)], DOT, "ours")
        parts.ranges(axes, ends, "over all readings")
        parts.name_rows(axes, [f"{cell.row}, T{cell.table}" for cell in cells])
        axes.xaxis.set_major_formatter("{x:g}")
        if parts.needs_log(min(low for low, *_ in ends), max(high for _, high, _ in ends)):
            axes.set_xscale("log")
            parts.log_ticks(axes.xaxis)
        axes.set_xlabel("Ours / printed")
        parts.legend(figure)
        title = f"{subject.title}: each count of {METRICS[metric].title}, over the readings"
        first = cells[0].table
        note = f"At 1, ours is the printed figure. T{first} is the paper's Table {first}."
        yield Chart(slug(subject.name, "readings", metric), title, note, figure)


def _ours(axes: Axes, judged: Sequence[Any], interval: str, below: float) -> None:
    """Cells or claims, one on each row."""
    rows: list[tuple[Any, Any]] = [(row + below, each) for row, each in enumerate(judged)]
    for look, label, is_other in ((DOT, "ours", False), (RING, _OTHER_TEST, True)):
        chosen = [(x.measured, r) for r, x in rows if (x.verdict == "not comparable") == is_other]
        parts.dots(axes, chosen, look, label)
    counted = kind_of(judged[0].metric) == "count"
    ends = [
        (x.readings_low, x.readings_high, r) if counted else (x.low, x.high, r) for r, x in rows
    ]
    parts.ranges(axes, ends, interval)


def _printed_and_ours(subject: Subject, table: Table, cells: Sequence[Any]) -> Iterator[Chart]:
    panels = {m: own for m in table.metrics if (own := [c for c in cells if c.metric == m])}
    if not panels:
        return
    figure = new_figure(6 + 30 * len(panels) + 14 * len(cells), subject.basis(cells))
    heights = [len(own) + 0.2 for own in panels.values()]
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for axes, (metric, own) in zip(grid.flat, panels.items(), strict=True):
        parts.dots(axes, [(c.published, r - 0.17) for r, c in enumerate(own)], PRINTED, "printed")
        _ours(axes, own, "range or interval", below=0.17)
        parts.name_rows(axes, [cell.row for cell in own])
        axes.set_xlabel(title_of(metric), labelpad=1)
        axes.update_datalim([(0, 0)])  # or a gap of rounding would fill the panel
        axes.margins(x=0.07)
    parts.legend(figure)
    note = "A count's bar is its range over the readings, and an accuracy's its 95% interval."
    title = f"{subject.title}, Table {table.number}: printed against measured"
    yield Chart(slug(subject.name, "table", table.number), title, note, figure)


def _classes(subject: Subject, table: Table, cells: Sequence[Any]) -> Iterator[Chart]:
    if not cells:
        return
    axes = (figure := new_figure(175, subject.basis(cells))).add_subplot()
    axes.plot([0, 100], [0, 100], color=INK, linewidth=0.6)
    for number, row in enumerate(dict.fromkeys(cell.row for cell in cells)):
        points = [(cell.published, cell.measured) for cell in cells if cell.row == row]
        parts.dots(axes, points, parts.series(number), row)
    axes.set(xlabel="Printed AP", ylabel="Our AP")
    parts.legend(figure)
    title = f"{subject.title}, Table {table.number}: printed against measured, by class"
    note = "Each mark is a class. On the line, ours is the printed figure."
    yield Chart(slug(subject.name, "table", table.number, "classes"), title, note, figure)


def _grid(subject: Subject, table: Table) -> Iterator[Chart]:
    """Where a table's rows try every pair of two numbers, such as a kernel and its dilation."""
    models = subject.results.study.paper_size.experiments
    cells = [
        c for c in subject.cells if (c.table, c.metric) == (table.number, "map") and c.experiment
    ]
    specs = [models[cell.experiment] for cell in cells if cell.experiment in models]
    found = (key for spec in specs for key in differing_keys(spec, specs[0]) if key != "name")
    if len(keys := list(dict.fromkeys(found))) != 2 or len(specs) != len(cells):
        return
    settings = [flattened(spec.model_dump(mode="json")) for spec in specs]
    keys.sort(key=lambda key: -len({str(each.get(key)) for each in settings}))
    places = [tuple(each.get(key) for key in keys) for each in settings]
    if not all(isinstance(value, int | float) for place in places for value in place):
        return
    at: dict[Any, Any] = dict(zip(places, cells, strict=True))
    across, lines = (sorted({place[axis] for place in at}) for axis in (0, 1))
    if len(at) != len(across) * len(lines):
        return

    x_name, line_name = (key.rpartition(".")[2].replace("_", " ") for key in keys)
    figure = new_figure(135, subject.basis(cells))
    printed, ours = figure.subplots(1, 2)
    for number, level in enumerate(lines):
        row, look = [at[x, level] for x in across], parts.series(number)
        look["linestyle"] = "-" if number % 2 == 0 else "--"
        places_x = [x + 0.12 * (number - (len(lines) - 1) / 2) for x in range(len(across))]
        printed.plot(places_x, [c.published for c in row], label=f"{line_name} {level}", **look)
        ours.plot(places_x, [c.measured for c in row], **look)
        for x, cell in zip(places_x, row, strict=True):
            seeds = subject.seeds(cell.experiment, cell.basis)
            ours.plot([x] * len(seeds), seeds, "_", color=look["color"])
    measured = any(cell.measured is not None for cell in cells)
    for axes, name in ((printed, "Printed mAP"), (ours, "Our mAP" if measured else "Not run")):
        axes.set_xticks(range(len(across)), [f"{x:g}" for x in across])
        axes.set(title=name, xlabel=x_name.capitalize(), xlim=(-0.3, len(across) - 0.7))
    ours.tick_params(labelleft=measured)
    parts.legend(figure)
    title = f"{subject.title}, Table {table.number}: mAP by {x_name} and {line_name}"
    note = "The panels have scales of their own. Each short bar is one seed."
    yield Chart(slug(subject.name, "table", table.number, "grid"), title, note, figure)
