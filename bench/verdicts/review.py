"""Everything that is concluded about one paper."""

from dataclasses import dataclass

from bench.spec.paper import Paper
from bench.store.results import Results
from bench.verdicts.audit import Finding, audit
from bench.verdicts.cells import Cell, judge_cells
from bench.verdicts.claims import Ruling, judge_claims
from bench.verdicts.own_rows import OwnRow, compare_with_parents


@dataclass(frozen=True)
class Review:
    name: str
    paper: Paper
    cells: list[Cell]  # the printed figures
    blanks: list[Cell]  # the other places of its tables
    claims: list[Ruling]
    own_rows: list[OwnRow]
    audit: list[Finding]


def review(results: Results, name: str) -> Review:
    paper, places = results.study.papers[name], list(judge_cells(results, name))
    cells, blanks = [c for c in places if not c.is_blank], [c for c in places if c.is_blank]
    claims = list(judge_claims(results, name, cells))
    datasets = {results[member].data for member in paper.members}
    class_counts = {results.study.paper_size.dataset(each).class_count for each in datasets}
    own_rows = list(compare_with_parents(results, name))
    return Review(name, paper, cells, blanks, claims, own_rows, audit(paper, class_counts))
