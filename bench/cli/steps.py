"""The workflow's steps. Each rule calls one, and so can a user without Snakemake.

A step that finds its result stored, and still holding, leaves it alone.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from bench.cli.options import (
    DEFAULT_WORKERS,
    Data,
    Device,
    Names,
    Papers,
    Scale,
    Seed,
    Workers,
    request_for,
    study_for,
)
from bench.collector import resume_the_collector
from bench.errors import DetreproError

Dataset = Annotated[str, Argument(help="dota, dota2, voc, coco, or one of your own.")]
Gpus = Annotated[int, Option(min=1, help="For this one run; on a CPU, as many processes.")]
MicroBatch = Annotated[int | None, Option(min=1, help="The most images in one forward pass.")]
Compile = Annotated[bool | None, Option(help="torch.compile; by default where it is known to pay.")]
Loaders = Annotated[int | None, Option(min=0, help="Loader processes; by default as suits.")]


def download(dataset: Dataset, scale: Scale = "sample", papers: Papers = "") -> None:
    """Get, or verify, the archives that a scale needs of a public data set."""
    from bench.data.disk import gigabytes_to_download, require_space
    from bench.data.download import download
    from bench.data.label_check import check_downloaded_labels
    from bench.spec.layout import DOWNLOADS

    request = request_for(scale=scale, papers=papers)
    if not (downloads := request.downloads(dataset)):
        raise DetreproError(f"{dataset} has nothing to download at the {scale} scale")
    require_space({DOWNLOADS: gigabytes_to_download(downloads)})
    for terms in dict.fromkeys(each.source.terms for each in downloads):
        print(f"By using this data you accept its terms. {terms}", flush=True)
    labels = [each for each in downloads if each.archive.labels]
    for each in labels + [each for each in downloads if each not in labels]:
        download(each.urls, each.path, each.archive.digest, each.archive.contents)
        print(f"{each.path}: verified", flush=True)
        if labels and each is labels[-1]:
            for news in check_downloaded_labels(request.study.dataset(dataset), labels):
                print(news, flush=True)


def weights(backbones: Annotated[list[str] | None, Argument(help="timm's names.")] = None) -> None:
    """Get backbones' ImageNet weights, for machines without a network."""
    from bench.data.weights import fetch_weights

    for name in backbones or []:
        print(fetch_weights(name))


