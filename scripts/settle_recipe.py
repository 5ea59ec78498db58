"""python -m scripts.settle_recipe [RATE...]: a study's recipes, without a scored image."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import Papers, Scale, study_for
from bench.errors import DetreproError
from bench.files import value_digest
from bench.search.grid import grid_text
from bench.search.recipes import Outcome, Trial, as_it_stands, rate_search, run
from bench.search.trials import Trials
from bench.spec.request import listed
from bench.store.code import DETECTING, TRAINING, code_digest

Known = Mapping[Trial, Outcome]


def main(
    rates: Annotated[list[float] | None, typer.Argument(help="To start from.")] = None,
    scale: Scale = "sample",
    papers: Papers = "",
    only: Annotated[str, typer.Option(help="Rows or data sets, separated by commas.")] = "voc",
    doubled: Annotated[bool, typer.Option("--doubled", help="Try twice the epochs.")] = False,
    trials: Annotated[Path | None, typer.Option(help="A table of trials to go on with.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Each takes one core.")] = os.cpu_count() or 1,
) -> None:
    """Search each row's learning rate on held-out training images, after `detrepro prepare`."""
    study = study_for(scale, papers, *listed(only))
    names = [name for name in study.select_runs(listed(only)) if name in study.experiments]
    rows = [as_it_stands(study, name) for name in names]
    models = [study.experiment(name).model for name in names]
    code = value_digest(sorted({code_digest(s, m) for m in models for s in (TRAINING, DETECTING)}))
    table = Trials(trials or study.layout.table(f"trials-{code[:8]}"), Trial, Outcome)

    def wanted(known: Known) -> list[Trial]:
        if doubled:
            return [*rows, *map(_twice, rows)]
        return [trial for row in rows for trial in rate_search(row, rates or (), known)[0]]

    known = table.complete(wanted, partial(run, study), jobs)
    print("\n".join(_schedules(rows, known) if doubled else _rates(rows, wanted(known), known)))


def _twice(trial: Trial) -> Trial:
    return trial._replace(epochs=2 * trial.epochs)


def _schedules(rows: Sequence[Trial], known: Known) -> Iterator[str]:
    yield "| Experiment | Epochs | Held-out AP50 | With twice as many |\n|---|---|---|---|"
    for row in rows:
        once, twice = known[row].ap50, known[_twice(row)].ap50
        yield f"| `{row.experiment}` | {row.epochs} | {once:.1f} | {twice:.1f} |"


def _rates(rows: Sequence[Trial], tried: Sequence[Trial], known: Known) -> Iterator[str]:
    yield "| Experiment | Held-out AP50 by rate |\n|---|---|"
    for row in rows:
        scores = {
            each.rate: known[each].ap50 for each in tried if each.experiment == row.experiment
        }
        yield f"| `{row.experiment}` | {grid_text(scores)} |"


if __name__ == "__main__":
    try:
        typer.run(main)
    except DetreproError as error:
        sys.exit(f"error: {error}")
