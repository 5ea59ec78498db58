"""Telling Snakemake what is done. The records know; its own history may be lost or wrong."""

from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bench.planning.plan import Plan
from bench.spec.layout import weights_file
from bench.store.costs import needs_counting, needs_timing
from bench.store.examples import find_examples, showcase
from bench.store.results import gather


def take_over_markers(plan: Plan) -> BaseFileLock | None:
    """Bring them up to date, and return a lock to hold; None if a running workflow has it."""
    plan.study.layout.folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(plan.study.layout.lock, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        return None
    for marker, done in steps(plan):
        if done:
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
        else:
            marker.unlink(missing_ok=True)
    return lock


def steps(plan: Plan) -> Iterator[tuple[Path, bool]]:
    """Each step's marker and whether it is done, every step after those that it needs."""
    study, marker = plan.study, plan.study.layout.marker
    for dataset in plan.request.datasets:
        for step in ("downloaded", "prepared"):
            yield marker(step, dataset), dataset not in plan.unprepared
    yield marker("weights"), all(weights_file(name).exists() for name in plan.backbones)
    for run in plan.runs:
        settled = study.data_of(run.name) not in plan.unprepared and not (
            run.is_stale or plan.retrains(run)
        )
        yield marker("trained", run.name, run.seed), settled and not run.needs_detecting
        yield marker("scored", run.name, run.seed), settled and not run.needs_scoring
    results = gather(study)
    for paper in study.papers:
        shown = showcase(results, paper)  # copied runs may have come without their detections
        undrawable = shown and not all(run.files.detections.exists() for run in shown.runs)
        yield marker("drawn", paper), bool(undrawable or find_examples(results, paper))
    models = plan.request.models
    yield marker("counted"), not any(needs_counting(study, name) for name in models)
    untimed = any(needs_timing(study, name, on_gpu=plan.uses_gpu) for name in models)
    yield marker("timed"), not untimed
