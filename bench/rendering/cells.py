"""Our figure for a printed cell."""

from statistics import fmean
from typing import NamedTuple

from bench.rendering.results import Measured
from bench.spec.experiment import Recipe
from bench.spec.paper import Paper, Setting

OTHER_TEST, OTHER_DEVICE = "†", "‡"


class Figure(NamedTuple):
    text: str
    caveat: str = ""  # the mark of why it cannot be compared with the printed one
    missing: bool = False


NOT_RUN = Figure("not run", missing=True)


def measured_figure(metric: str, measured: Measured, paper: Paper) -> Figure:
    counts, latency = measured.counts, measured.latency
    match metric:
        case "params":
            return Figure(f"{counts['params'] / 1e6:.2f}") if counts else NOT_RUN
        case "flops":
            return Figure(f"{counts['flops_as_printed'] / 1e9:.2f}") if counts else NOT_RUN
        case "fps":
            return (
                Figure(rate_text(latency["with_nms"]["fps"]), OTHER_DEVICE) if latency else NOT_RUN
            )
    if not measured.runs:
        return NOT_RUN
    protocol = paper.protocols[measured.experiment.data]
    scores = [run.protocols[protocol] for run in measured.runs]
    _, _, name = metric.partition(":")
    values = [score["per_class"].get(name) if name else score[metric] for score in scores]
    if None in values:
        return Figure("no objects", missing=True)
    return Figure(f"{fmean(values):.1f}", "" if measured.papers_test else OTHER_TEST)


def setting_figure(setting: Setting, measured: Measured) -> Figure:
    """What our runs used, for a row of a set-up table."""
    if not measured.runs:
        return NOT_RUN
    if used := _recipe_texts(measured.experiment.recipe).get(setting):
        return Figure(used)
    found = {run.training["machine"][setting] or "none" for run in measured.runs}
    return Figure(", ".join(sorted(found)))


def rate_text(fps: float) -> str:
    return f"{fps:.2f}" if fps < 10 else f"{fps:.0f}"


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
