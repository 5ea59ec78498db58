"""Where results lie. The rules, the commands and the report all ask here."""

import re
from dataclasses import dataclass
from pathlib import Path

DOWNLOADS = Path("downloads")  # shared by all scales, and laid out like a data= folder
LEASES = Path("results", ".gpu-leases")
STUDY_SCALE = "sample"  # of the project's own published study


@dataclass(frozen=True)
class DatasetFiles:
    folder: Path

    @property
    def lock(self) -> Path:
        return self.folder.with_name(f".{self.folder.name}.lock")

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
    def train_scenes(self) -> Path:
        """So that some can be held out, to choose settings on."""
        return self.folder / "train-scenes.npz"

    @property
    def val_scenes(self) -> Path:
        return self.folder / "val-scenes.npz"

    @property
    def features(self) -> Path:
        """What frozen backbones have computed. It can be deleted at any time."""
        return self.folder / "features"

    @property
    def ids(self) -> Path:
        """The images that were chosen, and the scored ones that were passed over."""
        return self.folder / "ids.json"


@dataclass(frozen=True)
class RunFiles:
    folder: Path

    @property
    def lock(self) -> Path:
        """Beside the folder, which may be moved while the lock is held."""
        return self.folder.with_name(f".{self.folder.name}.lock")

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def tensorboard(self) -> Path:
        return self.folder / "tensorboard"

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
    def kept(self) -> Path:
        """The user's choice to keep this run although the code has changed."""
        return self.folder / "kept.json"

    @property
    def status(self) -> Path:
        """Rewritten every few seconds while it trains."""
        return self.folder / "status.json"

    @property
    def failure(self) -> Path:
        return self.folder / "failure.txt"

    @property
    def detections(self) -> Path:
        return self.folder / "detections.npz"

    @property
    def detecting(self) -> Path:
        """Where the detections came from."""
        return self.folder / "detections.json"

    @property
    def scores(self) -> Path:
        return self.folder / "scores.json"


@dataclass(frozen=True)
class Layout:
    scale: str
    published: bool = False  # whether this is the committed copy of the scale's records

    @property
    def folder(self) -> Path:
        return self.reference if self.published else Path("results", self.scale)

    @property
    def reference(self) -> Path:
        """The accepted figures, which are committed."""
        return Path("results", "reference", self.scale)

    @property
    def generated(self) -> Path:
        """The demo's stand-in for a data= folder."""
        return self.folder / "generated"

    @property
    def lock(self) -> Path:
        """Held by the workflow that is running at this scale."""
        return self.folder / ".workflow.lock"

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    @property
    def report(self) -> Path:
        if not self.published:
            return Path("report", f"{self.scale}.html")
        name = "reference" if self.scale == STUDY_SCALE else f"reference-{self.scale}"
        return Path("report", f"{name}.html")

    @property
    def rendered(self) -> Path:
        """Holds the page's figures and tables. Those of a published study are not committed."""
        return self.report.with_suffix("") if self.published else self.folder

    @property
    def figures_folder(self) -> Path:
        return self.rendered / "figures"

    @property
    def tables_folder(self) -> Path:
        return self.rendered / "tables"

    @property
    def edited(self) -> Path:
        """Holds a user's versions of figures and tables, where a rendering took their place."""
        return self.rendered / "replaced" / "edited"

    @property
    def stamp(self) -> Path:
        """What the last rendering was made from, and the files that it wrote."""
        return self.rendered / ".rendered.json"

    def marker(self, *step: object) -> Path:
        """All that Snakemake tracks of a step, since it deletes outputs before a rerun."""
        return self.folder.joinpath(".done", *map(str, step))

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.csv"

    def dataset(self, name: str) -> DatasetFiles:
        return DatasetFiles(self.folder / "data" / name)

    def counts(self, experiment: str) -> Path:
        return self.folder / "counts" / f"{experiment}.json"

    def alternative_counts(self, paper: str, experiment: str) -> Path:
        return self.folder / "counts" / paper / f"{experiment}.json"

    def latency(self, experiment: str) -> Path:
        return self.folder / "latency" / f"{experiment}.json"

    def probe(self, experiment: str) -> Path:
        return self.folder / "probes" / f"{experiment}.json"

    def examples(self, paper: str) -> Path:
        return self.folder / "examples" / f"{paper}.json"

    def run(self, experiment: str, seed: int) -> RunFiles:
        return RunFiles(self.runs / experiment / f"seed-{seed}")

    def trial(self, digest: str) -> Path:
        """The checkpoint of a search's trial, for as long as it is unfinished."""
        return self.folder / "trials" / f"{digest}.safetensors"

    def replaced(self, experiment: str) -> Path:
        """Holds the runs that gave way to ones with other settings, data or code."""
        return self.folder / "replaced" / experiment

    def stored_experiments(self) -> list[str]:
        return sorted(folder.name for folder in self.runs.glob("*"))

    def stored_seeds(self, experiment: str) -> list[int]:
        names = (folder.name for folder in (self.runs / experiment).glob("seed-*"))
        return sorted(int(name[5:]) for name in names if re.fullmatch(r"seed-(0|[1-9]\d*)", name))


def weights_file(backbone: str) -> Path:
    return DOWNLOADS / "weights" / f"{backbone}.safetensors"
