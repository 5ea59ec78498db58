"""Stored counts, timings and probes, which belong to a model and need no training."""

from collections.abc import Sequence

from bench.files import PROJECT, value_digest
from bench.spec import readings
from bench.spec.study import Catalogue, Study
from bench.store.code import COUNTING, PROBING, TIMING, Step, alternatives_digest, code_digest
from bench.store.records import AlternativeCounts, Counts, Latency, Probe, joint_digest

# Timings that were committed, in one folder for each GPU.
REFERENCE_LATENCY = PROJECT / "results" / "reference" / "latency"


def model_digest(catalogue: Catalogue, name: str) -> str:
    """Of every setting that the network, its input and its post-processing depend on."""
    settings = catalogue.experiment(name).model_dump(mode="json", exclude={"recipe"})
    return value_digest([settings, catalogue.class_count(name)])


def probe_digest(study: Study, name: str) -> str:
    """A probe also takes steps, by this scale's recipe and by the paper's."""
    return joint_digest(study.experiment(name), study.paper_size.experiment(name))


def other_sizes(study: Study, name: str) -> list[tuple[int, int]]:
    """The inputs, other than its own, at which a paper counts this model's operations."""
    sizes = {p.operations.input for p in study.papers.values() if name in p.members}
    return sorted(filter(None, sizes - {study.paper_size.experiment(name).input.canvas}))


def find_counts(study: Study, name: str) -> Counts | None:
    counts = Counts.find(study.layout.counts(name))
    return counts if counts and _holds(counts, study, name, COUNTING) else None


def has_every_count(study: Study, name: str) -> bool:
    counts = find_counts(study, name)
    return counts is not None and all(map(counts.macs_for, other_sizes(study, name)))


def papers_with_alternatives(study: Study, name: str) -> list[str]:
    return [paper for paper in study.papers if readings.open_readings(study, paper, name)]


def alternatives_digests(study: Study, paper: str, name: str) -> dict[str, str]:
    """What a record of its counts under that paper's readings rests on."""
    variants = list(readings.single_changes(study, paper, name))
    settings = [
        model_digest(study.paper_size, name),
        [len(each.alternatives) for each in readings.open_readings(study, paper, name)],
        [each.model_dump(mode="json", include={"model", "input"}) for each in variants],
        readings.counted_sizes(study, paper, name),
    ]
    code = alternatives_digest(
        each.model for each in (study.paper_size.experiment(name), *variants)
    )
    return {"settings_digest": value_digest(settings), "code_digest": code}


def find_alternative_counts(study: Study, paper: str, name: str) -> AlternativeCounts | None:
    """Those made for the row's own paper serve any other that adds no reading to them."""
    for source in dict.fromkeys([paper, study.paper_of(name)]):
        if stored := AlternativeCounts.find(study.layout.alternative_counts(source, name)):
            today = alternatives_digests(study, paper, name)
            is_current = stored.code_digest == today["code_digest"] or study.layout.published
            if is_current and stored.settings_digest == today["settings_digest"]:
                return stored
    return None


def find_probe(study: Study, name: str) -> Probe | None:
    probe = Probe.find(study.layout.probe(name))
    return probe if probe and _holds(probe, study, name, PROBING) else None


def find_latency(study: Study, name: str) -> Latency | None:
    latency = Latency.find(study.layout.latency(name))
    return latency if latency and _holds(latency, study, name, TIMING) else None


def needs_counting(study: Study, name: str) -> bool:
    unprobed = is_probed(study, name) and not find_probe(study, name)
    papers = papers_with_alternatives(study, name)
    has_alternatives = all(find_alternative_counts(study, paper, name) for paper in papers)
    return unprobed or not (has_every_count(study, name) and has_alternatives)


def is_probed(study: Study, name: str) -> bool:
    return study.experiment(name).model.probed


def is_timed(study: Study, name: str) -> bool:
    """A network that is only counted decodes no boxes, so its FPS would flatter it."""
    return name in study.experiments and study.experiment(name).model.trainable


def needs_timing(study: Study, name: str, *, on_gpu: bool) -> bool:
    """A GPU's timing is kept on a machine without one, and a CPU's gives way to it."""
    if not is_timed(study, name) or (study.entries[name].on_request and not on_gpu):
        return False
    latency = find_latency(study, name)
    return latency is None or (on_gpu and latency.machine.gpu is None)


def with_rivals(study: Study, names: Sequence[str]) -> list[str]:
    """They, and the models that claims about speed link them to, which must be timed with them."""
    claims = (claim for paper in study.papers.values() for claim in paper.claims.values())
    pairs = [{each.baseline, each.experiment} for each in claims if each.metric == "fps"]
    linked = set(names)
    for _ in pairs:
        linked = linked.union(*(pair for pair in pairs if pair & linked))
    return [name for name in study.experiments if name in linked and is_timed(study, name)]


def reference_latencies(study: Study, name: str, counts: Counts | None) -> list[Latency]:
    """Few can repeat these, so they outlive an edit of the code that leaves the model's size."""
    stored = map(Latency.read, sorted(REFERENCE_LATENCY.glob(f"*/{name}.json")))
    sized = (each for each in stored if counts is None or each.params == counts.params)
    return [each for each in sized if _is_of_model(each, study, name)]


def _holds(record: Counts | Latency | Probe, study: Study, name: str, step: Step) -> bool:
    """A published record stands whatever has become of the code, as a published run does."""
    catalogue = study if isinstance(record, Probe) else study.paper_size
    is_current = record.code_digest == code_digest(step, catalogue.experiment(name).model)
    return _is_of_model(record, study, name) and (is_current or study.layout.published)


def _is_of_model(record: Counts | Latency | Probe, study: Study, name: str) -> bool:
    """An earlier release had other settings to digest, so its word is taken for the name."""
    is_probe = isinstance(record, Probe)
    digest = probe_digest(study, name) if is_probe else model_digest(study.paper_size, name)
    return record.of_earlier_release or record.settings_digest == digest
