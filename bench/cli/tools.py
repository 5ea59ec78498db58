"""Commands that are useful on their own, on anyone's files."""

import json
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from bench.cli.options import (
    DEFAULT_WORKERS,
    AsJson,
    Destination,
    Device,
    Papers,
    Scale,
    Seed,
    Workers,
    request_for,
    study_for,
)


class Encoding(StrEnum):
    PNG = "png"
    TIFF = "tif"


def tile(
    source: Annotated[Path, Argument(metavar="SRC", help="Holds images/ and any labelTxt/.")],
    destination: Destination,
    size: Annotated[int, Option(help="The side of a tile, in pixels.")] = 1024,
    gap: Annotated[int, Option(help="The overlap of neighbouring tiles.")] = 200,
    encoding: Annotated[
        Encoding, Option("--format", help="Both are lossless; tif (zstd) is much faster.")
    ] = Encoding.PNG,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Cut DOTA scenes and their labels into lossless tiles."""
    from bench.data.archives import opened
    from bench.data.dota import label_folder, read_dota_folder, scene_folder
    from bench.data.inspection import as_labelled
    from bench.data.tiling import tile_scenes
    from bench.files import filling
    from bench.spec.base import parse
    from bench.spec.dataset import Tiling

    tiling = parse(Tiling, {"size": size, "gap": gap}, "--size and --gap")
    with opened(source) as (folder, _):
        folder = scene_folder(folder)
        scenes, labelled = read_dota_folder(folder), bool(label_folder(folder))
        with filling(destination) as out, TemporaryDirectory(prefix=".copies-", dir=out) as copies:
            scenes = as_labelled(scenes, Path(copies))
            _, counts = tile_scenes(
                scenes, out, tiling, encoding=encoding, workers=workers, labelled=labelled
            )
    if not labelled:
        print(f"{source}: has no labels, so only images were cut")
    for name, count in {"scenes": len(scenes), **counts}.items():
        print(f"{count:>9,}  {name.replace('_', ' ')}")


def merge(
    source: Annotated[Path, Argument(metavar="SRC", help="Holds Task1_<class>.txt for tiles.")],
    destination: Destination,
    iou: Annotated[float, Option(min=0, max=1, help="A box falls above this overlap.")] = 0.1,
) -> None:
    """Merge detections on tiles into detections on whole scenes."""
    from bench.scoring.merge_files import merge_files

    read, kept = merge_files(source, destination, iou)
    print(f"kept {kept:,} of {read:,} detections")


def cost(experiment: str, as_json: AsJson = False, papers: Papers = "") -> None:
    """Count the parameters and multiply-accumulates of an experiment's paper-size model."""
    study = study_for("paper", papers, experiment)
    study.experiment(experiment)  # refuse a wrong name before the slow import
    from bench.cost.counts import count_experiment

    counts = count_experiment(study, experiment)
    if as_json:
        bookkeeping = {"settings_digest", "code_digest", "first_format"}
        print(counts.model_dump_json(indent=1, exclude=bookkeeping))
        return
    height, width = counts.input
    print(f"{counts.params:,} parameters with {counts.classes} classes")
    print(f"{counts.macs / 1e9:.2f} G multiply-accumulates at {height} x {width}")
    for name, part in counts.parts.items():
        print(f"  {name:<9}{part.params:>12,} parameters {part.macs / 1e9:>8.2f} G")
    print(f"not counted: {', '.join(counts.uncounted)}")


def predict(
    experiment: str,
    images: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    out: Annotated[Path, Option(help="A new or empty folder.")] = Path("predictions"),
    scale: Scale = "demo",
    papers: Papers = "",
    seed: Seed = 0,
    device: Device = "auto",
    draw_above: Annotated[float, Option(min=0, max=1, help="The lowest score drawn.")] = 0.3,
    pictures: Annotated[bool, Option(help="Draw each image with its detections.")] = True,
) -> None:
    """Run a trained run on your images; write pictures and the benchmark's submission files."""
    from bench.engine.own_images import predict_images

    request = request_for(scale=scale, papers=papers, device=device)
    drawn = draw_above if pictures else None
    for news in predict_images(request, experiment, seed, images, out, drawn):
        print(news, flush=True)


def schema() -> None:
    """Print the JSON Schema of a paper file, for editors."""
    from bench.spec.schema import paper_schema

    print(json.dumps(paper_schema(), indent=1))


COMMANDS = (tile, merge, cost, predict, schema)
