"""How far a run has come, counting only what was made from today's settings and data."""

import json
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from safetensors import SafetensorError, safe_open

from bench.errors import DetreproError
from bench.files import file_digest, read_text, require_format, value_digest, walk
from bench.spec.base import differing_keys
from bench.spec.experiment import Experiment
from bench.spec.layout import RunFiles
from bench.spec.models import with_folders_of
from bench.spec.study import Study
from bench.store.code import DETECTING, TRAINING, code_digest, code_of, scoring_digest
from bench.store.records import DataSummary, Detecting, Kept, Scores, Training


@dataclass
class Run:
    """Each record is there only if it, and every record before it, still holds."""

    name: str
    seed: int
    files: RunFiles
    unfinished: Training | None = None  # from a checkpoint
    training: Training | None = None  # an imported run has none
    detecting: Detecting | None = None
    scores: Scores | None = None
    outdated: str = ""  # why the next stored record does not hold
    other_code: bool = False  # whether the model or training code has changed since
    kept: bool = False  # whether the user chose to keep it all the same
    failure: str = ""
    other_settings: tuple[str, ...] = ()  # where an earlier release's differ from today's
    changed_files: tuple[str, ...] = ()  # that make it stale; an earlier release noted none
    other_detection: bool = False  # whether the code or thresholds that detect have changed
    is_copy: bool = False  # whether an earlier seed has the same detections

    @property
    def is_stale(self) -> bool:
        return self.other_code and not self.kept

    @property
    def staleness(self) -> str:
        changed = ", ".join(self.changed_files) or "the model or training code"
        settings = f", and {', '.join(self.other_settings)}" if self.other_settings else ""
        return f"{changed} {'have' if len(self.changed_files) > 1 else 'has'} changed{settings}"

    def as_trained(self, experiment: Experiment) -> Experiment:
        """Today's experiment, with the settings that this run's weights were shaped by."""
        if not (self.other_settings and (stored := self.training or self.unfinished)):
            return experiment
        model = with_folders_of(experiment.model, stored.settings.model)
        return experiment.model_copy(update={**dict(stored.settings), "model": model})

    @property
    def needs_detecting(self) -> bool:
        """Newer code repeats a step only if its input is here, which in a copy it may not be."""
        if self.detecting is None:
            return True
        if not self.files.weights.exists():
            return False
        lost = self.scores is None and not self.files.detections.exists()
        return lost or self.other_detection

    @property
    def needs_scoring(self) -> bool:
        if self.scores is None or self.needs_detecting:
            return True
        is_current = self.scores.code_digest == scoring_digest(self.scores.data.settings)
        return not is_current and self.files.detections.exists()

    @property
    def progress(self) -> str:
        if self.scores:
            return "done"
        if self.failure:
            return f"failed: {self.failure}"
        if self.unfinished:
            return (
                f"unfinished, at step {self.unfinished.steps:,} of {self.unfinished.total_steps:,}"
            )
        if self.outdated or self.training:
            return self.outdated or "trained, but not scored"
        return "started, with no checkpoint yet" if self.files.tensorboard.exists() else "not run"


def inspect_run(study: Study, name: str, seed: int, data: DataSummary | None) -> Run:
    """Without `data`, a run's own account of its data is believed."""
    run = Run(name, seed, files := study.layout.run(name, seed))
    if files.failure.exists():
        run.failure = read_text(files.failure).strip()
    if name in study.imported:
        _inspect_detections(study, run, data, _import_source(study, run))
    elif stored := stored_training(files):
        run.outdated = training_mismatch(study, name, seed, stored, data)
        if run.outdated:
            return run
        run.other_settings = _other_settings(study, name, stored)
        code, kept = code_of(TRAINING, study.experiment(name).model), Kept.find(files.kept)
        run.other_code = stored.code_digest != code.digest
        run.kept = run.other_code and kept is not None and kept.code_digest == code.digest
        if run.other_code and stored.code_files:
            run.changed_files = tuple(code.changed_since(stored.code_files))
        if stored.weights_digest:
            run.training = stored
            _inspect_detections(study, run, data, stored.weights_digest)
        else:
            run.unfinished = stored
    return run


