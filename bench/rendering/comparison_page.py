"""Writing a comparison as one HTML file that loads nothing from outside."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bench.errors import DetreproError
from bench.files import write_text
from bench.rendering import comparison_text, figures
from bench.rendering.charts import comparison as charts
from bench.rendering.templates import environment
from bench.scoring.comparison import Comparison
from bench.scoring.examples import choose_disagreements
from bench.scoring.matches import COCO_POINTS, precision_curves
from bench.scoring.standalone import Inputs
from bench.store.records import Examples

_NO_IMAGES = "The images were not found beside the labels. Name their folder with --images."


def write_page(
    page: Path,
    result: Comparison,
    inputs: Inputs,
    paths: Mapping[str, Path],
    warnings: Sequence[str],
) -> None:
    a, b = (precision_curves(each, COCO_POINTS) for each in result.matchings.values())
    examples, without_examples = _examples(inputs)
    template = environment().get_template("comparison.html.jinja")
    with figures.style():
        html = template.render(
            result=result,
            paths=paths,
            warnings=warnings,
            recalls=COCO_POINTS,
            curves={inputs.truth.classes[label]: (a[label], b[label]) for label in a},
            mean_curves=[np.mean(list(each.values()), axis=0) for each in (a, b)],
            examples=examples,
            without_examples=without_examples,
            charts=charts,
            text=comparison_text,
        )
    write_text(page, html)


def _examples(inputs: Inputs) -> tuple[Examples | None, str]:
    """The pictures, or why there are none. A broken image does not cost the rest of the page."""
    try:
        truth = inputs.expected.with_images()
        if not any(truth.images.path):
            return None, _NO_IMAGES
        chosen = choose_disagreements(truth, dict(zip("AB", inputs.detections, strict=True)))
    except DetreproError as error:
        return None, f"No pictures are shown: {error}."
    if not chosen.examples:
        return None, "A and B make equally many errors on every image that could be shown."
    return chosen, ""
