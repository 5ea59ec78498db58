"""Where the public data sets and backbone weights are downloaded from."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from bench.files import WORKFLOW
from bench.spec.base import Name, Spec, parse
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import DOWNLOADS
from bench.spec.yaml_files import read_yaml

Digest = Annotated[str, Field(pattern=r"^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32})$")]


class Archive(Spec):
    file: str
    parts: tuple[str, ...]  # those that need it
    gigabytes: PositiveFloat  # only for planning; the digest alone decides what is accepted
    digest: Digest
    mirrors: tuple[str, ...] = ()  # in place of its folder's
    labels: bool = False  # such archives are fetched and read before any image
    contents: Digest | None = None  # of DOTA's labels, which may then be packed in any way


class Source(Spec):
    """One folder of archives."""

    terms: str
    growth: PositiveFloat  # the disk that preparing takes, in multiples of the archives' size
    mirrors: tuple[str, ...]  # tried in order, with {file} standing for an archive's `file`
    archives: tuple[Archive, ...]


class Download(Spec):
    source: Source
    archive: Archive
    path: Path

    @property
    def urls(self) -> list[str]:
        names = {"file": self.archive.file, "name": self.path.name}
        return [mirror.format(**names) for mirror in self.archive.mirrors or self.source.mirrors]


class Labels(Spec):
    """What tells one split's labels from an altered copy."""

    objects: int
    crowd: int = 0
    digest: Digest | None = None  # of bench/data/official.py

    def match(self, official: "Labels") -> bool:
        same_counts = (self.objects, self.crowd) == (official.objects, official.crowd)
        return same_counts and official.digest in (None, self.digest)


class Sources(Spec):
    folders: dict[Name, Source]
    labels: dict[Name, dict[Literal["train", "val"], Labels]]  # by data set
    weights: dict[str, Digest]  # by timm's name

    def downloads(self, dataset: DatasetSpec) -> list[Download]:
        """The archives that hold the parts in use; none if it is not a public data set."""
        splits = (dataset.train, dataset.val)
        parts = {part for split in splits for part in split.parts_in_use(downloaded=True)}
        if not self.folders.keys() >= set(dataset.folders):
            return []
        return [
            Download(source=source, archive=each, path=DOWNLOADS / folder / Path(each.file).name)
            for folder in dataset.folders
            for source in [self.folders[folder]]
            for each in source.archives
            if parts.intersection(each.parts)
        ]


@cache
def load_sources() -> Sources:
    path = WORKFLOW / "sources.yaml"
    return parse(Sources, read_yaml(path), path)
