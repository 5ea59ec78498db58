"""Commands about a whole scale: running, planning, reading and publishing it."""

import os
import sys
from typing import Annotated

from typer import Argument, Context, Option

from bench.cli.options import Names, Papers, Scale, study_for
from bench.errors import DetreproError
from bench.files import PROJECT


def run(context: Context) -> None:
    """Run the workflow in this folder. It takes Snakemake's arguments, such as --config.

    Add --logger-detrepro-full for Snakemake's usual output.
    """
    slurm = str(PROJECT / "workflow" / "profiles" / "slurm")
    given = list(context.args)
    if "--profile" not in given:
        given = ["--cores", "all", *given]
    elif given[(name := given.index("--profile") + 1) :][:1] == ["slurm"]:
        given[name] = slurm
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", str(PROJECT / "Snakefile")]
    os.execv(sys.executable, [*snakemake, *given])


def plan(
    settings: Annotated[list[str] | None, Argument(help="key=value, as for the workflow.")] = None,
    _: Annotated[bool, Option("--config", help="May precede them, as for Snakemake.")] = False,
    timing: Annotated[bool, Option(help="Estimate hours from a few steps on this device.")] = True,
    gpu: Annotated[str | None, Option(help="Estimate for this card instead, such as H100.")] = None,
    hours: Annotated[float | None, Option(min=0, help="Say which claims fit in so many.")] = None,
) -> None:
    """Say what is done, stale or still to do, and what the rest will cost."""
    from bench.engine.cards import visible_cards
    from bench.planning.describe import describe
    from bench.planning.plan import make_plan
    from bench.spec.request import read_pairs, read_request

    request = read_request(read_pairs(settings or []))
    for line in describe(make_plan(request, visible_cards()), timing=timing, gpu=gpu, hours=hours):
        print(line, flush=True)


def status(scale: Scale = "demo", papers: Papers = "") -> None:
    """Show each run's step, loss, time left and health."""
    from bench.planning.status import status_lines
    from bench.store.results import gather

    print("\n".join(status_lines(gather(study_for(scale, papers)))))


def report(
    scale: Scale = "demo",
    papers: Papers = "",
    published: Annotated[bool, Option("--published", help="From results/reference.")] = False,
) -> None:
    """Write the CSV files, figures, tables and HTML report from whatever results exist."""
    from bench.rendering import stamp

    study = study_for(scale, papers)
    if published and not (study := study.published).layout.runs.exists():
        raise DetreproError(f"{study.layout.folder}: holds no published runs")
    if not stamp.is_current(study):
        from bench.rendering.page import write_report  # with pandas and matplotlib

        write_report(study)
    print(study.layout.report.resolve())


def publish(names: Names = None, scale: Scale = "sample", papers: Papers = "") -> None:
    """Copy the scored runs' figures to results/reference/<scale>, and write their report."""
    from bench.store import publishing
    from bench.store.results import gather

    study = study_for(scale, papers)
    publishing.publish(gather(study), study.select(names or []))
    report(scale, papers, published=True)
