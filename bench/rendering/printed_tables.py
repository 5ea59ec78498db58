"""A paper's tables in their printed layout, with a measured line under each row that we run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench.rendering.sheets import Entry, Line, Sheet, line
from bench.rendering.words import PROTOCOL_TITLES, distinct, joined, span
from bench.spec.experiment import Recipe
from bench.spec.metrics import METRICS, class_of, kind_of, metric_named, title_of
from bench.spec.paper import Setting, Table
from bench.store.results import Results
from bench.verdicts import evidence
from bench.verdicts.cells import Cell
from bench.verdicts.review import Review


def printed_sheet(results: Results, review: Review, table: Table) -> Sheet:
    name, title = f"{review.name}-table-{table.number}", f"Table {table.number}. {table.subject}"
    if any(row.setting for row in table.rows):
        return _set_up_sheet(results, table, name, title)
    cells = {(c.row, c.metric): c for c in review.cells + review.blanks if c.table == table.number}
    labelled = not table.columns[0].metric
    lines = []
    for row in table.rows:
        lines.append(line(*[row.name] * (not labelled), *row.cells))
        if row.experiment:
            ours = [_entry(cells[row.name, c.metric]) if c.metric else "" for c in table.columns]
            label = Entry(f"ours: {row.experiment}", link=row.experiment)
            lines.append(line(label, *ours[labelled:], ours=True))
    return Sheet(
        name,
        title,
        [""] * (not labelled) + [column.heading for column in table.columns],
        "l" * (not labelled) + "".join("n" if column.metric else "l" for column in table.columns),
        lines,
        [table.note, *_bases(results, list(cells.values()))],
    )


def reasons(review: Review, table: Table) -> list[tuple[str, str, str]]:
    """Each verdict, the cells that share it, and their reason."""
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cell in review.cells:
        if cell.table == table.number and cell.experiment:
            metric = "each class" if class_of(cell.metric) else title_of(cell.metric)
            groups[cell.verdict, cell.reason][cell.row].append(metric)
    classes = sum(bool(class_of(metric)) for metric in table.metrics)

    def named(metrics: list[str]) -> str:
        some = metrics.count("each class")
        others = [metric for metric in metrics if metric != "each class"]
        return joined([f"{some} of {classes} classes"] * bool(some) + others)

    return [
        (verdict, "; ".join(f"{row}: {named(metrics)}" for row, metrics in rows.items()), reason)
        for (verdict, reason), rows in groups.items()
    ]


def _entry(cell: Cell) -> Entry:
    if cell.measured is None:
        return Entry("", verdict=cell.verdict)
    ends = span(cell.interval or cell.readings, sign=False)
    return Entry(
        metric_named(cell.metric).text(cell.measured), ends, cell.verdict, cell.experiment or ""
    )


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
        entries = []
        for column, text in zip(table.columns, row.cells, strict=True):
            entries.append(Entry(text))
            if column.experiment:
                entries.append(Entry(_setting(results, column.experiment, row.setting)))
        lines.append(Line(entries))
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
