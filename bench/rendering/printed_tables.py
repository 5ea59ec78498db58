"""A paper's tables in their printed layout, with a measured line under each row that we run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.rendering import anchors
from bench.rendering.sheets import Entry, Line, Sheet, entries
from bench.rendering.words import PROTOCOL_TITLES, distinct, joined, slug, span
from bench.spec.experiment import Recipe
from bench.spec.metrics import METRICS, class_of, kind_of, metric_named, title_of
from bench.spec.paper import Setting, Table
from bench.store.results import Results
from bench.verdicts import evidence
from bench.verdicts.cells import Cell
from bench.verdicts.review import Review

_QUOTED = "A row without a line of ours is only quoted."


def printed_sheet(results: Results, review: Review, table: Table) -> Sheet:
    name = slug(review.name, "table", table.number)
    title = f"{review.paper.short_title}, Table {table.number}: {table.subject}"
    if any(row.setting for row in table.rows):
        return _set_up_sheet(results, table, name, title)
    cells = {(c.row, c.metric): c for c in review.cells + review.blanks if c.table == table.number}
    labelled = not table.columns[0].metric
    lines = []
    for row in table.rows:
        printed, ours = entries(*[row.name] * (not labelled), *row.cells), []
        measured = [
            _entry(cells[row.name, c.metric]) if c.metric else Entry("") for c in table.columns
        ]
        if row.experiment:
            ours = [Entry(f"ours: {row.experiment}", link=row.experiment), *measured[labelled:]]
        else:  # its figures carry their verdict themselves
            printed[not labelled :] = map(_quoted, row.cells, measured, strict=True)
        is_empty = all(
            entry.verdict in ("", "quoted", "not run") and not entry.text for entry in measured
        )
        lines.append(Line(printed, row.name, ours, folded=is_empty and bool(table.metrics)))
    return Sheet(
        name,
        title,
        [""] * (not labelled) + [column.heading for column in table.columns],
        "l" * (not labelled) + "".join("n" if column.metric else "l" for column in table.columns),
        lines,
        [
            table.note,
            *[_QUOTED] * any(not row.experiment for row in table.rows),
            *_bases(results, list(cells.values())),
        ],
    )


def alike(review: Review, table: Table) -> list[list[Cell]]:
    """Its figures. A row's classes stand together where they share a verdict and its reason."""
    groups = defaultdict(list)
    for cell in (cell for cell in review.cells if cell.table == table.number):
        shared = cell.metric.partition(":")[0] if cell.experiment else ""
        groups[cell.row, shared, cell.verdict, cell.reason].append(cell)
    return list(groups.values())


def named(cells: Sequence[Cell]) -> str:
    classes = [cell for cell in cells if class_of(cell.metric)]
    many = [f"AP of {len(classes)} classes"] * (len(classes) > 3)
    return joined(many + [title_of(c.metric) for c in cells if not (many and c in classes)])


def _entry(cell: Cell) -> Entry:
    metric = metric_named(cell.metric)
    entry = Entry("")
    if cell.verdict:
        title = metric.title.replace("<class>", "a class")
        entry = Entry("", verdict=cell.verdict, metric=title, evidence=anchors.verdict(cell))
    if cell.measured is None:
        return entry
    ends = span(cell.interval or cell.readings, sign=False)
    return replace(entry, text=metric.text(cell.measured), note=ends, link=cell.experiment or "")


def _quoted(text: str, judged: Entry) -> Entry:
    return replace(judged, text=text)


def _bases(results: Results, cells: Sequence[Cell]) -> Iterator[str]:
    """The protocol, convention and device behind the measured figures."""
    measured = [cell for cell in cells if cell.basis]
    accuracies = [cell for cell in measured if kind_of(cell.metric) == "accuracy"]
    if accuracies:
        protocols = distinct(PROTOCOL_TITLES[cell.basis] for cell in accuracies)
        spread = ", above the 95% interval for one more seed" * any(c.interval for c in accuracies)
        names = dict.fromkeys(cell.experiment for cell in accuracies if cell.experiment)
        kinds = (scores.boxes for name in names for scores in results[name].scores)
        boxes = joined(dict.fromkeys(kind.replace("upright", "horizontal") for kind in kinds))
        yield f"Our accuracy is {protocols}, of {boxes} boxes, as the mean over seeds{spread}."
        if causes := " ".join(dict.fromkeys(evidence.why_incomparable(results, n) for n in names)):
            yield f"{causes.strip()} That is not the paper's test."
            for run in [run for name in names for run in results[name].runs if run.training][:1]:
                if run.training and run.scores:
                    images, steps = run.scores.data.train.images, run.training.total_steps
                    yield f"{run.name} trained on {images:,} images, for {steps:,} steps."
    for name, metric in METRICS.items():
        bases = dict.fromkeys(cell.basis for cell in measured if cell.metric == name)
        if bases and metric.lead:
            yield f"{metric.lead} {_merged(list(bases))}."
    if any(span(cell.readings) for cell in cells):
        yield "Under a count stands its range over the alternative readings."


def _merged(bases: list[str]) -> str:
    """Conventions that differ only in each row's input size are said once."""
    sizeless = {re.sub(r"\d+ x \d+", "each row's input size", basis) for basis in bases}
    return sizeless.pop() if len(sizeless) == 1 < len(bases) else distinct(bases)


def _set_up_sheet(results: Results, table: Table, name: str, title: str) -> Sheet:
    headings: list[str] = []
    for column in table.columns:
        headings += [column.heading, *[f"Ours: {column.experiment}"] * bool(column.experiment)]
    lines = []
    for row in table.rows:
        texts = []
        for column, text in zip(table.columns, row.cells, strict=True):
            texts.append(text)
            if column.experiment:
                texts.append(_setting(results, column.experiment, row.setting))
        lines.append(Line(entries(*texts), row.name))
    return Sheet(name, title, headings, "l" + "p" * (len(headings) - 1), lines, [table.note])


def _setting(results: Results, name: str, setting: Setting | None) -> str:
    trained = [run.training for run in results[name].runs if run.training]
    if not (trained and setting):
        return "not run" if setting else ""
    if used := _recipe_texts(trained[0].settings.recipe).get(setting):
        return used
    machines = [sitting.machine for training in trained for sitting in training.sittings]
    return distinct((m.versions | vars(m))[setting] or "none" for m in machines)


def _recipe_texts(recipe: Recipe) -> dict[str, str]:
    schedule = [f"{recipe.warmup_steps:,} warm-up steps"]
    schedule += [f"drop at {step:,}" for step in recipe.drops]
    schedule += [] if recipe.cosine_from is None else ["cosine decay"]
    changes = ("horizontal_flip", "vertical_flip", "colour_jitter", "rotation", "crop")
    used = [name.replace("_", " ") for name in changes if getattr(recipe.augmentation, name)]
    return {
        "length": f"{recipe.steps:,} steps" if recipe.steps else f"{recipe.epochs} epochs",
        "batch": str(recipe.batch),
        "learning_rate": f"{recipe.learning_rate:g}",
        "momentum": f"{recipe.momentum:g}",
        "weight_decay": f"{recipe.weight_decay:g}",
        "optimiser": {"sgd": "SGD", "adam": "Adam", "adamw": "AdamW"}[recipe.optimiser],
        "schedule": ", ".join(schedule),
        "augmentation": ", ".join(used) or "none",
    }
