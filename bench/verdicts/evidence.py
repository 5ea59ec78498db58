"""What cells and claims both need to know of a measurement, in a paper's own terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, product
from statistics import fmean

from bench.spec.formats import COCO
from bench.spec.metrics import kind_of, metric_named
from bench.spec.paper import Paper, Reading
from bench.spec.study import Study
from bench.store.results import Measured, Results
from bench.verdicts.intervals import Difference, Sample
from bench.verdicts.seeds import account

UNDER_OUR_READING = "under our reading"
MOST_OMITTED = 0.2  # points of mAP: half the least gain that either paper rests a part on


def readings_behind(study: Study, names: Iterable[str], metric: str) -> list[Reading]:
    """The guesses that a figure of these experiments rests on."""
    kind = metric_named(metric).rests_on
    wanted = {member for name in names for member in study.lineage(name)}
    return [
        reading
        for paper in study.papers.values()
        for reading in paper.readings
        if kind in reading.affects and wanted.intersection(paper.rests_on(reading))
    ]


def under_our_reading(readings: Iterable[Reading]) -> str:
    topics = "; ".join(dict.fromkeys(reading.topic for reading in readings))
    return topics and f", {UNDER_OUR_READING} ({topics})"


def why_unmeasured(results: Results, name: str, metric: str) -> str:
    study, measured = results.study, results[name]
    kind, experiment = kind_of(metric), study.experiments.get(name)
    if experiment and not experiment.model.trainable and kind != "count":
        return f"Only the layers of {name} are built, to be counted."
    if kind != "accuracy":
        if name in study.imported:
            return f"Only the detections of {name} are here, not its model."
        on_gpu_only = kind == "speed" and study.entries[name].on_request
        done = "timed" if kind == "speed" else "counted"
        return f"{name} has not been {done}{'; that needs a GPU' * on_gpu_only}."
    if measured.runs:
        first = measured.runs[0]
        others = account(measured) * (len(measured.runs) > 1)
        return f"{name} has no scored run (seed {first.seed}: {first.progress}). {others}".strip()
    if study.is_on_request(name):
        return f"{name} trains only when only= names it."
    return f"{name} has not been run."


def other_boxes(results: Results, name: str) -> bool:
    """Whether it predicts horizontal boxes where the labels are oriented."""
    is_oriented = results.study.dataset(results[name].data).benchmark.oriented
    return is_oriented and any(scores.boxes == "upright" for scores in results[name].scores)


def why_incomparable(results: Results, *names: str) -> str:
    """Why these accuracies are not the paper's test; empty if they are."""
    tests = [f"Measured {each}." for each in map(results.other_test, names) if each]
    return " ".join(tests[:1] + flaws(results, *names))


def flaws(results: Results, *names: str) -> list[str]:
    """What would spoil a comparison of these accuracies at any scale."""
    found = []
    for name in names:
        if other_boxes(results, name):
            found.append(
                f"{name} predicts horizontal boxes, and is scored against horizontal labels."
            )
        if _lacks_witness(results[name]) and not results.other_test(name):
            found.append(f"pycocotools has not confirmed every run of {name}; score them again.")
        found += islice(_omissions(results, name), 1)
    # Two rows that we trained may well agree, if their settings hardly differ.
    for first, second in combinations(names, 2) if results.study.imported.keys() & names else ():
        pairs = product(results[first].scores, results[second].scores)
        if any(one.official.repeats(other.official) for one, other in pairs):
            found.append(f"A run of {first} has the same detections as one of {second}.")
    return found


def _lacks_witness(measured: Measured) -> bool:
    return any(s.data.settings.benchmark == COCO and not s.witness for s in measured.scores)


def _omissions(results: Results, name: str) -> Iterator[str]:
    """Only another toolkit's files can leave images out. Our own runs see every one."""
    for seed, scores in results[name].by_seed.items() if name in results.study.imported else ():
        if (omitted := scores.omissions) is None:
            yield f"An earlier release scored {name}, and did not check that it covers every image."
        elif omitted.points > MOST_OMITTED:
            images = [f"on {omitted.images:,} images that hold objects"] * bool(omitted.images)
            classes = [f"of {', '.join(omitted.classes)}"] * bool(omitted.classes)
            yield (
                f"Seed {seed} of {name} has no detection {', or '.join(images + classes)}, "
                f"which stand for {omitted.points:.1f} points."
            )


