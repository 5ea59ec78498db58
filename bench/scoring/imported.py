"""Detections that another toolkit made, stored as a run of ours."""

from bench.data.split import Split
from bench.errors import DetreproError
from bench.scoring.expected import Expected
from bench.scoring.scorer import scorer_of
from bench.spec.formats import FORMATS
from bench.spec.study import Study
from bench.store.code import scoring_digest
from bench.store.records import DataSummary, Detecting, Ids
from bench.store.runs import Run, submission_digest


def import_detections(study: Study, run: Run, data: DataSummary) -> Detecting:
    """Those on images that the benchmark scores, but this scale's subset does not, are dropped."""
    imported = study.imported[run.name]
    if run.seed >= len(imported.detections):
        raise DetreproError(f"{run.name} lists no detections for seed {run.seed}")
    source, files = imported.detections[run.seed], study.layout.dataset(imported.data)
    digest, ids, on_scenes = submission_digest(source), Ids.read(files.ids), bool(data.val.tiling)
    truth = Split.load(files.val_scenes if on_scenes else files.val)
    expected = Expected(
        truth,
        data.categories,
        is_yolo=FORMATS[data.settings.format].is_yolo,
        oriented=data.settings.benchmark.oriented,
        passed_over=ids.passed_over,
    )
    detections = scorer_of(data.settings).read_submission(source, expected)

    run.files.detecting.unlink(missing_ok=True)
    detections.save(run.files.detections)
    record = Detecting(
        source_digest=digest,
        inference=None,
        data_digest=data.val.digest,
        code_digest=scoring_digest(data.settings),
        detections=len(detections),
        on_scenes=on_scenes,
    )
    record.write(run.files.detecting)
    return record
