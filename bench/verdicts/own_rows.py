"""Experiments that no table prints, such as controls and a user's own, against their parents."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.store.results import Results
from bench.verdicts import evidence
from bench.verdicts.intervals import Difference


class OwnRow(NamedTuple):
    name: str
    parent: str
    protocol: str
    accuracy: Difference | None
    params: float | None  # the change in percent
    macs: float | None
    untested: list[str]  # its changes that this scale replaces with its own values
    flaws: list[str]  # of the comparison of their accuracies


def compare_with_parents(results: Results, paper: str) -> Iterator[OwnRow]:
    study = results.study
    printed = {row.experiment for table in study.papers[paper].tables for row in table.rows}
    entries = study.papers[paper].experiments
    parents = {n: e.parent for n, e in entries.items() if e.parent and n not in printed}
    for name, parent in parents.items():
        same_data = results[name].data == results[parent].data
        protocols = evidence.usable_protocols(results, paper, name, parent) if same_data else []
        accuracy = None
        if protocols:
            accuracy = evidence.map_difference(
                results, name, parent, protocols[0], [*parents.items()]
            )
        own, base = results[name].counts, results[parent].counts
        yield OwnRow(
            name,
            parent,
            protocols[0] if protocols else "",
            accuracy,
            params=100 * (own.params / base.params - 1) if own and base else None,
            macs=100 * (own.macs / base.macs - 1) if own and base else None,
            untested=study.changes_lost_to_scale(name),
            flaws=evidence.flaws(results, name, parent) if accuracy else [],
        )