def prepare(
    dataset: Dataset,
    scale: Scale = "demo",
    papers: Papers = "",
    data: Data = None,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Unpack, check and tile a data set, or generate the demo's."""
    from filelock import FileLock

    from bench.data.demo.archives import generate
    from bench.data.origin import origin_of
    from bench.data.prepare import prepare_dataset
    from bench.store.datasets import find_data, other_labels

    request = request_for(scale=scale, papers=papers, data=data)
    spec, origin = request.study.dataset(dataset), origin_of(request, dataset)
    out = request.study.layout.dataset(dataset)
    downloaded = origin.downloads and all(each.path.exists() for each in origin.downloads)
    out.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(out.lock):  # a cluster's job can outlive the workflow that is now restarted
        summary = find_data(request.study, dataset)
        if not summary or summary.source_digest != origin.digest(spec):
            if origin.generated:
                generate(spec, origin.folder)
            elif not (data or downloaded):
                hint = f", or run `detrepro download {dataset}` first" * bool(origin.downloads)
                raise DetreproError(f"{dataset}: give its folder with --data{hint}")
            summary = prepare_dataset(spec, origin, out, workers)
    train, val = summary.train.images, summary.val.images
    print(f"{out.folder}: {train:,} images to train on and {val:,} to score")
    if summary.is_whole and (labels := other_labels(dataset, summary)):
        print(f"warning: no verdict will be given {labels}", file=sys.stderr)


def train(
    experiment: str,
    scale: Scale = "demo",
    papers: Papers = "",
    seed: Seed = 0,
    device: Device = "auto",
    gpus: Gpus = 1,
    micro_batch: MicroBatch = None,
    compile: Compile = None,
    workers: Loaders = None,
    stale: Annotated[str, Option(help="If other code trained it: stop, retrain or keep.")] = "stop",
    stop_early: Annotated[bool, Option(help="If the loss diverges or does not fall.")] = True,
    member: Annotated[bool, Option("--member", hidden=True)] = False,
) -> None:
    """Train a run or continue it, and then detect on the scored split."""
    from bench.engine.job import advance_run, train_as_member

    hardware = {"device": device, "gpus": gpus, "micro_batch": micro_batch, "compile": compile}
    request = request_for(
        scale=scale, papers=papers, stale=stale, stop_early=stop_early, only=experiment, **hardware
    )
    study, config = request.study, request.config
    if member:
        train_as_member(study, experiment, seed, config, workers)
        return
    again = [*sys.argv[1:], "--member"]
    for news in advance_run(
        study, experiment, seed, config, stale=config.stale, workers=workers, member_command=again
    ):
        print(news, flush=True)


def evaluate(experiment: str, scale: Scale = "demo", papers: Papers = "", seed: Seed = 0) -> None:
    """Score a run's detections, or another toolkit's, under every protocol of its data set."""
    from bench.engine.job import noting_failure
    from bench.scoring import runs
    from bench.scoring.imported import import_detections
    from bench.store.datasets import prepared_data
    from bench.store.runs import inspect_run

    study = study_for(scale, papers)
    data = prepared_data(study, study.data_of(experiment))
    run = inspect_run(study, experiment, seed, data)
    if run.needs_scoring or not (scores := run.scores):
        if experiment in study.imported:
            with noting_failure(run.files):
                run.detecting = import_detections(study, run, data)
        if run.detecting is None:
            raise DetreproError(f"{run.files.folder}: has no detections to score ({run.progress})")
        with noting_failure(run.files):
            scores = runs.evaluate(study, run, run.detecting, data)
    if experiment in study.imported and (omitted := scores.omissions) and omitted.points:
        lacking = f"{omitted.images:,} images and {len(omitted.classes)} classes with objects"
        print(
            f"warning: {lacking} have no detection ({omitted.points:.2f} points)", file=sys.stderr
        )
    figures = (f"{each.value('map') or 0:.1f} ({name})" for name, each in scores.protocols.items())
    print(f"{run.files.scores}: mAP {', '.join(figures)}")


def draw(paper: str, scale: Scale = "demo", papers: Papers = "") -> None:
    """Choose the images on which the report shows a paper's baseline and full model."""
    from bench.scoring.examples import store_examples
    from bench.spec.base import require_known
    from bench.store.results import gather

    study = study_for(scale, papers)
    require_known("paper", [paper], study.papers, "detrepro draw")
    print(store_examples(gather(study), paper))


def count(names: Names = None, scale: Scale = "demo", papers: Papers = "") -> None:
    """Store each paper-size model's counts under every reading, and its probe for `check`."""
    from bench.cost.alternatives import count_alternatives
    from bench.cost.counts import count_experiment
    from bench.gate.probe import probe
    from bench.store import costs

    study = study_for(scale, papers, *names or [])
    resume_the_collector()
    with TemporaryDirectory() as scratch:
        for name in study.select_models(names or []):
            if costs.is_probed(study, name) and not costs.find_probe(study, name):
                probe(study, name, Path(scratch)).write(study.layout.probe(name))
    for name in study.select_models(names or []):
        if not (counts := costs.find_counts(study, name)) or not costs.has_every_count(study, name):
            (counts := count_experiment(study, name)).write(study.layout.counts(name))
        for paper in costs.papers_with_alternatives(study, name):
            if not costs.find_alternative_counts(study, paper, name):
                others = count_alternatives(study, paper, name, counts)
                others.write(study.layout.alternative_counts(paper, name))
        print(f"{study.layout.counts(name)}: {counts.params:,} parameters")


def time(
    names: Names = None,
    scale: Scale = "demo",
    papers: Papers = "",
    device: Device = "auto",
    again: Annotated[bool, Option("--again", help="Replace timings that still hold.")] = False,
) -> None:
    """Store the latency of paper-size models. Run nothing else on the device meanwhile."""
    from bench.cost.latency import time_experiments
    from bench.engine.devices import leased, make_current
    from bench.engine.job import wanted_device
    from bench.store.costs import is_timed, needs_timing, with_rivals

    request = request_for(scale=scale, papers=papers, device=device, only=",".join(names or []))
    study = request.study
    for name in request.models:
        if name in (names or []) and not is_timed(study, name):
            print(f"{name}: is only counted, so it has no FPS")
    with leased(wanted_device(study, request.config.device)) as (chosen,):
        on_gpu = make_current(chosen).type == "cuda"
        due = [
            name
            for name in request.models
            if is_timed(study, name) and (again or needs_timing(study, name, on_gpu=on_gpu))
        ]
        due = with_rivals(study, due) if on_gpu else due
        timings = time_experiments(study.paper_size, due, chosen, study.scale.cpu_timing)
    for name, latency in timings.items():
        latency.write(path := study.layout.latency(name))
        doubt = latency.disturbance and f", disturbed: {latency.disturbance}"
        print(f"{path}: {latency.with_nms.fps:.3g} FPS on {latency.machine.name}{doubt}")


COMMANDS = (download, weights, prepare, train, evaluate, draw, count, time)
