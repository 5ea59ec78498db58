"""The stages of `benchmarks.gpu`. Each runs in an empty folder, and yields what it measured."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import torch
import yaml

from bench.cost.latency import time_experiments
from bench.engine.cards import visible_cards
from bench.engine.devices import make_current
from bench.engine.estimate import seconds_a_step
from bench.engine.execution import on_device
from bench.engine.machine import plan_execution
from bench.engine.memory import training_memory
from bench.files import PROJECT, WORKFLOW
from bench.gate.reference import Reference
from bench.gate.stages import network
from bench.models.build import build_detector
from bench.spec.base import Settings, layered
from bench.spec.layout import Layout
from bench.spec.loading import load_study
from bench.spec.request import Hardware
from bench.store.costs import REFERENCE_LATENCY, is_timed
from bench.store.records import Scores, Training
from benchmarks import training
from benchmarks.measure import DETREPRO, require, run

_SCALE, _LAYOUT = "--scale=trial.yaml", Layout("trial")
_MAP_TOLERANCE = 15  # points: a seed of the demo's, in bfloat16, against the accepted mean
_OUTPUT_TOLERANCE = 1e-3
_SHORT = {"recipe": {"steps": 60}}


def run_stage(name: str, *, device: str) -> Iterator[str]:
    stages = (resume, agree, latency, batches, peer, nccl)
    return {stage.__name__: stage for stage in stages}[name](device)


def resume(device: str) -> Iterator[str]:
    """Kill and continue a run of each family, and hold one's accuracy against the demo's.

    The YOLO run is cut short: a narrow step launches as many kernels as a wide one, so the demo's
    600 would take longer than any other stage.
    """
    _write_scale({"experiments": {"dota": _SHORT}})
    for name, data in (("dlmfcos", "voc"), ("yolo-faster", "dota")):
        files, began = _LAYOUT.run(name, 0), time.monotonic()
        train = [*DETREPRO, "train", name, _SCALE, f"--device={device}", "--workers=2"]
        run(*DETREPRO, "prepare", data, _SCALE)
        _write_scale({"checkpoint_seconds": 0, "experiments": {"dota": _SHORT}})
        with subprocess.Popen(train, stdout=subprocess.DEVNULL) as first:
            while first.poll() is None and not files.checkpoint.exists():
                time.sleep(0.05)
            first.kill()
        _write_scale({"experiments": {"dota": _SHORT}})  # saving at every turn would dominate
        run(*train)
        *earlier, last = Training.read(files.training).sittings
        require(bool(earlier) and last.machine.device == device, f"{name} did not resume")
        took = time.monotonic() - began
        yield f"{name}: resumed at step {last.first_step} in {last.precision}; {took:.0f} s in all"
    run(*DETREPRO, "evaluate", "dlmfcos", _SCALE)
    found = Scores.read(_LAYOUT.run("dlmfcos", 0).scores).protocols["all-point"].value("map") or 0
    (seeds,) = Reference.read(PROJECT / Layout("demo").reference).accuracy["dlmfcos"].values()
    require(abs(found - fmean(seeds)) <= _MAP_TOLERANCE, f"dlmfcos scores {found:.1f}")
    yield f"dlmfcos: mAP {found:.1f}, against {fmean(seeds):.1f} accepted"


def agree(device: str) -> Iterator[str]:
    study, chosen, worst = load_study("demo"), _opened(device), 0.0
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for name in study.select_runs([]):
            model, classes = study.experiment(name).model, study.class_count(name)
            there = dict(network(on_device(build_detector(model, classes), chosen), classes))
            for key, values in network(build_detector(model, classes), classes):
                gaps = (
                    abs(a - b) / max(abs(a), 1) for a, b in zip(values, there[key], strict=True)
                )
                worst = max(worst, *gaps)
                require(worst <= _OUTPUT_TOLERANCE, f"{name}'s {key}: {there[key]}, not {values}")
    yield f"Losses and boxes in float32 agree with the CPU's to {worst:.1g}"


def latency(device: str) -> Iterator[str]:
    study, chosen = load_study("demo"), _opened(device)
    printed = {row.experiment for p in study.papers.values() for t in p.tables for row in t.rows}
    rows = [name for name in study.experiments if name in printed and is_timed(study, name)]
    rows = rows if device == "cuda" else ["dlmfcos", "retinanet-coco"]
    timings = time_experiments(study.paper_size, rows, chosen, study.scale.cpu_timing)
    for name, timing in timings.items():
        if gpu := re.sub(r"\W+", "-", timing.machine.gpu or "").strip("-").lower():
            timing.write(REFERENCE_LATENCY / gpu / f"{name}.json")
        yield f"{name}: {timing.with_nms.fps:.3g} FPS on {timing.machine.name}"


def batches(device: str) -> Iterator[str]:
    """Real steps at the papers' batch sizes, loader included, beside what `plan` estimates."""
    study = load_study("paper" if device == "cuda" else "demo")
    how = plan_execution(study.scale, Hardware(), _opened(device))
    for name in ("dlmfcos", "fcos-coco", "dlmfcos-coco", "yolov5s", "yolo-faster"):
        experiment, peak = study.experiment(name), ""
        batch = experiment.recipe.batch
        seconds = seconds_a_step(experiment, study.dataset(experiment.data), how)
        if how.on_gpu:
            peak = f" and a peak of {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB"
            torch.cuda.reset_peak_memory_stats()
        memory = training_memory(experiment, study.class_count(name), bfloat16=how.bfloat16)
        estimate = f"{memory.for_batch(batch):.1f} GiB estimated"
        yield f"{name}: {batch / seconds:.0f} images a second{peak}; {estimate}"


def peer(device: str) -> Iterator[str]:
    scale = "paper" if device == "cuda" else "sample"
    ours, theirs = (training.train(who, "fcos", scale, device) for who in ("ours", "torchvision"))
    yield f"fcos at {scale} size: ours {ours.output}"
    yield f"fcos at {scale} size: torchvision's {theirs.output}"


def nccl(device: str) -> Iterator[str]:
    """On a CPU, the same through Gloo."""
    if device == "cuda" and len(visible_cards()) < 2:
        yield "not tried, since it needs two GPUs"
        return
    _write_scale({"experiments": {"voc": _SHORT}})
    run(*DETREPRO, "prepare", "voc", _SCALE)
    run(*DETREPRO, "train", "fcos", _SCALE, f"--device={device}", "--gpus=2")
    record = Training.read(_LAYOUT.run("fcos", 0).training)
    first, *_, last = record.loss_curve.values()
    require(record.sittings[0].processes == 2 and last < first, "two processes did not learn")
    yield f"fcos in two processes: the loss fell from {first:.2f} to {last:.2f}"


def _opened(device: str) -> torch.device:
    return make_current(torch.device(device, 0))


def _write_scale(changes: Settings) -> None:
    demo = yaml.safe_load((WORKFLOW / "scales/demo.yaml").read_text())
    settings = layered(demo, {"mixed_precision": True, "curve": {"points": 1}, **changes})
    Path("trial.yaml").write_text(yaml.safe_dump(settings))
