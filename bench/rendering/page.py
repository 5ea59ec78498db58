"""Writing the report."""

from bench.errors import DetreproError
from bench.files import PROJECT, read_text
from bench.rendering import (
    anchors,
    figures,
    findings,
    grounds,
    overview,
    printed_tables,
    provenance,
    questions,
    tables,
    templates,
)
from bench.rendering.charts import results as result_charts
from bench.rendering.charts import verdicts as verdict_charts
from bench.rendering.exports import exports
from bench.rendering.frames import Frames
from bench.rendering.outputs import Outputs
from bench.rendering.stamp import REFERENCE, sources_digest
from bench.rendering.subject import Subject
from bench.spec.metrics import metric_named
from bench.spec.study import Study
from bench.store.examples import find_examples
from bench.store.records import Examples
from bench.store.results import Results, gather
from bench.verdicts.review import review

_MODULES = (anchors, findings, grounds, overview, printed_tables, provenance, questions, tables)


def write_report(study: Study, *, draw: bool = True) -> None:
    """Write the CSV files, the figures, the tables, and one HTML file that loads nothing.

    Without `draw`, the page has no charts, which take most of the time.
    """
    sources = sources_digest(study)  # first, so that a record that arrives meanwhile is noticed
    results, layout = gather(study), study.layout
    reviews = [review(results, name) for name in study.papers]
    texts = exports(results, reviews)
    frames = Frames.parse(texts)
    outputs = Outputs(layout, overview.scale_note(results), draw=draw)
    for name, text in texts.items():
        outputs.add(layout.table(name), text)

    environment = templates.environment()
    environment.globals.update(
        {module.__name__.rpartition(".")[2]: module for module in _MODULES},
        result_charts=result_charts,
        verdict_charts=verdict_charts,
        metric_named=metric_named,
        study=study,
        results=results,
        outputs=outputs,
        examples={name: _examples(results, name) for name in study.papers},
    )
    with figures.style():
        page = environment.get_template("report.html.jinja").render(
            reviews=reviews,
            subjects=[Subject(results, each, frames) for each in reviews],
            files={name: texts[name] for name in ("claims", "cells", "runs")},
            reference_report=_reference_report(outputs) if study.scale.generated else None,
        )
    outputs.page(page)
    outputs.write(sources)


def _reference_report(outputs: Outputs) -> str | None:
    """The link to it. Outside a checkout, the package's copy is laid beside the page."""
    if not REFERENCE.runs.exists() and (PROJECT / REFERENCE.report).exists():
        outputs.add(REFERENCE.report, read_text(PROJECT / REFERENCE.report))
    is_there = REFERENCE.report in outputs.files or REFERENCE.report.exists()
    return REFERENCE.report.name if is_there else None


def _examples(results: Results, paper: str) -> Examples | None:
    try:
        return find_examples(results, paper)
    except DetreproError as error:
        results.unreadable.append(str(error))
        return None
