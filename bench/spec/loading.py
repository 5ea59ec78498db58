"""From the YAML files to a study in which every name is known to refer to something."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.errors import DetreproError
from bench.files import WORKFLOW
from bench.spec.base import Settings, parse, require_known, unknown
from bench.spec.dataset import DatasetSpec
from bench.spec.experiment import Experiment, Imported
from bench.spec.layout import Layout
from bench.spec.metrics import class_of, kind_of, metric_named
from bench.spec.models import anchored, derived
from bench.spec.paper import ALTERNATIVE_JOINT, Entry, Paper, Place
from bench.spec.readings import changes_the_model, check_alternatives
from bench.spec.scale import Scale
from bench.spec.scaling import scaled
from bench.spec.study import Catalogue, Study
from bench.spec.yaml_files import read_yaml


def load_study(scale: str, own_papers: Sequence[Path] = (), named: Sequence[str] = ()) -> Study:
    """Resolve everything at `scale`: the name of one under workflow/scales, or a YAML file.

    An alternative reading becomes a row only if it is `named`, or has been run.
    """
    scale_file = _scale_file(scale)
    scale_spec = parse(Scale, read_yaml(scale_file), scale_file)
    papers = _read_papers([*sorted((WORKFLOW / "papers").glob("*.yaml")), *own_papers])
    layout = Layout(scale_file.stem)
    stored = [*layout.stored_experiments(), *replace(layout, published=True).stored_experiments()]
    papers = _with_alternative_rows(_with_filled_rows(papers), named, stored)
    datasets = _datasets(papers)
    experiments, imported = _experiments(papers, datasets)
    entries = {name: e for paper in papers.values() for name, e in paper.experiments.items()}
    ours = [name for file in papers if file not in own_papers for name in papers[file].experiments]

    shrunk = scaled(full := Catalogue(datasets, experiments), scale_spec, scale_file, entries, ours)
    study = Study(
        shrunk.datasets,
        shrunk.experiments,
        scale_spec,
        layout,
        {file.stem: paper for file, paper in papers.items()},
        imported,
        paper_size=full,
        spared=frozenset(name for name in ours if experiments[name].data in scale_spec.on_request),
    )
    for file, paper in papers.items():
        _check_references(paper, study, file)
        if file in own_papers:
            check_alternatives(study, paper, file)
            _check_filled_rows(paper, study, file)
    return study


def _scale_file(scale: str) -> Path:
    known = {file.stem: file for file in sorted((WORKFLOW / "scales").glob("*.yaml"))}
    if scale.lower().endswith((".yaml", ".yml")):
        path = Path(scale).expanduser()
        is_ours = path.stem in known and path.resolve() == known[path.stem].resolve()
        if path.stem in (*known, "reference") and not is_ours:
            raise DetreproError(
                f"{path}: would overwrite results/{path.stem}; give it another name"
            )
        return path
    if scale not in known:
        raise unknown("scale", scale, known)
    return known[scale]


def _read_papers(files: Sequence[Path]) -> dict[Path, Paper]:
    papers: dict[Path, Paper] = {}
    for file in files:
        if file.stem in (other.stem for other in papers):
            raise DetreproError(f"{file}: there is already a paper of this name; rename the file")
        paper = parse(Paper, read_yaml(file), file)
        for alternative in (a for each in paper.readings for a in each.alternatives.values()):
            alternative.model.update(anchored(alternative.model, file.parent))
        papers[file] = paper.model_copy(update={"short_title": paper.short_title or file.stem})
    return papers


def _with_filled_rows(papers: Mapping[Path, Paper]) -> dict[Path, Paper]:
    filled, files = dict(papers), {file.stem: file for file in papers}
    for file, paper in papers.items():
        for name, entry in paper.experiments.items():
            for place in entry.fills:
                require_known("paper", [place.paper], files, where := f"{file}: {name}")
                try:
                    filled[files[place.paper]] = _filled(filled[files[place.paper]], place, name)
                except ValueError as error:
                    raise DetreproError(f"{where}: {error}") from error
    return filled


def _filled(paper: Paper, place: Place, experiment: str) -> Paper:
    table = paper.table(place.table)
    if (row := table.row(place.row)).experiment:
        raise ValueError(f"{row.experiment} already fills {place.row} in Table {place.table}")
    rows = [
        each.model_copy(update={"experiment": experiment}) if each is row else each
        for each in table.rows
    ]
    changed = table.model_copy(update={"rows": tuple(rows)})
    tables = tuple(changed if each is table else each for each in paper.tables)
    return paper.model_copy(update={"tables": tables})


def _with_alternative_rows(
    papers: Mapping[Path, Paper], named: Sequence[str], stored: Sequence[str]
) -> dict[Path, Paper]:
    """EXPERIMENT--ALTERNATIVE is a row that changes that one reading. A third name may follow."""
    files = {name: file for file, paper in papers.items() for name in paper.experiments}
    rows = {file: dict(paper.experiments) for file, paper in papers.items()}
    for name in dict.fromkeys([*named, *stored]):
        parents = [each for each in files if name.startswith(each + ALTERNATIVE_JOINT)]
        if name not in files and (parent := max(parents, key=len, default=None)):
            try:
                rows[files[parent]] |= _alternative_rows(papers[files[parent]], parent, name)
            except DetreproError:
                if name in named:  # a stored folder that is no row is reported with the results
                    raise
    return {f: paper.model_copy(update={"experiments": rows[f]}) for f, paper in papers.items()}


def _alternative_rows(paper: Paper, parent: str, name: str) -> dict[str, Entry]:
    """Each changes one reading of the row before it."""
    readings = {
        key: reading
        for reading in filter(changes_the_model, paper.readings)
        if parent in paper.rests_on(reading)
        for key in reading.alternatives
    }
    chosen = name.removeprefix(parent + ALTERNATIVE_JOINT).split(ALTERNATIVE_JOINT)
    require_known("alternative", chosen, readings, parent)
    if len({readings[key].topic for key in chosen}) < len(chosen):
        raise DetreproError(f"{name}: names two alternatives of one reading")
    rows = {}
    for key in chosen:
        entry = Entry(parent=parent, on_request=True, **readings[key].alternatives[key].changes)
        rows[parent := parent + ALTERNATIVE_JOINT + key] = entry
    return rows


def _datasets(papers: Mapping[Path, Paper]) -> dict[str, DatasetSpec]:
    ours = WORKFLOW / "datasets.yaml"
    datasets = {name: parse(DatasetSpec, spec, ours) for name, spec in read_yaml(ours).items()}
    for file, paper in papers.items():
        for name, spec in paper.datasets.items():
            if datasets.setdefault(name, spec) != spec:
                raise DetreproError(f"{file}: there is already a data set named {name!r}")
    return datasets


def _experiments(
    papers: Mapping[Path, Paper], datasets: Mapping[str, DatasetSpec]
) -> tuple[dict[str, Experiment], dict[str, Imported]]:
    files: dict[str, Path] = {}
    for file, paper in papers.items():
        for name in paper.experiments:
            if files.setdefault(name, file) != file:
                raise DetreproError(f"{file}: {files[name].name} already has a row named {name!r}")
    entries = {name: papers[file].experiments[name] for name, file in files.items()}

    def inherited(name: str, heirs: tuple[str, ...] = ()) -> Settings:
        where, entry, own = f"{files[name]}: {name}", entries[name], entries[name].changes
        if name in heirs:
            raise DetreproError(f"{where}: is its own ancestor")
        if entry.model:
            own["model"] = anchored(entry.model, files[name].parent)
        if entry.parent is None:
            needed = (
                ("data",) if entry.detections else ("data", "model", "input", "recipe", "inference")
            )
            if lacking := [key for key in needed if key not in own]:
                hint = "name a parent, such as `parent: fcos`, or give its"
                raise DetreproError(f"{where}: {hint} {', '.join(lacking)}")
            return own
        require_known("parent", [entry.parent], entries, where)
        return derived(inherited(entry.parent, (*heirs, name)), own)

    experiments, imported = {}, {}
    for name, entry in entries.items():
        where, settings = f"{files[name]}: {name}", {**inherited(name), "name": name}
        if entry.detections:
            paths = [files[name].parent / Path(path).expanduser() for path in entry.detections]
            stated = {key: settings[key] for key in ("name", "data") if key in settings}
            imported[name] = parse(Imported, {**stated, "detections": paths}, where)
        else:
            experiments[name] = parse(Experiment, settings, where)
            _check_own_parts(experiments[name], where)
        require_known("data set", [settings["data"]], datasets, where)
    return experiments, imported


def _check_own_parts(experiment: Experiment, where: str) -> None:
    model = experiment.model
    for part in model.own_parts.values():
        if not part.path.is_file():
            raise DetreproError(f"{where}: the file {part.path} is missing")
    if "block" in model.own_parts and "block" in model.unused_settings():
        raise DetreproError(f"{where}: only the proposed pyramid has blocks; set model.pyramid")


def _check_filled_rows(paper: Paper, study: Study, file: Path) -> None:
    """On other data, a row would get a verdict that the table's own labels never gave."""
    for name, entry in paper.experiments.items():
        for place in entry.fills:
            printing = study.papers[place.paper]
            rows = {row.experiment for row in printing.table(place.table).rows}
            used = {study.data_of(each) for each in printing.experiments if each in rows}
            if used and study.data_of(name) not in used:
                raise DetreproError(
                    f"{file}: {name}: Table {place.table} is on {' or '.join(sorted(used))}, "
                    f"so a row on {study.data_of(name)} cannot fill it"
                )