def usable_protocols(results: Results, paper: str, *names: str) -> list[str]:
    """The paper's plausible ones that these runs have; detections on scenes have none on tiles."""
    dataset = results[names[0]].data
    stated, every = (
        results.study.protocols(paper, dataset),
        results.study.dataset(dataset).protocols,
    )

    def usable(protocols: Iterable[str]) -> list[str]:
        return [each for each in protocols if all(results[n].values(each, "map") for n in names)]

    return usable(stated) or usable(every)[:1]


def map_difference(
    results: Results, name: str, baseline: str, protocol: str, table: Sequence[tuple[str, str]]
) -> Difference | None:
    """`table` lists the pairs that are compared together, this one among them.

    None if the runs were not resampled alike, as after a change to the bootstrap.
    """
    groups = [results[member].under(protocol) for member in (name, baseline)]
    if len({accuracy.resamples_digest for group in groups for accuracy in group}) != 1:
        return None
    first, second = (
        Sample(results[member].values(protocol, "map"), [each.replicates for each in group])
        for member, group in zip((name, baseline), groups, strict=True)
    )
    rows = dict.fromkeys([name, baseline, *(member for pair in table for member in pair)])
    images = groups[0][0].images_by_class or results[name].scores[0].data.val.images
    return Difference(first, second, images, len(table), _paired(results, [*rows], protocol))


def _paired(results: Results, rows: Sequence[str], protocol: str) -> list[list[float]] | None:
    """(rows, seeds): the first two, and each other row that has their seeds and their recipe.

    Another toolkit's runs never pair: whoever lists them chooses their order.
    """
    study, seeds = results.study, results[rows[0]].by_seed.keys()

    def values(name: str) -> list[float]:
        scored = {
            seed: each.protocols.get(protocol) for seed, each in results[name].by_seed.items()
        }
        found = (each.value("map") for seed in seeds if (each := scored.get(seed)))
        return [value for value in found if value is not None]

    if study.imported.keys() & rows[:2] or results[rows[1]].by_seed.keys() != seeds:
        return None
    first = study.paper_size.experiment(rows[0])  # a scale may give each row a rate of its own
    alike = [
        name
        for name in rows[2:]
        if (other := study.paper_size.experiments.get(name))
        and (other.data, other.recipe) == (first.data, first.recipe)
    ]
    return [each for each in map(values, [*rows[:2], *alike]) if len(each) == len(seeds)]


def kinds_of_error(
    results: Results, name: str, baseline: str
) -> dict[str, tuple[float, float]] | None:
    """The points of AP50 that each kind costs either, as the mean over seeds."""
    own, base = ([s.errors or {} for s in results[member].scores] for member in (name, baseline))
    kinds = [kind for kind in own[0] if all(kind in each for each in own + base)]
    return {k: (fmean(e[k] for e in own), fmean(e[k] for e in base)) for k in kinds} or None


def is_papers_gpu(paper: Paper, gpu: str | None) -> bool:
    """ "RTX 3090" is "NVIDIA GeForce RTX 3090", and not the 3090 Ti."""

    def letters(name: str) -> str:
        return re.sub(r"[^a-z0-9]", "", name.lower())

    return bool(gpu and paper.gpu) and letters(gpu or "").endswith(letters(paper.gpu))


def timing_device(results: Results, paper: Paper, *names: str) -> str | None:
    """The most telling device that all were timed on: the paper's GPU, another GPU, a CPU."""
    first, *others = (results[name].latency for name in names)
    shared = {key: each.machine.gpu for key, each in first.items() if all(key in o for o in others)}
    ranked = sorted(
        shared, key=lambda key: (not is_papers_gpu(paper, shared[key]), not shared[key])
    )
    return ranked[0] if ranked else None
