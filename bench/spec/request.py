"""What the user asked the workflow for, with `--config`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, PositiveInt

from bench.errors import DetreproError
from bench.spec.base import Spec, parse, unknown
from bench.spec.experiment import Experiment
from bench.spec.study import Study, load_study


class Config(Spec):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # Snakemake reads data=2007 as a number

    scale: str = "demo"
    data: str | None = None
    seeds: PositiveInt | None = None
    only: str = ""


@dataclass(frozen=True)
class Request:
    scale: str
    study: Study
    data: Path | None  # None where the scale generates its own
    seeds: range
    experiments: list[Experiment]

    @property
    def absent(self) -> list[str]:
        """The data sets that the given folder lacks."""
        names = self.study.datasets if self.data else []
        return [name for name in names if not self.data_folders(name)[0].is_dir()]

    @property
    def with_data(self) -> list[Experiment]:
        """The experiments that can be trained. The others are still counted and timed."""
        return [row for row in self.experiments if row.data not in self.absent]

    def data_folders(self, dataset: str) -> list[Path]:
        return (
            [self.data / name for name in self.study.dataset(dataset).folders] if self.data else []
        )


def read_request(settings: Mapping[str, Any]) -> Request:
    for key in settings:
        if key not in Config.model_fields:
            raise unknown("--config key", key, Config.model_fields)
    config = parse(Config, settings, "--config")
    study = load_study(config.scale)
    data = Path(config.data).expanduser().resolve() if config.data else None
    check_data_folder(study, data)
    names = [name.strip() for name in config.only.split(",") if name.strip()]
    seeds = range(config.seeds or study.scale.seeds)
    return Request(config.scale, study, data, seeds, study.select(names))


def check_data_folder(study: Study, data: Path | None) -> None:
    scale = study.layout.scale
    folders = [dataset.folders[0] for dataset in study.datasets.values()]
    wanted = f"a folder that holds any of {', '.join(f'{name}/' for name in folders)}"
    if study.scale.generated:
        if data is not None:
            raise DetreproError(
                f"the {scale} scale generates its data; for yours, use scale=sample"
            )
    elif data is None:
        raise DetreproError(f"the {scale} scale needs data: give {wanted} (see docs/data.md)")
    elif not any((data / name).is_dir() for name in folders):
        raise DetreproError(f"{data}: is not {wanted}")
