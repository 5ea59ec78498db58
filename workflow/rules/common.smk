import re
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from bench.collector import spare_the_collector
from bench.engine.allocator import KEEP_MEMORY
from bench.engine.cards import visible_cards
from bench.errors import DetreproError
from bench.files import PROJECT, WORKFLOW, value_digest
from bench.planning.markers import take_over_markers
from bench.planning.plan import Plan, make_plan
from bench.spec.models import pretrained_backbone
from bench.spec.request import MAX_SEEDS, read_request


@contextmanager
def one_line_errors():
    try:
        yield
    except DetreproError as error:
        sys.exit(f"error: {error}")


def folder_with_package():
    """For a conda environment to import it from. A wheel's own folder would hide its libraries."""
    if (PROJECT / "bench").is_dir():
        return PROJECT
    folder = Path(".snakemake", "packages", value_digest(str(PROJECT))[:12]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "bench").symlink_to(PROJECT.parent)
    return folder


spare_the_collector()
with one_line_errors():
    request = read_request(config)
    if workflow.is_main_process:
        plan = make_plan(request, visible_cards())
        markers_lock = take_over_markers(plan)
    else:  # a cluster's node reads this file again, only to run the one job that it was given
        plan = Plan(request, visible_cards(), unprepared=[], runs=[])

study, settings = request.study, request.config
marker = study.layout.marker
LOGS, BENCHMARKS = study.layout.folder / "logs", study.layout.folder / "benchmarks"

# Snakemake reruns a job whose benchmark is older than an input, and the markers were just renewed.
if workflow.is_main_process and markers_lock:
    for stored in BENCHMARKS.rglob("*.tsv"):
        stored.touch()

ENVIRONMENT = str(WORKFLOW / "envs" / "detrepro.yaml")
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    DETREPRO = ["env", f"PYTHONPATH={folder_with_package()}", "python", "-m", "bench"]
else:  # Snakemake's own interpreter, so that the environment need not be activated
    DETREPRO = [sys.executable, "-m", "bench"]
STUDY = [f"--scale={settings.scale}", f"--papers={settings.papers}"]
HOW = [f"--device={settings.device}", f"--gpus={settings.gpus}", f"--stale={settings.stale}"]
HOW += [f"--micro-batch={settings.micro_batch}"] if settings.micro_batch else []
HOW += {True: ["--compile"], False: ["--no-compile"], None: []}[settings.compile]
HOW += [] if settings.stop_early else ["--no-stop-early"]
ALLOCATOR = " ".join(map("=".join, KEEP_MEMORY.items()))
CLUSTER_CORES = 8  # for each GPU; enough to feed an H100
BEFORE_RUNS = 2 * MAX_SEEDS + 2  # a priority
MOST_LOADERS = 32  # each holds two batches in shared memory

# Set here, since any --resources on the command line would erase a profile's.
if plan.gpus and "gpu" not in workflow.global_resources:
    workflow.register_resource("gpu", plan.gpus)


wildcard_constraints:
    dataset="|".join(map(re.escape, study.datasets)),
    experiment="|".join(map(re.escape, study.entries)),
    seed=r"\d+",


def log_file(job):
    return f"{LOGS}/{job}.log"


def benchmark_file(job):
    return f"{BENCHMARKS}/{job}.tsv"


def options(others=()):
    """As a function, or Snakemake would take braces in a user's path for wildcards."""
    return lambda _: [*STUDY, *others]


def prepared_data(wildcards):
    return marker("prepared", study.data_of(wildcards.experiment))


def imagenet_weights(wildcards):
    backbone = pretrained_backbone(study.experiment(wildcards.experiment).model)
    return ancient(marker("weights")) if backbone else []


def detections(wildcards):
    if wildcards.experiment in study.imported:
        return prepared_data(wildcards)
    return marker("trained", wildcards.experiment, wildcards.seed)


def is_planned(rule):
    return any(job.rule.name == rule for job in workflow.dag.jobs)


def priority_of_a_run(wildcards):
    """Seed by seed, so that a whole table exists early. Each paper's headline pair leads."""
    leads = any(wildcards.experiment in pair for pair in request.headlines.values())
    return 2 * (MAX_SEEDS - int(wildcards.seed)) + leads


def threads_of_a_run(wildcards):
    """On a GPU they are the loader's. On a CPU, one run gains little from more than 16."""
    if plan.uses_gpu:
        each = workflow.cores // max(plan.gpus, 1) if workflow.local_exec else CLUSTER_CORES
        return settings.gpus * min(max(each, 1), MOST_LOADERS)
    every_core = min(workflow.cores, 16)
    return settings.gpus * study.scale.threads if study.scale.threads else every_core


def timing_device():
    """Never auto, so that a job that was given a GPU and cannot use it fails."""
    return "cuda" if plan.uses_gpu and (plan.gpus or not workflow.local_exec) else "cpu"


def closing_words():
    lines = [f"\nThe report is at {study.layout.report.resolve()}"]
    if study.scale.generated:
        lines += [
            "\nThat was generated data. For real data, `detrepro plan` prices either of these:",
            "  --config scale=sample   # tens of core-hours, on a CPU",
            "  --config scale=paper    # weeks, on GPUs",
        ]
    return "\n".join(lines)
