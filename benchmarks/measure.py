"""Running contenders in turn, each in a process of its own, and tabulating what they took."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.engine.allocator import KEEP_MEMORY
from bench.files import PROJECT

DETREPRO = (sys.executable, "-m", "bench")
_WATCH = (sys.executable, "-I", Path(__file__).with_name("watch.py"))
HEADING = (
    "| Work | Peer | Ours | Theirs | Ratio | Target | Peak GB, ours and theirs |\n"
    + "|---" * 7
    + "|"
)


class Setting(NamedTuple):
    data: Path | None  # holds sample/ and scoring/
    scratch: Path
    turns: int
    cores: int
    study: Path | None = None  # holds voc/ and dota/

    def real(self, path: str) -> Path:
        if self.data is None:
            sys.exit(f"this benchmark reads {path}; give the folder that holds it with --data")
        return self.data / path


class Taken(NamedTuple):
    seconds: float
    gigabytes: float  # at its peak, of the largest process
    output: str


def with_project() -> dict[str, str]:
    """The environment in which a child finds this checkout, and all that its parent finds."""
    paths = os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": paths}


def run(*command: object, folder: Path | None = None, keep_memory: bool = False) -> Taken:
    environment = with_project() | (KEEP_MEMORY if keep_memory else {})
    words = list(map(str, command))
    ended = subprocess.run(
        [*_WATCH, *words], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    if ended.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{ended.stdout}{ended.stderr}")
    seconds, peak = map(float, ended.stderr.splitlines()[-1].split())
    return Taken(seconds, peak / 1e9, ended.stdout)


def in_turns(contenders: Mapping[str, Callable[[], Taken]], turns: int) -> dict[str, list[Taken]]:
    """One after another and again, so that a drift in the machine's speed falls on all alike."""
    rounds = [{name: contend() for name, contend in contenders.items()} for _ in range(turns)]
    return {name: [each[name] for each in rounds] for name in contenders}


def line(
    work: str,
    peer: str,
    ours: Sequence[Taken],
    theirs: Sequence[Taken],
    *,
    unit: str = "s",
    target: float | None = None,
) -> str:
    """The ratio is the median over turns of their time to ours. A `unit` of x/s shows rates."""
    ratio = median(b.seconds / a.seconds for a, b in zip(ours, theirs, strict=True))
    times = [median(each.seconds for each in side) for side in (ours, theirs)]
    figures = [f"{1 / t if unit.endswith('/s') else t:.3g} {unit}" for t in times]
    peaks = " and ".join(f"{max(each.gigabytes for each in side):.2f}" for side in (ours, theirs))
    goal = f"{target:.2g}x" + ", missed" * (ratio < target) if target else ""
    return f"| {work} | {peer} | {figures[0]} | {figures[1]} | {ratio:.3g}x | {goal} | {peaks} |"


def limit_line(work: str, ours: Sequence[Taken], limit: float) -> str:
    seconds, peak = median(each.seconds for each in ours), max(each.gigabytes for each in ours)
    goal = f"{limit:g} s" + ", missed" * (seconds > limit)
    return f"| {work} | | {seconds:.3g} s | | | {goal} | {peak:.2f} |"


def require(agrees: bool, what: str) -> None:
    if not agrees:
        sys.exit(f"the results disagree: {what}")
