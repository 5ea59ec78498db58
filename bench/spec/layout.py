"""Where results lie. The rules, the commands and the report all ask here."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DatasetFiles:
    folder: Path

    @property
    def summary(self) -> Path:
        """Counts and digests. Written last, so it marks the data set as complete."""
        return self.folder / "summary.json"

    @property
    def train(self) -> Path:
        return self.folder / "train.npz"

    @property
    def val(self) -> Path:
        """What the detector is run on: tiles, if the data set is tiled."""
        return self.folder / "val.npz"

    @property
    def val_scenes(self) -> Path:
        return self.folder / "val-scenes.npz"


@dataclass(frozen=True)
class RunFiles:
    folder: Path

    @property
    def weights(self) -> Path:
        return self.folder / "weights.safetensors"

    @property
    def curve(self) -> Path:
        return self.folder / "curve.csv"

    @property
    def training(self) -> Path:
        """Settings and provenance. Written after the weights, so it marks them as finished."""
        return self.folder / "training.json"

    @property
    def trained(self) -> Path:
        """What Snakemake tracks, since it deletes a job's outputs before running it again."""
        return self.folder / ".trained"

    @property
    def detections(self) -> Path:
        return self.folder / "detections.npz"

    @property
    def detecting(self) -> Path:
        """Which weights and settings gave the detections."""
        return self.folder / "detections.json"

    @property
    def scores(self) -> Path:
        return self.folder / "scores.json"


@dataclass(frozen=True)
class Layout:
    scale: str

    @property
    def folder(self) -> Path:
        return Path("results", self.scale)

    @property
    def generated(self) -> Path:
        """The demo's stand-in for a data= folder."""
        return self.folder / "generated"

    @property
    def runs_table(self) -> Path:
        return self.folder / "runs.csv"

    @property
    def report(self) -> Path:
        return Path("report", f"{self.scale}.html")

    def dataset(self, name: str) -> DatasetFiles:
        return DatasetFiles(self.folder / "data" / name)

    def counts(self, experiment: str) -> Path:
        return self.folder / "counts" / f"{experiment}.json"

    def latency(self, experiment: str) -> Path:
        return self.folder / "latency" / f"{experiment}.json"

    def run(self, experiment: str, seed: int | str) -> RunFiles:
        return RunFiles(self.folder / "runs" / experiment / f"seed-{seed}")

    def scored_seeds(self, experiment: str) -> list[int]:
        pattern = self.run(experiment, "[0-9]*").scores
        found = Path().glob(str(pattern))
        return sorted(int(path.parent.name.removeprefix("seed-")) for path in found)
