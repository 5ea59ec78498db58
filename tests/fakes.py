"""Result files with chosen figures, so that verdicts and the report are tested without training."""

import csv

import numpy as np

from bench.data.origin import Origin
from bench.files import write_text
from bench.rendering import stamp
from bench.rendering.exports import exports
from bench.spec import readings
from bench.spec.sources import load_sources
from bench.store import code, costs, records
from bench.store.code import code_digest
from bench.store.costs import model_digest, other_sizes, probe_digest
from bench.store.results import gather
from bench.verdicts.review import review


def machine(gpu=None):
    return records.Machine(
        device="cuda" if gpu else "cpu", gpu=gpu, cpu="Chip", threads=8, memory="64 GB",
        system="Linux", versions={"python": "3.12", "torch": "2.11"}, commit="abc123",
    )  # fmt: skip


def data_summary(study, dataset, train_images=None, digest="data"):
    spec = study.dataset(dataset)

    def split(name, images):
        counts = dict.fromkeys(("empty_images", "objects", "difficult", "crowd"), 1)
        labels = load_sources().labels.get(dataset, {}).get(name)
        return records.SplitSummary(
            parts=("part",), images=images, digest=digest, labels=labels, **counts
        )

    return records.DataSummary(
        settings=spec,
        classes=spec.class_names or ("person", "kite"),
        train=split("train", train_images or spec.train.official_images),
        val=split("val", spec.val.official_images),
        source_digest=Origin(study.layout.generated, generated=True).digest(spec),
    )


def store_runs(
    study,
    name,
    maps,
    *,
    others=None,
    image_noise=0.05,
    seed_noise=1,
    gpu="Card",
    data=None,
    weights="weights",
    errors=None,
):
    """One run for each mAP. `others` is added to it under every protocol but the official one."""
    experiment = study.experiment(name)
    data = data or data_summary(study, experiment.data)
    shared = np.random.default_rng(0).normal(0, 2, 200)  # what pairing cancels
    own = np.random.default_rng(list(name.encode())).normal(0, image_noise, 200)
    sitting = records.Sitting(
        first_step=0, machine=machine(gpu), processes=1, micro_batch=experiment.recipe.batch,
        precision="float32", compiled=False,
    )  # fmt: skip
    # Each seed's own luck with the images, which cancels in their mean.
    luck = np.random.default_rng([0, *name.encode()]).normal(0, seed_noise, (len(maps), 200))
    luck -= luck.mean(axis=0) * (len(maps) > 1)
    witness = records.Witness(program="pycocotools", figures={})
    for seed, official in enumerate(maps):
        files = study.layout.run(name, seed)
        records.Training(
            settings=experiment.training, seed=seed, data_digest=data.train.digest,
            code_digest=code_digest(code.TRAINING, experiment.model), backbone_digest=None,
            steps=10, total_steps=10, seconds=60, sittings=[sitting],
            loss_curve={5: 2, 10: 1}, ap50_curve={5: 40, 10: official}, weights_digest=weights,
        ).write(files.training)  # fmt: skip
        detecting = records.Detecting(
            source_digest=weights, inference=experiment.inference, data_digest=data.val.digest,
            code_digest=code_digest(code.DETECTING, experiment.model), detections=1,
        )  # fmt: skip
        detecting.write(files.detecting)
        protocols = {}
        for protocol in data.settings.protocols:
            value = official + (others or 0) * bool(protocols)
            protocols[protocol] = records.Accuracy(
                figures=dict.fromkeys(("map", "ap50", "ap75"), value),
                per_class={each: None if each == "bird" else value for each in data.classes},
                replicates=(value + shared + own + luck[seed]).tolist(),
                resamples_digest="resamples",
            )
        horizontal = experiment.model.family != "yolo"
        records.Scores(
            data=data, detecting_digest=detecting.fingerprint(), protocols=protocols,
            code_digest=code.scoring_digest(data.settings),
            boxes="upright" if horizontal else "oriented",
            witness=witness if experiment.data == "coco" else None,
            precision={each: [1, 0.8, 0] for each in data.classes}, errors=errors,
        ).write(files.scores)  # fmt: skip


def store_counts(study, name, millions, gmac, gmac_elsewhere=1, alternatives=None):
    """`alternatives` gives, by name, the factor by which one changes both counts."""
    params, macs = round(millions * 1e6), round(gmac * 1e9)
    experiment = study.paper_size.experiment(name)
    sizes = other_sizes(study, name)
    parts = {"backbone": (params - 2, macs // 2), "neck": (1, 0), "head": (1, macs - macs // 2)}
    records.Counts(
        params=params, macs=macs, input=experiment.input.canvas, uncounted=["batch_norm"],
        classes=study.paper_size.class_count(name),
        parts={part: records.Cost(params=p, macs=m) for part, (p, m) in parts.items()},
        macs_at={records.size_key(s): round(gmac_elsewhere * 1e9) for s in sizes},
        settings_digest=model_digest(study.paper_size, name),
        code_digest=code_digest(code.COUNTING, experiment.model),
    ).write(study.layout.counts(name))  # fmt: skip
    for paper in costs.papers_with_alternatives(study, name):
        axes = filter(readings.changes_the_model, readings.open_readings(study, paper, name))
        factors = np.ones(1)
        for reading in axes:
            own = [1, *((alternatives or {}).get(key, 1) for key in reading.alternatives)]
            factors = np.outer(factors, own).ravel()
        records.AlternativeCounts(
            params=(params * factors).round().tolist(),
            macs={
                records.size_key(size): (factors * (gmac_elsewhere * 1e9 if size else macs))
                .round()
                .tolist()
                for size in readings.counted_sizes(study, paper, name)
            },
            **costs.alternatives_digests(study, paper, name),
        ).write(study.layout.alternative_counts(paper, name))


def store_latency(study, name, fps, gpu, params=1, path=None, graph=1, **facts):
    """`graph` is how many times as fast it runs as a CUDA graph; None if it fits none."""

    def around(ms):
        return records.Quartiles(q1_ms=0.99 * ms, median_ms=ms, q3_ms=1.01 * ms)

    quartiles = around(1000 / fps)
    records.Latency(
        input=(1, 1), params=params, precision="float32", warmup=1, passes=3, machine=machine(gpu),
        load={"objects": 50, "candidates": 1000}, network=quartiles, with_nms=quartiles,
        graph=around(1000 / fps / graph) if gpu and graph else None, **facts,
        settings_digest=model_digest(study.paper_size, name),
        code_digest=code_digest(code.TIMING, study.paper_size.experiment(name).model),
    ).write(path or study.layout.latency(name))  # fmt: skip


def store_probe(study, name, figures):
    records.Probe(
        figures=figures,
        settings_digest=probe_digest(study, name),
        code_digest=code_digest(code.PROBING, study.experiment(name).model),
    ).write(study.layout.probe(name))


def edit(monkeypatch, part):
    """As if the logic of every definition in that part of the package had changed."""
    original = code._ours

    def edited(*arguments):
        digest, files = original(*arguments)
        touched = {name: f"{each}!" for name, each in files.items() if f"bench/{part}" in name}
        return code.Code(digest + "!" * bool(touched), files | touched)

    monkeypatch.setattr(code, "_ours", edited)
    monkeypatch.setattr(stamp, "is_current", lambda study: False)  # a real edit changes a file


def write_csv_files(study):
    """What the report would write as CSV, without its page, tables and charts."""
    results = gather(study)
    for name, text in exports(results, [review(results, each) for each in study.papers]).items():
        write_text(study.layout.table(name), text)


def read_table(study, name):
    with study.layout.table(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
