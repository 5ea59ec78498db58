import re
import sys

from bench.data.archives import listing_digest
from bench.errors import DetreproError
from bench.files import value_digest
from bench.spec.code import training_code_digest
from bench.spec.request import read_request
from bench.spec.study import load_study

try:
    request = read_request(config)
except DetreproError as error:
    sys.exit(f"error: {error}")

study = request.study
layout = study.layout
paper_size = load_study("paper")
selected = [experiment.name for experiment in request.experiments]

# Snakemake's own interpreter, so that the environment need not be activated.
DETREPRO = [sys.executable, "-m", "bench"]
RENDER = [*DETREPRO, "report", f"--scale={request.scale}"]
RENDER += [f"--without={name}" for name in request.absent]


wildcard_constraints:
    dataset="|".join(map(re.escape, study.datasets)),
    experiment="|".join(map(re.escape, study.experiments)),
    seed=r"\d+",


def closing_words():
    lines = [f"\nThe report is at {layout.report.resolve()}"]
    if study.scale.generated:
        lines += [
            "\nThat was generated data. For real data (docs/data.md says what DIR holds):",
            "  snakemake --cores all report --config scale=sample data=DIR   # hours, on a CPU",
            "  snakemake --cores all report --config scale=paper data=DIR    # weeks, on GPUs",
        ]
    return "\n".join(lines)