def stored_training(files: RunFiles) -> Training | None:
    if files.training.exists() or not files.checkpoint.exists():
        return Training.find(files.training)
    try:
        with safe_open(files.checkpoint, "numpy") as checkpoint:
            metadata = checkpoint.metadata() or {}
    except FileNotFoundError:  # the run has just finished
        return Training.find(files.training)
    except SafetensorError as error:
        raise DetreproError(f"{files.checkpoint}: corrupt; delete it to start again") from error
    version = require_format(metadata.get("format"), files.checkpoint)
    return Training.from_stored(json.loads(metadata["training"]), version, files.checkpoint)


def training_mismatch(
    study: Study, name: str, seed: int, stored: Training, data: DataSummary | None
) -> str:
    """An upgrade changes settings too. That makes a run stale, and never sets it aside unasked."""
    if (keys := _other_settings(study, name, stored)) and not stored.of_earlier_release:
        return f"trained with other settings ({', '.join(keys)})"
    if stored.seed != seed:
        return f"trained with seed {stored.seed}"
    if data and stored.data_digest != data.train.digest:
        return "trained on other data"
    return ""


def _other_settings(study: Study, name: str, stored: Training) -> tuple[str, ...]:
    return tuple(differing_keys(stored.settings, study.experiment(name).training))


def make_way(study: Study, run: Run, data: DataSummary, *, kept_too: bool) -> Path | None:
    """Set aside what the run's folder holds, and bring back an earlier run that fits today.

    With `kept_too`, one that the user chose to keep fits as well. Returns where the folder went,
    if it held a run.
    """
    shelf, folder = study.layout.replaced(run.name), run.files.folder
    places = (shelf / f"{folder.name}.{number}" for number in count(1))
    place = None
    if stored_training(run.files) or run.files.weights.exists():
        shelf.mkdir(parents=True, exist_ok=True)
        place = folder.rename(next(place for place in places if not place.exists()))
    code = code_digest(TRAINING, study.experiment(run.name).model)
    for earlier in sorted(shelf.glob(f"{folder.name}.*")):
        stored = stored_training(RunFiles(earlier))
        fits = stored and not training_mismatch(study, run.name, run.seed, stored, data)
        kept = Kept.find(RunFiles(earlier).kept) if kept_too else None
        if stored and fits and code in (stored.code_digest, kept and kept.code_digest):
            shutil.rmtree(folder, ignore_errors=True)  # at most a log from before a checkpoint
            folder.parent.mkdir(parents=True, exist_ok=True)
            earlier.replace(folder)
            break
    return place


def submission_digest(path: Path) -> str:
    if not path.exists():
        raise DetreproError(f"{path}: these detections are missing")
    folder, files = (path, walk(path)) if path.is_dir() else (path.parent, [path])
    listed = sorted(file for file in files if file.is_file())
    return value_digest(
        [(file.relative_to(folder).as_posix(), file_digest(file)) for file in listed]
    )


def _import_source(study: Study, run: Run) -> str | None:
    paths = study.imported[run.name].detections
    if run.seed >= len(paths):
        return "no longer listed"
    return submission_digest(paths[run.seed]) if paths[run.seed].exists() else None


def _inspect_detections(
    study: Study, run: Run, data: DataSummary | None, source_digest: str | None
) -> None:
    if not (detecting := Detecting.find(run.files.detecting)):
        return
    experiment = study.experiments.get(run.name)
    other_thresholds = experiment is not None and detecting.inference != experiment.inference
    if experiment:
        is_current = detecting.code_digest == code_digest(DETECTING, experiment.model)
        run.other_detection = other_thresholds or not is_current
    is_earlier = run.training and run.training.of_earlier_release  # it stands until it is redone
    if source_digest not in (None, detecting.source_digest):
        run.outdated = f"its detections came from other {'weights' if experiment else 'files'}"
    elif other_thresholds and not is_earlier:
        run.outdated = "its detections were made with other thresholds"
    elif data and detecting.data_digest != data.val.digest:
        run.outdated = "its detections were made on other data"
    else:
        run.detecting = detecting
        scores = Scores.find(run.files.scores)
        dataset = study.dataset(study.data_of(run.name))
        keys = differing_keys(scores.data.settings, dataset) if scores else []
        if keys and not is_earlier:
            run.outdated = "scored on a data set with other settings"
        elif scores and scores.detecting_digest == detecting.fingerprint():
            run.scores = scores
            run.other_settings += tuple(f"data.{key}" for key in keys)
