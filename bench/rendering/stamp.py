"""Whether the last rendering still holds. Every workflow asks, so this reads no record."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

from bench.errors import DetreproError
from bench.files import PROJECT, WORKFLOW, file_digest, is_litter, value_digest
from bench.spec import readings
from bench.spec.layout import STUDY_SCALE, Layout
from bench.spec.study import Study
from bench.store import code, costs
from bench.store.records import Record

REFERENCE = Layout(STUDY_SCALE, published=True)
_RECORDS = (
    "runs/* runs/*/* runs/*/*/* counts/**/* latency/* probes/* examples/* data/*/summary.json"
)
_STEPS = (code.TRAINING, code.DETECTING, code.COUNTING, code.TIMING)


class Stamp(Record):
    sources: str  # empty while the files are being written
    files: Mapping[str, list[str]]  # by path, the digest of each version that is ours

    @classmethod
    def of(cls, layout: Layout) -> Stamp:
        try:
            return cls.read(layout.stamp)
        except DetreproError:
            return cls(sources="", files={})

    def made(self, path: Path) -> bool:
        return path.is_file() and file_digest(path) in self.files.get(path.as_posix(), ())


def is_current(study: Study) -> bool:
    stamp = Stamp.of(study.layout)
    return stamp.sources == sources_digest(study) and all(map(stamp.made, map(Path, stamp.files)))


def sources_digest(study: Study) -> str:
    """Of all that the page is made from."""
    specs = (study.scale, *study.papers.values(), *study.datasets.values())
    return value_digest(
        [
            [*study.papers, *(spec.model_dump_json() for spec in specs)],
            sorted(_state(path) for path in _files(study) if not is_litter(path)),
            list(_own_code(study)),
            [version(name) for name in ("matplotlib", "pandas", "scipy")],
            study.scale.generated and REFERENCE.runs.exists() and REFERENCE.report.exists(),
        ]
    )


def _files(study: Study) -> Iterator[Path]:
    for pattern in _RECORDS.split():
        yield from study.layout.folder.glob(pattern)
    for path in (path for each in study.imported.values() for path in each.detections):
        yield from (path, *path.glob("*"))
    yield from costs.REFERENCE_LATENCY.glob("*/*")
    yield from Path(__file__).parents[1].rglob("*.py")
    yield from (PROJECT / "report" / "templates").glob("*")
    yield from WORKFLOW.glob("*.yaml")
    if study.scale.generated:
        yield PROJECT / REFERENCE.report


def _state(path: Path) -> str:
    """A folder counts only by being there, since taking a lock in it changes its time."""
    try:
        stat = path.stat()
    except OSError:
        return f"{path} is missing"
    return f"{path} {path.is_dir() or (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)}"


def _own_code(study: Study) -> Iterator[object]:
    """A user's parts may import from anywhere, so only their digests tell of a change."""
    try:
        for name, experiment in study.experiments.items():
            for model in (experiment.model, study.paper_size.experiment(name).model):
                if model.own_parts:
                    yield [code.code_digest(step, model) for step in _STEPS]
            for paper in costs.papers_with_alternatives(study, name):
                if is_own(paper) and any(
                    each.model.own_parts for each in readings.single_changes(study, paper, name)
                ):
                    yield costs.alternatives_digests(study, paper, name)
    except DetreproError as error:  # the page will say so
        yield str(error)


def is_own(paper: str) -> bool:
    """Whether the user gave its file with papers=."""
    return not (WORKFLOW / "papers" / f"{paper}.yaml").exists()
