"""Where a data set's files come from: the user's folder, a download, or the demo's generator."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data.archives import listing_digest
from bench.files import PROJECT, WORKFLOW, value_digest
from bench.spec.base import require_known
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import DOWNLOADS, DatasetFiles
from bench.spec.request import Request
from bench.spec.sources import Download
from bench.spec.study import Study
from bench.spec.yaml_files import read_yaml
from bench.store.code import preparing_digest
from bench.store.records import Ids


@dataclass(frozen=True)
class Origin:
    folder: Path  # holds voc/, dota/ and so on
    downloads: Sequence[Download] = ()  # if any, then nothing else in the folder is read
    generated: bool = False
    preferred: Ids | None = None  # a subset takes these first, so that it repeats a study

    def digest(self, dataset: DatasetSpec) -> str:
        """Changes when the files, or the code that prepares them, do. It reads none of them."""
        files = [download.archive.digest for download in self.downloads]
        if not self.downloads and not self.generated:
            files = [listing_digest(self.folder / name) for name in dataset.folders]
        preferred = self.preferred and [self.preferred.train, self.preferred.val]
        return value_digest([files, preferred, preparing_digest(dataset, generated=self.generated)])


def origin_of(request: Request, dataset: str) -> Origin:
    if request.study.scale.generated:
        return Origin(request.study.layout.generated, generated=True)
    preferred = _preferred_ids(request.study, dataset)
    return Origin(request.data or DOWNLOADS, request.downloads(dataset), preferred=preferred)


def original_labels(files: DatasetFiles) -> Path:
    """The folder with copies of the scored split's label files, which the witness reads."""
    return files.folder / "val-labels"


def _preferred_ids(study: Study, dataset: str) -> Ids | None:
    """Those of its resplit, of a study published in this folder, or else of the project's own."""
    spec, path = study.dataset(dataset), study.published.layout.dataset(dataset).ids
    if spec.resplit:
        known = {file.stem: file for file in (WORKFLOW / "splits").glob("*.yaml")}
        require_known("resplit", [spec.resplit], known, dataset)
        return Ids(**read_yaml(known[spec.resplit]), passed_over=[])
    is_subset = spec.train.max_images or spec.val.max_images
    return (Ids.find(path) or Ids.find(PROJECT / path)) if is_subset else None
