"""Writing the report."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jinja2 import Environment

from bench.errors import DetreproError
from bench.files import PROJECT, read_text, write_text
from bench.rendering import (
    axes,
    charts,
    findings,
    printed_tables,
    provenance,
    tables,
    templates,
    words,
)
from bench.rendering.exports import exports
from bench.spec.layout import STUDY_SCALE, Layout
from bench.spec.study import Study
from bench.store.examples import find_examples
from bench.store.records import DataSummary, Examples
from bench.store.results import Measured, Results, gather
from bench.verdicts import evidence
from bench.verdicts.review import Review, review
from bench.verdicts.rules import CELL_VERDICTS, CLAIM_VERDICTS


class Part(NamedTuple):
    """A paper's experiments on one data set."""

    dataset: str
    data: DataSummary | None
    members: list[Measured]
    pair: list[Measured]  # the baseline and the full model, as far as they are scored
    charted: list[Measured]  # the counted ones, but for competitors, which would dwarf them


def write_report(study: Study) -> None:
    """Write the CSV files, and one HTML file that loads nothing from outside."""
    results = gather(study)
    reviews = [review(results, name) for name in study.papers]
    files = exports(results, reviews)
    for name, text in files.items():
        write_text(study.layout.table(name), text)

    page = _environment().get_template("report.html.jinja")
    write_text(
        study.layout.report,
        page.render(
            study=study,
            results=results,
            reviews=reviews,
            files=files,
            reference_report=_reference_report() if study.scale.generated else None,
            tallies=_tallies(reviews),
            other_tests=_other_tests(results),
            parts={each.name: list(_parts(results, each)) for each in reviews},
            examples={each.name: _examples(results, each.name) for each in reviews},
        ),
    )


def _reference_report() -> str | None:
    """The link to it. Outside a checkout, the package's copy is laid beside the page."""
    layout = Layout(STUDY_SCALE, published=True)
    if not layout.runs.exists() and (PROJECT / layout.report).exists():
        write_text(layout.report, read_text(PROJECT / layout.report))
    return layout.report.name if layout.report.exists() else None


def _environment() -> Environment:
    environment = templates.environment()
    for module in (axes, charts, findings, printed_tables, provenance, tables, words):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return environment


def _tallies(reviews: Sequence[Review]) -> dict[str, dict[str, int]]:
    of_cells = Counter(cell.verdict for each in reviews for cell in each.cells)
    of_claims = Counter(ruling.verdict for each in reviews for ruling in each.claims)
    return {
        "printed figures": {verdict: of_cells[verdict] for verdict in CELL_VERDICTS},
        "claims": {verdict: of_claims[verdict] for verdict in CLAIM_VERDICTS},
    }


def _other_tests(results: Results) -> list[str]:
    """Each way in which the accuracies on this page are not the papers' test."""
    scored = [name for name, measured in results.experiments.items() if measured.scores]
    # A smaller scale says so even before its first run.
    named = scored or [name for name in results.experiments if not results.datasets]
    return list(dict.fromkeys(filter(None, map(results.other_test, named))))


def _parts(results: Results, review: Review) -> Iterator[Part]:
    paper = review.paper
    pairs = [*filter(None, [paper.headline]), *paper.claims.values()]
    candidates = [(pair.baseline, pair.experiment) for pair in pairs]
    candidates += [(row.parent, row.name) for row in review.own_rows]
    names = [name for name in results.experiments if name in paper.members]
    for dataset in dict.fromkeys(results[name].data for name in names):
        members = [results[name] for name in names if results[name].data == dataset]
        scored = [m.name for m in members if m.scores and not evidence.other_boxes(results, m.name)]
        pair = next((both for both in candidates if set(both) <= set(scored)), scored[:2])
        charted = [m for m in members if m.counts and not results.study.entries[m.name].on_request]
        data = results.datasets.get(dataset)
        yield Part(dataset, data, members, [results[name] for name in pair], charted)


def _examples(results: Results, paper: str) -> Examples | None:
    try:
        return find_examples(results, paper)
    except DetreproError as error:
        results.unreadable.append(str(error))
        return None
