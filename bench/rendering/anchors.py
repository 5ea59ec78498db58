"""The page's links. Each depends only on what it names, so it outlives new results."""

from bench.rendering.words import slug
from bench.spec.paper import Reading
from bench.spec.study import Study
from bench.verdicts.cells import Cell
from bench.verdicts.claims import Ruling


def section(paper: str, title: str) -> str:
    return slug("paper", paper, title.lower().replace(" ", "-"))


def verdict(judged: Cell | Ruling) -> str:
    if isinstance(judged, Ruling):
        return slug("claim", judged.paper, judged.name)
    return slug("why", judged.paper, judged.table, judged.row, judged.metric)


def reading(study: Study, which: Reading) -> str:
    owner = next(name for name, paper in study.papers.items() if which in paper.readings)
    return slug(slug(owner, "readings"), which.topic)
