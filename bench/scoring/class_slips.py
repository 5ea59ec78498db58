"""Telling a class of one's own, which only the labels or only the files may name, from a slip."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from string import digits

from bench.data.names import class_finder, class_key
from bench.errors import DetreproError
from bench.scoring.expected import Expected

_LIKENESS = 0.8
_WITHOUT_DIGITS = str.maketrans("", "", digits)


def check_classes(expected: Expected, files: Mapping[str, Path], *, skips: bool) -> Iterator[str]:
    """Yields warnings."""
    usual, uses = expected.usual_classes, expected.first_uses
    labelled = dict({class_key(name): (name, where) for name, where in uses.items()}.values())
    is_usual, in_labels, in_files = (class_finder(list(x)) for x in (usual, labelled, files))
    unfiled = [name for name in labelled if in_files(name) is None]
    unlabelled = [name for name in files if in_labels(name) is None]
    in_use = [name for name in (*labelled, *files) if is_usual(name) is not None]
    own = [name for name in unfiled if is_usual(name) is None]
    for name in own:
        if meant := _meant(name, in_use + unlabelled):
            raise DetreproError(
                f"{labelled[name]}: unknown class {name!r}; did you mean {meant!r}? If it is a "
                "class of its own, give it a file of detections, which may be empty"
            )
    for name in (name for name in unlabelled if is_usual(name) is None and not skips):
        if meant := _meant(name, in_use + unfiled):
            raise DetreproError(
                f"{files[name]}: the ground truth has no class {name!r}; did you mean {meant!r}? "
                "If not, --skip-unknown leaves it out"
            )
    if own:
        yield f"no file has detections of {', '.join(own)}, whose objects count as missed"


def _meant(name: str, others: Collection[str]) -> str | None:
    """type-1 is no slip for type-2."""
    key, keys = class_key(name), {class_key(each): each for each in others}
    rivals = [x for x in keys if x.translate(_WITHOUT_DIGITS) != key.translate(_WITHOUT_DIGITS)]
    return next((keys[each] for each in get_close_matches(key, rivals, 1, _LIKENESS)), None)
