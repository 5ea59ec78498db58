"""The calibration's data: as the sample scale prepares it, but whole."""

from pathlib import Path

from bench.data.origin import Origin
from bench.data.prepare import prepare_dataset
from bench.spec.base import layered, parse
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import Layout
from bench.spec.loading import load_study
from bench.store.records import DataSummary

LAYOUT = Layout("calibration")


def prepare(name: str, folder: Path, workers: int) -> str:
    """Returns the digest of what was prepared."""
    sample, whole = load_study("sample").dataset(name), {"max_images": None}
    changes = {"train": whole, "val": whole, "resplit": None}
    spec = parse(DatasetSpec, layered(sample.model_dump(), changes), name)
    files, origin = LAYOUT.dataset(name), Origin(folder)
    summary = DataSummary.find(files.summary)
    if not summary or (summary.settings, summary.source_digest) != (spec, origin.digest(spec)):
        summary = prepare_dataset(spec, origin, files, workers)
    return "".join(digest[:4] for digest in summary.contents)
