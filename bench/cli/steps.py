"""The workflow's steps. Each rule calls one, and so can a user without Snakemake."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bench.cli.tools import DEFAULT_WORKERS, Workers

Scale = Annotated[str, Option(help="demo, sample, paper, or a scale's YAML file.")]
Seed = Annotated[int, Option(min=0)]
Again = Annotated[bool, Option("--again", help="Replace stored figures that still hold.")]
Names = Annotated[list[str] | None, Argument(help="Experiments or papers; all by default.")]


def prepare(
    dataset: Annotated[str, Argument(help="dota, dota2, voc or coco.")],
    scale: Scale = "demo",
    data: Annotated[Path | None, Option(help="Holds dota/, dota2/, voc/ or coco/.")] = None,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Unpack, check and tile a data set, or generate the demo's."""
    from bench.data.demo.archives import generate
    from bench.data.prepare import prepare_dataset
    from bench.spec.request import check_data_folder
    from bench.spec.study import load_study

    study = load_study(scale)
    spec, out = study.dataset(dataset), study.layout.dataset(dataset)
    check_data_folder(study, data)
    if data is None:
        data = study.layout.generated
        generate(spec, data)
    summary = prepare_dataset(spec, data, out, workers)
    train, val = summary["train"]["images"], summary["val"]["images"]
    print(f"{out.folder}: {train:,} images to train on and {val:,} to score")


def train(experiment: str, scale: Scale = "demo", seed: Seed = 0) -> None:
    """Train one run, on CUDA if it is present, unless the very same run is already stored."""
    from bench.spec.study import load_study
    from bench.training import runs
    from bench.training.machine import choose_device

    study = load_study(scale)
    weights, device = study.layout.run(experiment, seed).weights, choose_device()
    if runs.is_trained(study, experiment, seed):
        print(f"{weights}: already trained with these settings, data and code")
        return
    print(f"training {study.experiment(experiment).name} on {device}", flush=True)
    record = runs.train(study, experiment, seed, device)
    print(f"{weights}: {record['steps']:,} steps in {record['seconds']:,.0f} s")


def detect(experiment: str, scale: Scale = "demo", seed: Seed = 0) -> None:
    """Run a trained run over the scored split."""
    from bench.spec.study import load_study
    from bench.training import runs
    from bench.training.machine import choose_device

    study = load_study(scale)
    record = runs.detect(study, experiment, seed, choose_device())
    print(f"{study.layout.run(experiment, seed).detections}: {record['detections']:,} detections")


def evaluate(experiment: str, scale: Scale = "demo", seed: Seed = 0) -> None:
    """Score a run's detections under every protocol of its data set."""
    from bench.scoring import runs
    from bench.spec.study import load_study

    study = load_study(scale)
    protocols = runs.evaluate(study, experiment, seed)
    figures = ", ".join(f"{scores['map']:.1f} ({name})" for name, scores in protocols.items())
    print(f"{study.layout.run(experiment, seed).scores}: mAP {figures}")


def count(names: Names = None, scale: Scale = "demo", again: Again = False) -> None:
    """Store the parameters and operations of paper-size models among a scale's results."""
    from bench.cost.counts import count_for_report
    from bench.spec.study import load_study

    layout = load_study(scale).layout
    for path, record in _measure(names, again, layout.counts, count_for_report):
        print(f"{path}: {record['params']:,} parameters")


def time(names: Names = None, scale: Scale = "demo", again: Again = False) -> None:
    """Store the latency of paper-size models among a scale's results. Run nothing else."""
    from bench.cost.latency import time_experiment
    from bench.spec.study import load_study

    study = load_study(scale)
    measure = partial(time_experiment, cpu_timing=study.scale.cpu_timing)
    for path, record in _measure(names, again, study.layout.latency, measure):
        print(f"{path}: {record['with_nms']['fps']:.3g} FPS on {record['machine']['device']}")


def report(
    scale: Scale = "demo",
    without: Annotated[list[str] | None, Option(help="A data set to show as not run.")] = None,
) -> None:
    """Write runs.csv and the HTML report from whatever results exist."""
    from bench.rendering.page import write_report
    from bench.spec.study import load_study

    study = load_study(scale)
    write_report(study, load_study("paper"), without or [])
    print(study.layout.report.resolve())


def _measure(
    names: list[str] | None,
    again: bool,
    path_of: Callable[[str], Path],
    measure: Callable[..., dict[str, Any]],
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Stored figures are kept while they hold, since they may come from a GPU that is not here."""
    from bench.files import write_record
    from bench.spec.records import current_cost
    from bench.spec.study import load_study

    paper_size = load_study("paper")
    for name in (experiment.name for experiment in paper_size.select(names or [])):
        path = path_of(name)
        if again or not (record := current_cost(paper_size, name, path)):
            write_record(path, record := measure(paper_size, name))
        yield path, record


COMMANDS = (prepare, train, detect, evaluate, count, time, report)