def _check_references(paper: Paper, study: Study, file: Path) -> None:
    affected = [name for reading in paper.readings for name in reading.experiments]
    require_known("experiment", [*paper.members, *affected], study.entries, file)
    require_known("data set", paper.protocols, study.datasets, f"{file}: protocols")
    for dataset, protocols in paper.protocols.items():
        require_known("protocol", protocols, study.dataset(dataset).benchmark.protocols, file)
    pairs = {name: c for name, c in paper.claims.items() if kind_of(c.metric) == "accuracy"}
    for name, pair in {**pairs, "headline": paper.headline}.items():
        if pair and study.data_of(pair.experiment) != study.data_of(pair.baseline):
            raise DetreproError(f"{file}: {name}: compares accuracies on two data sets")
    for table in paper.tables:
        where = f"{file}: Table {table.number}"
        classes = list(filter(None, map(class_of, table.metrics)))
        for name in filter(None, (row.experiment for row in table.rows)):
            spec = study.paper_size.dataset(study.data_of(name))
            if spec.class_names:
                require_known("class", classes, spec.class_names, where)
            for metric in table.metrics:
                if (only := metric_named(metric).only_in) and only != spec.benchmark:
                    cause = f"only {only.name.upper()}'s protocol has an {metric}"
                    raise DetreproError(f"{where}: {cause}")
