"""Where each run stands, for `detrepro status`."""

import time
from collections.abc import Iterator

from filelock import FileLock, Timeout

from bench.planning.describe import duration
from bench.store.records import Status
from bench.store.results import Results
from bench.store.runs import Run

_HEADINGS = ("experiment", "seed", "step", "loss", "time left", "health")
_SILENT_SECONDS = 900  # longer than compiling, or a point of the mAP curve, should take


def status_lines(results: Results) -> Iterator[str]:
    rows = [(run.name, str(run.seed), *_figures(run)) for run in results.runs]
    if not rows:
        yield f"{results.study.layout.runs}: no run has started"
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    for row in [_HEADINGS, *rows] if rows else []:
        yield "  ".join(map(str.ljust, row, widths, strict=True)).rstrip()
    yield from results.left_out


def _figures(run: Run) -> tuple[str, str, str, str]:
    is_active, stored = _is_active(run), run.training or run.unfinished
    status = None if run.training else Status.find(run.files.status)
    if status and is_active:
        step = f"{status.step:,}/{status.total_steps:,}"
        silence = time.time() - run.files.status.stat().st_mtime
        silent = f"silent for {duration(silence)}" * (silence > _SILENT_SECONDS)
        health = silent or status.concern or "healthy"
        return step, f"{status.loss:.3f}", duration(status.seconds_left), health
    state = ("detecting" if run.training else "starting") if is_active else run.progress
    state += " (stale)" * run.is_stale
    if not stored:
        return "", "", "", state
    loss = f"{stored.loss_curve[max(stored.loss_curve)]:.3f}"
    left = stored.seconds * (stored.total_steps / stored.steps - 1) * (not run.failure)
    return f"{stored.steps:,}/{stored.total_steps:,}", loss, duration(left) if left else "", state


def _is_active(run: Run) -> bool:
    """The system frees a run's lock however its job ends."""
    if not run.files.lock.exists():
        return False
    try:
        with FileLock(run.files.lock, timeout=0):
            return False
    except Timeout:
        return True
    except PermissionError:  # someone else's folder
        return False
