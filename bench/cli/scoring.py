"""Commands that score anyone's detections."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bench.cli.options import AsJson
from bench.errors import DetreproError, print_warning
from bench.files import read_bytes

_OUR_PAGE = b"<h1>Is B better than A?</h1>"


class Benchmark(StrEnum):
    VOC = "voc"
    COCO = "coco"
    DOTA = "dota"


class DotaVersion(StrEnum):
    V1_0 = "1.0"
    V1_5 = "1.5"
    V2_0 = "2.0"


Truth = Annotated[
    Path,
    Argument(
        help="A VOC year folder, a COCO JSON file, a DOTA labelTxt folder, YOLO's data.yaml, "
        "or a folder or archive that holds one."
    ),
]
ImageSet = Annotated[
    str | None,
    Option(
        help="VOC: the list under ImageSets/Main (test). Of several parts: "
        "DOTA's or YOLO's (val), or COCO's (val2017)."
    ),
]
Version = Annotated[
    DotaVersion | None,
    Option(
        help="DOTA: 1.5 counts difficult objects; the others ignore them. "
        "By default the one in the name of the labels' folder, or 1.0."
    ),
]
SkipUnknown = Annotated[
    bool,
    Option("--skip-unknown", help="Leave out detections on images or classes that TRUTH lacks."),
]


def score(
    benchmark: Benchmark,
    truth: Truth,
    detections: Annotated[Path, Argument(help="In the benchmark's submission format, or YOLO's.")],
    as_json: AsJson = False,
    errors: Annotated[
        bool, Option("--errors", help="Add the points of AP50 that each kind of error costs.")
    ] = False,
    image_set: ImageSet = None,
    dota_version: Version = None,
    skip_unknown: SkipUnknown = False,
) -> None:
    """Score detections against ground truth, in percent."""
    from bench.scoring.standalone import Reader

    with Reader(skip_unknown=skip_unknown) as reader:
        inputs = reader.read(benchmark, truth, [detections], image_set, dota_version)
    for warning in reader.warnings:
        print_warning(warning)
    protocol, split, (found,), _ = inputs
    scores = protocol.score(split, found)
    if errors:
        from bench.scoring.error_kinds import error_costs

        matching = protocol.match_by_size(split, found)["all"]
        scores["errors"] = error_costs(matching, oriented=protocol.oriented)
    print(json.dumps(scores, indent=1) if as_json else _score_lines(scores))


def compare(
    benchmark: Benchmark,
    truth: Truth,
    a: Annotated[Path, Argument(help="The baseline's detections, as `score` takes them.")],
    b: Annotated[Path, Argument(help="The detections that may be better.")],
    as_json: AsJson = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write one page, with charts and pictures.")
    ] = None,
    images: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="The page's images, if they are not beside TRUTH."),
    ] = None,
    image_set: ImageSet = None,
    dota_version: Version = None,
    skip_unknown: SkipUnknown = False,
) -> None:
    """Say whether B is better than A on the same images, and which errors make the difference."""
    _check_page_options(html, images, [truth, a, b])
    from bench.rendering import comparison_text
    from bench.scoring import comparison
    from bench.scoring.standalone import Reader

    paths = {"Truth": truth, "A": a, "B": b}
    with Reader(skip_unknown=skip_unknown) as reader:
        inputs = reader.read(benchmark, truth, [a, b], image_set, dota_version)
        result = comparison.compare(inputs.protocol, inputs.truth, *inputs.detections)
        if result is None:
            raise DetreproError(f"{truth}: has no objects but difficult or crowd ones")
        warnings = reader.warnings + comparison_text.warnings(result)
        if html:
            from bench.rendering.comparison_page import write_page

            if images:
                inputs = inputs._replace(expected=replace(inputs.expected, image_folder=images))
            write_page(html, result, inputs, paths, warnings)
    if as_json:
        for warning in warnings:
            print_warning(warning)
        notes = {"warnings": warnings, "interval": comparison_text.ABOUT_INTERVALS}
        print(json.dumps(result.as_json() | notes, indent=1))
    else:
        print(comparison_text.as_text(result, paths, warnings))


def _check_page_options(page: Path | None, images: Path | None, inputs: list[Path]) -> None:
    if images and not (page and images.is_dir()):
        raise DetreproError(f"{images}: {'no such folder' if page else '--images needs --html'}")
    if not page:
        return
    if page.is_dir():
        raise DetreproError(f"{page}: is a folder; give --html the name of a file")
    # Nothing that is read is named so, wherever the folders of labels and images may link to.
    is_page = page.suffix.lower() in (".html", ".htm")
    if page.exists() and (not is_page or any(x.exists() and page.samefile(x) for x in inputs)):
        raise DetreproError(f"{page}: may be an input, so it is not overwritten; name a .html file")
    if page.exists() and page.stat().st_size and _OUR_PAGE not in read_bytes(page):
        raise DetreproError(f"{page}: is not a page of `compare`'s, so it is not overwritten")


def _score_lines(scores: dict[str, Any]) -> str:
    summary = {name: value for name, value in scores.items() if not isinstance(value, dict)}
    per_class = {name: value for name, value in scores["per_class"].items() if value is not None}
    errors = {f"AP50 lost to {kind}": cost for kind, cost in scores.get("errors", {}).items()}
    width = max(map(len, [*per_class, *summary, *errors]))
    return "\n\n".join(
        "\n".join(
            f"{name:<{width}}  {'no objects' if value is None else f'{value:6.2f}'}"
            for name, value in block.items()
        )
        for block in (per_class, summary, errors)
        if block
    )


COMMANDS = (score, compare)
