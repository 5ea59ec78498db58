"""Training one run, from files to files, so that it can be killed at any moment and continued."""

import time
from contextlib import closing

import numpy as np

from bench.data.split import Split, seeded_order
from bench.data.weights import fetch_weights
from bench.engine import health
from bench.engine.checkpoint import Curve, Timer, load_checkpoint, save_checkpoint, save_weights
from bench.engine.execution import Execution
from bench.engine.loop import train_steps
from bench.engine.machine import describe_machine
from bench.engine.predict import predict
from bench.engine.progress import Progress
from bench.engine.start import TrainingState, start
from bench.errors import DetreproError
from bench.files import file_digest, write_text
from bench.models.contracts import check_own_parts
from bench.models.detector import Detector
from bench.scoring.matches import average_precisions, percent
from bench.scoring.pascal import match_pascal
from bench.scoring.runs import with_horizontal_boxes
from bench.spec.experiment import Experiment
from bench.spec.layout import RunFiles
from bench.spec.models import pretrained_backbone
from bench.spec.study import Study
from bench.store.code import TRAINING, code_of
from bench.store.records import DataSummary, Sitting, Training
from bench.store.runs import Run

_LOSS_POINTS = 50


def train(study: Study, run: Run, data: DataSummary, how: Execution) -> None:
    """Continue from the run's checkpoint if it has one, and store the last step's weights."""
    began, experiment = time.monotonic(), run.as_trained(study.experiment(run.name))
    recipe, files = experiment.recipe, study.layout.dataset(experiment.data)
    how = how.for_run(experiment.model, recipe.batch * recipe.total_steps(data.train.inputs))
    code = code_of(TRAINING, experiment.model)
    backbone = None if run.unfinished else pretrained_backbone(experiment.model)
    imagenet = fetch_weights(backbone) if backbone else None
    check_own_parts(experiment, len(data.classes))
    split = Split.load(files.train)
    state = start(experiment.training, split, run.seed, imagenet, how, files.features)
    curve = load_checkpoint(run.files.checkpoint, state) if run.unfinished else {}
    before = run.unfinished or Training(
        settings=experiment.training,
        seed=run.seed,
        data_digest=data.train.digest,
        code_digest=code.digest,
        code_files=code.files,
        backbone_digest=file_digest(imagenet) if imagenet else None,
        steps=0,
        total_steps=len(state.batches),
        seconds=0,
        sittings=[],
        loss_curve={},
        ap50_curve={},
    )
    stretches = train_steps(state, how, before.steps)
    if how.rank:  # the first process alone writes
        for _ in stretches:
            pass
        return

    sittings = [*before.sittings, _sitting(before.steps, experiment, how)]
    watched = _watched_images(Split.load(files.val), study.scale.curve.images, state.model)
    points, total, ap50 = study.scale.curve.points, before.total_steps, dict(before.ap50_curve)
    reference = study.reference_loss(run.name)
    timer = Timer(study.scale.checkpoint_seconds)

    def so_far() -> Training:
        seconds = round(before.seconds + time.monotonic() - began, 1)
        curves = {"loss_curve": _summarised(curve), "ap50_curve": ap50}
        facts = {"steps": progress.step, "seconds": seconds, "sittings": sittings}
        return before.model_copy(update=facts | curves)

    def reason_to_stop() -> str:
        is_watched = how.stop_early and progress.step < total
        return health.reason_to_stop(curve, recipe.warmup_steps) if is_watched else ""

    title = f"{run.name} seed {run.seed}"
    with closing(Progress(title, before.steps, total, run.files)) as progress:
        _stop_for(reason_to_stop(), progress.step)  # a scheduler may have started it again
        for steps in stretches:
            earlier, reason = progress.step, ""
            progress.advance(steps)
            for name in steps[0]:
                curve.setdefault(name, []).extend(step[name] for step in steps)
            if progress.step * points // total > earlier * points // total:
                ap50[progress.step] = _ap50(state, watched, experiment, how)
                progress.log("ap50", ap50[progress.step])
            if progress.step // health.WINDOW > earlier // health.WINDOW:
                reason = reason_to_stop()
                progress.note(
                    health.lag_behind(reference, curve, recipe.batch) if reference else ""
                )
            if reason or timer.is_due():
                with timer.saving():
                    save_checkpoint(run.files.checkpoint, state, curve, so_far())
            _stop_for(reason, progress.step)
    _finish(run.files, state, curve, so_far())


def _stop_for(reason: str, step: int) -> None:
    if reason:
        raise DetreproError(
            f"stopped at step {step:,}, {reason}. Its checkpoint is kept: "
            "change the recipe, or go on with stop_early=false"
        )


def _sitting(first_step: int, experiment: Experiment, how: Execution) -> Sitting:
    images = len(range(experiment.recipe.batch)[how.share])
    return Sitting(
        first_step=first_step,
        machine=describe_machine(how.device),
        processes=how.processes,
        micro_batch=max(part.stop - part.start for part in how.passes(images)),
        precision="bfloat16" if how.bfloat16 else "float32",
        compiled=bool(how.compiled),
    )


def _watched_images(val: Split, count: int, model: Detector) -> Split:
    """They only draw a curve. No choice of weights is ever made on them."""
    chosen = np.isin(val.images.id, seeded_order(val.images.id.tolist())[:count])
    subset = val.subset(np.flatnonzero(chosen))
    return subset if model.oriented else with_horizontal_boxes(subset)


def _ap50(state: TrainingState, watched: Split, experiment: Experiment, how: Execution) -> float:
    with state.as_scored() as model:
        detections = predict(model, watched, experiment, experiment.inference, how)
    return round(percent(average_precisions(match_pascal(watched, detections), None)) or 0, 2)


def _summarised(curve: Curve) -> dict[int, float]:
    total = health.total_loss(curve)
    parts = np.array_split(total, min(_LOSS_POINTS, len(total)))
    ends = np.cumsum([len(part) for part in parts]).tolist()
    return {end: float(f"{part.mean():.4g}") for end, part in zip(ends, parts, strict=True)}


def _finish(files: RunFiles, state: TrainingState, curve: Curve, training: Training) -> None:
    save_weights(files.weights, state)
    curve = dict(sorted(curve.items()))  # as a checkpoint has them
    rows = enumerate(zip(*curve.values(), strict=True), start=1)
    lines = [["step", *curve], *([str(step), *map("{:.6g}".format, row)] for step, row in rows)]
    write_text(files.curve, "".join(",".join(line) + "\n" for line in lines))
    files.status.unlink(missing_ok=True)
    training.model_copy(update={"weights_digest": file_digest(files.weights)}).write(files.training)
