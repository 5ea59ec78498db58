"""The other ways to read a paper, as other experiments."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import product

from bench.errors import DetreproError
from bench.spec.base import parse
from bench.spec.experiment import Experiment
from bench.spec.metrics import kind_of
from bench.spec.models import derived
from bench.spec.paper import Alternative, OperationsConvention, Paper, Reading
from bench.spec.study import Study

Size = tuple[int, int]
MAX_COMBINATIONS = 50_000  # for one experiment; each takes about a millisecond to count


def open_readings(study: Study, paper: str, name: str) -> list[Reading]:
    """The readings whose alternatives could change what the paper prints as this one's counts.

    How it counts operations holds for all its rows. Another file's row brings that file's doubts.
    """
    stated = study.papers[paper]
    if name not in study.experiments or name not in _with_counts(stated):
        return []
    sources = [study.papers[each] for each in dict.fromkeys([paper, study.paper_of(name)])]
    return [
        reading
        for source in sources
        for reading in source.readings
        if reading.may_change_counts
        and (name in source.rests_on(reading) if changes_the_model(reading) else source is stated)
    ]


def options(reading: Reading) -> list[Alternative | None]:
    """Our own choice comes first, as None."""
    return [None, *reading.alternatives.values()]


def changes_the_model(reading: Reading) -> bool:
    return any(each.changes for each in reading.alternatives.values())


def combinations(study: Study, paper: str, name: str) -> Iterator[Experiment]:
    """Its paper-size form under every combination, with the last reading varying fastest."""
    readings = list(filter(changes_the_model, open_readings(study, paper, name)))
    if (total := math.prod(len(options(each)) for each in readings)) > MAX_COMBINATIONS:
        raise DetreproError(
            f"{name}: its readings have {total:,} combinations; the limit is {MAX_COMBINATIONS:,}"
        )
    return _varied(study, name, product(*map(options, readings)))


def single_changes(study: Study, paper: str, name: str) -> Iterator[Experiment]:
    readings = open_readings(study, paper, name)
    return _varied(study, name, ([a] for each in readings for a in each.alternatives.values()))


def check_alternatives(study: Study, paper: Paper, where: object) -> None:
    """A slip in one is found when its file is read, and not when it is first counted."""
    for reading in filter(changes_the_model, paper.readings):
        names = [name for name in paper.rests_on(reading) if name in study.experiments]
        for name, (key, alternative) in product(names, reading.alternatives.items()):
            next(_varied(study, name, [[alternative]], f"{where}: {key}, for {name}"))


def convention(paper: Paper, chosen: Sequence[Alternative | None]) -> OperationsConvention:
    operations = paper.operations
    for alternative in filter(None, chosen):
        operations = operations.model_copy(
            update=alternative.operations.model_dump(exclude_unset=True)
        )
    return operations


def counted_sizes(study: Study, paper: str, name: str) -> list[Size | None]:
    """The inputs at which some reading of the paper counts operations. None is the model's own."""
    readings = open_readings(study, paper, name)
    chosen = [None, *(each for reading in readings for each in reading.alternatives.values())]
    return list(dict.fromkeys(convention(study.papers[paper], [each]).input for each in chosen))


def _varied(
    study: Study,
    name: str,
    choices: Iterable[Sequence[Alternative | None]],
    where: str = "",
) -> Iterator[Experiment]:
    ours = study.paper_size.experiment(name)
    stated = ours.model_dump()
    for key, part in ours.model.own_parts.items():
        stated["model"][key]["folder"] = part.folder
    for chosen in choices:
        settings = reduce(derived, (each.changes for each in chosen if each), stated)
        yield parse(Experiment, settings, where or f"a combination of alternatives for {name}")


def _with_counts(paper: Paper) -> set[str | None]:
    """The experiments whose counts it prints or compares."""
    claims = [claim for claim in paper.claims.values() if kind_of(claim.metric) == "count"]
    tables = [table for table in paper.tables if "count" in map(kind_of, table.metrics)]
    rows = {row.experiment for table in tables for row in table.rows}
    return rows.union(*((claim.baseline, claim.experiment) for claim in claims))
