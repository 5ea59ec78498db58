"""What the user asked the workflow for, with `--config`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from bench.errors import DetreproError
from bench.spec.base import Spec, parse
from bench.spec.loading import load_study
from bench.spec.sources import Download, load_sources
from bench.spec.study import Study

MAX_SEEDS = 1000
Device = Literal["auto", "cpu", "cuda"]
Stale = Literal["stop", "retrain", "keep"]


class Hardware(Spec):
    """How a run uses the machine. It is recorded, and changing it does not make another run."""

    device: Device = "auto"
    gpus: PositiveInt = 1  # for one run; on a CPU, as many processes
    micro_batch: PositiveInt | None = None  # the most images in one forward pass
    compile: bool | None = None  # by default, where it is known to pay
    stop_early: bool = True  # if the loss diverges or does not fall


class Config(Hardware):
    scale: str = "demo"
    data: str | None = None
    seeds: Annotated[int, Field(ge=1, le=MAX_SEEDS)] | None = None
    only: str = ""
    papers: str = ""
    stale: Stale = "stop"  # what to do with runs that other code trained


@dataclass(frozen=True)
class Request:
    config: Config
    study: Study
    data: Path | None  # None where the data is generated or downloaded

    @property
    def seeds(self) -> range:
        return range(self.config.seeds or self.study.scale.seeds)

    @property
    def models(self) -> list[str]:
        """The experiments to count, which needs no data."""
        return self.study.select_models(listed(self.config.only))

    @cached_property
    def runnable(self) -> list[str]:
        """The experiments to run, each paper's baseline and full model first."""
        pairs = filter(None, (paper.headline for paper in self.study.papers.values()))
        first = {name for pair in pairs for name in (pair.baseline, pair.experiment)}
        names = self.study.select_runs(listed(self.config.only))
        with_data = [name for name in names if self.has_data(self.study.data_of(name))]
        return sorted(with_data, key=lambda name: name not in first)

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(map(self.study.data_of, self.runnable)))

    @property
    def headlines(self) -> dict[str, tuple[str, str]]:
        """By paper, the two experiments whose detections can be drawn side by side."""
        drawable = {
            name
            for name in self.runnable
            if name in self.study.experiments
            or not self.study.dataset(self.study.data_of(name)).tiling
        }
        return {
            name: (pair.baseline, pair.experiment)
            for name, paper in self.study.papers.items()
            if (pair := paper.headline) and len(drawable & {pair.baseline, pair.experiment}) == 2
        }

    def seeds_of(self, name: str) -> range:
        imported = self.study.imported.get(name)
        return range(len(imported.detections)) if imported else self.seeds

    def has_data(self, dataset: str) -> bool:
        if self.data:
            return self.data_folders(dataset)[0].is_dir()
        return self.study.scale.generated or bool(self.downloads(dataset))

    def data_folders(self, dataset: str) -> list[Path]:
        folders = self.study.dataset(dataset).folders
        return [self.data / name for name in folders] if self.data else []

    def downloads(self, dataset: str) -> list[Download]:
        if self.data or self.study.scale.generated:
            return []
        return load_sources().downloads(self.study.dataset(dataset))


def read_request(settings: Mapping[str, Any]) -> Request:
    # Snakemake guesses types, so that data=2007 arrives as a number and seeds=True as a flag.
    config = parse(Config, {key: str(value) for key, value in settings.items()}, "--config")
    study = load_study(config.scale, paper_files(config.papers), listed(config.only))
    study.select(listed(config.only))
    data = Path(config.data).expanduser().resolve() if config.data else None
    if data:
        _check_data_folder(study, data)
    return Request(config, study, data)


def read_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """["scale=sample"] -> {"scale": "sample"}."""
    for pair in pairs:
        if "=" not in pair:
            raise DetreproError(f"--config: expected key=value, found {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs)


def listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def paper_files(text: str) -> list[Path]:
    return [Path(item).expanduser() for item in listed(text)]


def _check_data_folder(study: Study, data: Path) -> None:
    if study.scale.generated:
        raise DetreproError(
            f"the {study.layout.scale} scale generates its data; for yours, use scale=sample"
        )
    folders = list(dict.fromkeys(dataset.folders[0] for dataset in study.datasets.values()))
    if not any((data / name).is_dir() for name in folders):
        wanted = ", ".join(f"{name}/" for name in folders)
        raise DetreproError(f"{data}: is not a folder that holds any of {wanted}")
