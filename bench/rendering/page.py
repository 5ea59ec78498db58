"""Writing the report."""

from collections.abc import Collection, Iterable

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.files import PROJECT, replacing
from bench.rendering import cells
from bench.rendering.results import gather, runs_table
from bench.spec.records import Record
from bench.spec.study import Study

PROTOCOL_TITLES = {
    "11-point": "11-point AP at IoU 0.5",
    "all-point": "all-point AP at IoU 0.5",
    "coco": "COCO AP, IoU 0.5 to 0.95",
    "scenes-11-point": "11-point AP of oriented boxes on merged scenes",
    "scenes-all-point": "all-point AP of oriented boxes on merged scenes",
    "tiles-11-point": "11-point AP of oriented boxes on tiles",
    "tiles-all-point": "all-point AP of oriented boxes on tiles",
}


def write_report(study: Study, paper_size: Study, without: Collection[str] = ()) -> None:
    """Write runs.csv and one HTML file that loads nothing from outside."""
    results = gather(study, paper_size, without)
    with replacing(study.layout.runs_table) as partial:
        runs_table(results).to_csv(partial, index=False)

    environment = Environment(
        loader=FileSystemLoader(PROJECT / "report" / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "thousands": "{:,}".format,
        "rate": cells.rate_text,
        "devices": _device_names,
    }
    page = environment.get_template("report.html.jinja").render(
        study=study,
        results=results,
        runs=[run for measured in results.experiments.values() for run in measured.runs],
        cells=cells,
        protocol_titles=PROTOCOL_TITLES,
    )
    with replacing(study.layout.report) as partial:
        partial.write_text(page, encoding="utf-8")


def _device_names(machines: Iterable[Record]) -> str:
    names = {
        machine["gpu"]
        or f"CPU ({machine['cpu']}, {machine['threads']} thread"
        + ("s)" if machine["threads"] > 1 else ")")
        for machine in machines
    }
    return "; ".join(sorted(names))
