"""Prepared data sets."""

from bench.errors import DetreproError
from bench.spec.sources import load_sources
from bench.spec.study import Study
from bench.store.records import DataSummary


def find_data(study: Study, dataset: str) -> DataSummary | None:
    """The data set's summary, if it is prepared as the study says."""
    summary = DataSummary.find(study.layout.dataset(dataset).summary)
    return summary if summary and summary.settings == study.dataset(dataset) else None


def prepared_data(study: Study, dataset: str) -> DataSummary:
    if summary := find_data(study, dataset):
        return summary
    path = study.layout.dataset(dataset).summary
    cause = "was prepared with other settings" if path.exists() else "is missing"
    raise DetreproError(f"{path}: {cause}; run `detrepro prepare {dataset}` at this scale first")


def other_labels(dataset: str, summary: DataSummary) -> str:
    """How its labels differ from the benchmark's; empty if they do not, or if it is a user's."""
    official = {} if summary.downloaded else load_sources().labels.get(dataset, {})
    for split, wanted in official.items():
        name = "training" if split == "train" else "scored"
        if (found := getattr(summary, split).labels) is None:
            return "on labels that an earlier release prepared, and did not check"
        if found.objects != wanted.objects:
            counted = f"{found.objects:,} {name} objects"
            return f"on {counted}, where the official labels have {wanted.objects:,}"
        if not found.match(wanted):
            return f"on {name} labels whose boxes, classes or flags are not the official ones"
    return ""
