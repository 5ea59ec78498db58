"""Reading ground truth and detections that another program may have written."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.data.archives import is_archive, unpacked
from bench.data.coco import read_coco
from bench.data.split import LabelledImage, Split, assemble, class_names_in
from bench.data.voc import read_voc
from bench.errors import DetreproError
from bench.geometry.boxes import Floats
from bench.scoring import submissions
from bench.scoring.coco import match_coco, score_coco
from bench.scoring.coco_submissions import read_coco_submission
from bench.scoring.detections import Detections
from bench.scoring.leniency import Leniency
from bench.scoring.matches import COCO_POINTS, ELEVEN_POINTS, Matching
from bench.spec.benchmarks import benchmark_classes, counts_difficult


class Protocol(NamedTuple):
    """A benchmark's official one."""

    title: str
    levels: Floats
    score: Callable[[Split, Detections], dict[str, Any]]
    match_by_size: Callable[[Split, Detections], dict[str, Matching]]
    oriented: bool = False


COCO = Protocol(
    "COCO AP, IoU 0.5 to 0.95", COCO_POINTS, score_coco, lambda *both: match_coco(*both).by_size
)


def pascal(*, oriented: bool = False, counts_difficult: bool = False) -> Protocol:
    from bench.scoring.pascal import match_pascal_by_size, score_pascal  # COCO needs no numba

    return Protocol(
        "11-point AP at IoU 0.5",
        ELEVEN_POINTS,
        partial(score_pascal, counts_difficult=counts_difficult),
        partial(match_pascal_by_size, counts_difficult=counts_difficult),
        oriented,
    )


class Inputs(NamedTuple):
    protocol: Protocol
    truth: Split
    detections: list[Detections]
    image_folder: Path  # where the benchmark's own layout has them


class Reader(ExitStack):
    """Any path may be an archive, which stays unpacked until the reader is closed."""

    def __init__(self, *, skip_unknown: bool = False) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self._archives: dict[Path, Path] = {}  # by the folder that each is unpacked in
        self._leniency = Leniency(skip_unknown, self._warn)

    def read(
        self,
        benchmark: str,
        truth: Path,
        sources: Sequence[Path],
        image_set: str | None,
        dota_version: str,
    ) -> Inputs:
        if benchmark == "voc":
            return self._voc(truth, sources, image_set or "test")
        if benchmark == "coco":
            return self._coco(truth, sources, image_set or "val2017")
        return self._dota(truth, sources, image_set or "val", dota_version)

    def _voc(self, truth: Path, sources: Sequence[Path], image_set: str) -> Inputs:
        listing = f"ImageSets/Main/{image_set}.txt"
        year = self._within(
            truth,
            f"folder with {listing}",
            lambda paths: (path.parents[2] for path in paths if path.match(listing)),
        )
        read = self._text(read_voc(year, image_set), sources, submissions.VOC, "voc")
        return Inputs(pascal(), *read, year / "JPEGImages")

    def _dota(self, truth: Path, sources: Sequence[Path], part: str, version: str) -> Inputs:
        from bench.data.dota import read_dota_labels  # it imports the image libraries

        labels = self._within(
            truth,
            "folder of .txt labels",
            lambda paths: (path.parent for path in paths if path.suffix.lower() == ".txt"),
            part,
        )
        dataset = "dota" if version == "1.0" else "dota2"
        read = self._text(read_dota_labels(labels), sources, submissions.DOTA, dataset)
        protocol = pascal(oriented=True, counts_difficult=counts_difficult(version))
        return Inputs(protocol, *read, labels.absolute().parent / "images")

    def _coco(self, truth: Path, sources: Sequence[Path], part: str) -> Inputs:
        instances = self._within(truth, ".json file", _json_files, f"instances_{part}.json")
        images, categories = read_coco(instances)
        split = assemble(images, list(categories.values()))
        detections = [
            read_coco_submission(path, split.image_numbers, list(categories), self._leniency)
            for path in (self._within(each, ".json file", _json_files) for each in sources)
        ]
        folder = instances.absolute().parent.parent / instances.stem.removeprefix("instances_")
        return Inputs(COCO, split, detections, folder)

    def _text(
        self,
        images: Sequence[LabelledImage],
        sources: Sequence[Path],
        form: submissions.TextFormat,
        dataset: str,
    ) -> tuple[Split, list[Detections]]:
        def folders(paths: Iterable[Path]) -> Iterable[Path]:
            return (path.parent for path in paths if form.file_pattern.fullmatch(path.stem))

        classes, labelled = benchmark_classes(dataset), class_names_in(images)
        wanted = f"folder of files named like {form.file_name.format('<class>')}"
        files = [
            submissions.class_files(self._within(each, wanted, folders), form, classes + labelled)
            for each in sources
        ]
        # A name outside the benchmark is a class if labels and detections use it, or else a slip.
        extra = set[str]().union(*files) - {name.casefold() for name in classes}
        truth = assemble(images, classes + [name for name in labelled if name.casefold() in extra])
        read = partial(submissions.read_text_submission, leniency=self._leniency)
        return truth, [read(each, form, truth.image_numbers, truth.classes) for each in files]

    def _within(
        self,
        path: Path,
        wanted: str,
        find: Callable[[Iterable[Path]], Iterable[Path]],
        named: str = "",
    ) -> Path:
        """The path itself, or what `find` finds in an archive: of several, the one so `named`."""
        if not is_archive(path):
            return path
        tree = self.enter_context(unpacked(path))
        self._archives[tree.folder] = path
        found = sorted({each.relative_to(tree.folder) for each in find(tree.files.values())})
        chosen = [each for each in found if named in each.parts] or found
        if len(chosen) != 1:
            held = ", ".join(map(str, chosen)) + "; unpack it and name one" if chosen else "none"
            raise DetreproError(f"{path}: should hold one {wanted}, but holds {held}")
        return tree.folder / chosen[0]

    def _warn(self, text: str) -> None:
        for folder, archive in self._archives.items():
            text = text.replace(str(folder), str(archive))
        self.warnings.append(text)


def _json_files(paths: Iterable[Path]) -> Iterable[Path]:
    return (path for path in paths if path.suffix.lower() == ".json")
