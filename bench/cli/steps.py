"""The workflow's steps. Each rule calls one, and so can a user without Snakemake."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli.tools import DEFAULT_WORKERS, Workers

Scale = Annotated[str, Option(help="demo, sample, paper, or a scale's YAML file.")]
Seed = Annotated[int, Option(min=0)]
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
    """Train one run, on CUDA if it is present."""
    from bench.spec.study import load_study
    from bench.training import runs

    study = load_study(scale)
    spec, run = study.experiment(experiment), study.layout.run(experiment, seed)
    record = runs.train(spec, seed, study.layout.dataset(spec.data), run)
    device = record["machine"]["device"]
    print(f"{run.weights}: {record['steps']:,} steps in {record['seconds']:,.0f} s on {device}")


def detect(experiment: str, scale: Scale = "demo", seed: Seed = 0) -> None:
    """Run a trained run over the scored split."""
    from bench.spec.study import load_study
    from bench.training import runs

    study = load_study(scale)
    spec, run = study.experiment(experiment), study.layout.run(experiment, seed)
    record = runs.detect(spec, study.layout.dataset(spec.data), run)
    print(f"{run.detections}: {record['detections']:,} detections")


def evaluate(experiment: str, scale: Scale = "demo", seed: Seed = 0) -> None:
    """Score a run's detections under every protocol of its data set."""
    from bench.scoring import runs
    from bench.spec.study import load_study

    study = load_study(scale)
    spec, run = study.experiment(experiment), study.layout.run(experiment, seed)
    protocols = runs.evaluate(spec, study.dataset(spec.data), study.layout.dataset(spec.data), run)
    figures = ", ".join(f"{scores['map']:.1f} ({name})" for name, scores in protocols.items())
    print(f"{run.scores}: mAP {figures}")


def count(names: Names = None, scale: Scale = "demo") -> None:
    """Store the parameters and operations of paper-size models among a scale's results."""
    from bench.cost.counts import count_for_report
    from bench.files import write_record
    from bench.spec.study import load_study

    layout, paper_size = load_study(scale).layout, load_study("paper")
    for experiment in paper_size.select(names or []):
        record = count_for_report(paper_size, experiment.name)
        write_record(layout.counts(experiment.name), record)
        print(f"{layout.counts(experiment.name)}: {record['params']:,} parameters")


def time(names: Names = None, scale: Scale = "demo") -> None:
    """Store the latency of paper-size models among a scale's results. Run nothing else."""
    from bench.cost.latency import time_experiment
    from bench.files import write_record
    from bench.spec.study import load_study

    study, paper_size = load_study(scale), load_study("paper")
    for experiment in paper_size.select(names or []):
        record = time_experiment(paper_size, experiment.name, study.scale.cpu_timing)
        path, device = study.layout.latency(experiment.name), record["machine"]["device"]
        write_record(path, record)
        print(f"{path}: {record['with_nms']['fps']:.3g} FPS with NMS on {device}")


def report(scale: Scale = "demo") -> None:
    """Write runs.csv and the HTML report from whatever results exist."""
    from bench.rendering.page import write_report
    from bench.spec.study import load_study

    study = load_study(scale)
    write_report(study, load_study("paper"))
    print(study.layout.report.resolve())


COMMANDS = (prepare, train, detect, evaluate, count, time, report)
