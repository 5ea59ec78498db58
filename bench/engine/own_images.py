"""A trained run on a user's own images: pictures, and the benchmark's submission files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from bench.data.images import read_header
from bench.data.names import IMAGE_SUFFIXES
from bench.data.placement import Placement
from bench.data.split import LabelledImage, assemble
from bench.data.tiling import tile_scenes
from bench.engine.detect import trained_model
from bench.engine.devices import leased, make_current
from bench.engine.execution import Execution
from bench.engine.pictures import draw_detections
from bench.engine.predict import predict
from bench.errors import DetreproError
from bench.files import composed, filling, list_files
from bench.scoring.detections import Detections
from bench.scoring.merge import merge_tiles
from bench.scoring.scorer import scorer_of
from bench.spec.request import Request
from bench.store.datasets import find_data
from bench.store.runs import inspect_run


def predict_images(
    request: Request,
    name: str,
    seed: int,
    sources: Sequence[Path],
    out: Path,
    draw_above: float | None,
) -> Iterator[str]:
    """Yields what it does, in words. With `draw_above` as None, nothing is drawn."""
    study, images = request.study, _listed(sources)
    experiment, run = study.experiment(name), inspect_run(study, name, seed, None)
    experiment = run.as_trained(experiment)
    data = run.scores.data if run.scores else find_data(study, experiment.data)
    if not (run.training and data and data.train.digest == run.training.data_digest):
        raise DetreproError(f"{run.files.folder}: is not a finished run ({run.progress})")
    if run.other_code:
        yield f"{run.files.folder}: was trained by other code than now runs it"

    with leased(request.config.device) as (device,), filling(out) as folder:
        how = Execution(make_current(device))
        model = trained_model(experiment, run, len(data.classes), device)
        found = []
        for number, image in enumerate(tqdm(images, "predicting", disable=None)):
            with TemporaryDirectory(dir=folder) as scratch:
                tiling, inputs = data.settings.tiling, [image]
                if tiling:
                    inputs, _ = tile_scenes(inputs, Path(scratch), tiling, progress=False)
                split = assemble(inputs, data.classes)
                own = predict(model, split, experiment, experiment.inference, how)
            if tiling:
                tiles = [Placement.from_name(tile.id) for tile in inputs]
                own = merge_tiles(own, tiles, [image.id], tiling.merge_iou)
            if draw_above is not None:
                picture = folder / "pictures" / f"{image.id}.jpg"
                draw_detections(image.path, own[own.score >= draw_above], data.classes, picture)
            found.append(replace(own, image=np.full(len(own), number)))
        detections = Detections.concatenate(found)
        listed = assemble(images, data.classes).images
        written = scorer_of(data.settings).write_submission(folder, detections, listed, data).name
    yield f"{out / written}: {len(detections):,} detections on {len(images):,} images"


def _listed(sources: Sequence[Path]) -> list[LabelledImage]:
    paths: dict[str, Path] = {}
    for source in sources:
        found = list_files(source, *IMAGE_SUFFIXES) if source.is_dir() else [source]
        if not found:
            raise DetreproError(f"{source}: holds no images")
        for path in found:
            first = paths.setdefault(" ".join(composed(path.stem).split()), path)
            if first.resolve() != path.resolve():
                raise DetreproError(f"{path}: has the name of {first}, and results go by name")
    return [LabelledImage(id_, [], path, read_header(path).size) for id_, path in paths.items()]
