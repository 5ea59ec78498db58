"""python -m benchmarks.gpu [STAGES]: everything that needs a GPU, without Snakemake or data."""

import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from bench.engine.cards import require_drivable, visible_cards
from bench.errors import DetreproError
from bench.files import write_record
from bench.spec.base import require_known
from benchmarks.measure import with_project

# The seconds that each may take on a GPU, start-up included.
STAGES = {"resume": 480, "agree": 120, "latency": 240, "batches": 240, "peer": 180, "nccl": 120}
_CPU_PATIENCE = 10  # times as long


def main(
    stages: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(STAGES)}.")] = None,
    device: Annotated[str, typer.Option(help="cpu rehearses it, at a smaller size.")] = "cuda",
    out: Annotated[Path, typer.Option(help="Gets <stage>.json.")] = Path("results/gpu-check"),
    member: Annotated[bool, typer.Option("--member", hidden=True)] = False,
) -> None:
    """Run each stage in a process of its own. One that fails or hangs does not stop the others."""
    require_known("stage", stages or [], STAGES, "benchmarks.gpu")
    if member:
        from benchmarks import gpu_stages

        with TemporaryDirectory() as scratch, chdir(scratch):
            for line in gpu_stages.run_stage(*stages or [], device=device):
                print(line, flush=True)
        return
    if device == "cuda":
        if not (cards := visible_cards()):
            raise DetreproError("no GPU can be seen; rehearse with --device cpu")
        require_drivable(cards)
    outcomes = {name: _supervised(name, device, out) for name in stages or STAGES}
    if failed := [f"{name} {each}" for name, each in outcomes.items() if each != "passed"]:
        raise DetreproError(f"{'; '.join(failed)}. What each stage measured is in {out}")


def _supervised(stage: str, device: str, out: Path) -> str:
    """This process never touches the card, which may admit only one."""
    command = [sys.executable, "-m", "benchmarks.gpu", stage, f"--device={device}", "--member"]
    limit, began = STAGES[stage] * (1 if device == "cuda" else _CPU_PATIENCE), time.monotonic()
    environment = with_project() | {"PYTHONFAULTHANDLER": "1"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            printed, _ = process.communicate(timeout=limit)
            outcome = "failed" if process.returncode else "passed"
        except subprocess.TimeoutExpired:
            _abort(psutil.Process(process.pid))
            printed, _ = process.communicate()
            outcome = f"did not end within {limit} s"
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    seconds = round(time.monotonic() - began)
    record = {"device": device, "outcome": outcome, "seconds": seconds}
    write_record(out / f"{stage}.json", {**record, "lines": printed.splitlines()})
    print(f"{printed}{stage}: {outcome} ({seconds} s)\n", flush=True)
    return outcome


def _abort(stage: psutil.Process) -> None:
    """Each program prints where it stood. Its loaders are forks, whose stacks would bury that."""
    for process in reversed([stage, *stage.children(recursive=True)]):
        with suppress(psutil.Error):
            is_fork = process.cmdline() == psutil.Process(process.ppid()).cmdline()
            process.send_signal(signal.SIGKILL if is_fork else signal.SIGABRT)


if __name__ == "__main__":
    try:
        typer.run(main)
    except DetreproError as error:
        sys.exit(f"error: {error}")
