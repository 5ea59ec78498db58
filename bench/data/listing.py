"""What the reader and the writer of a data format are given, and give back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bench.data.archives import Tree
from bench.data.names import class_finder
from bench.data.split import LabelledImage

if TYPE_CHECKING:  # `detrepro score` reads labels, and should not wait for pydantic
    from bench.spec.dataset import DatasetSpec


class Listing(NamedTuple):
    parts: Sequence[str]  # those that were found
    images: Sequence[LabelledImage]
    categories: Mapping[str, str] = {}  # classes by id, if the files name them; COCO's need ids
    label_files: Sequence[Path] = ()  # those that another scorer can read as they are


# From a tree for each of the data set's folders, and the parts of one split.
Reader = Callable[[Sequence[Tree], Sequence[str], "DatasetSpec"], Listing]

# Each file's name, and its text or the image whose pixels it holds.
Files = Iterator[tuple[str, str | LabelledImage]]
# From a part, its images and the classes.
Writer = Callable[[str, Sequence[LabelledImage], Sequence[str]], Files]


def joined_categories(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, str]:
    """Matched by name, since each export numbers them afresh. The first's ids stand."""
    joined, number_of = dict(first), class_finder(list(first.values()))
    for id_, name in second.items():
        if number_of(name) is None:
            following = max((int(each) for each in joined if each.isdecimal()), default=0) + 1
            joined[str(following) if id_ in joined else id_] = name
    return joined
