"""Making the parts that a specification chooses, ours and the user's alike."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from bench.errors import DetreproError
from bench.files import value_digest
from bench.spec.base import unknown
from bench.spec.parts import BuiltIn, OwnPart, Part

Make = Callable[..., Any]  # like `make`
_folders: set[Path] = set()  # that we have put on the import path


def make(part: Part, *arguments: Any, **keywords: Any) -> Any:
    """Call it with these arguments and its own options."""
    with blaming(part):
        return _maker(part)(*arguments, **keywords)


def make_step(part: Part) -> Callable[..., Any]:
    """An assigner or a loss: a function that also takes the options, or a class made from them."""
    maker = _maker(part)
    with blaming(part):
        return maker() if inspect.isclass(maker.func) else maker


def make_backbone(part: Part, imagenet: Path | None, make: Make = make) -> Any:
    backbone = make(part, **({"weights": imagenet} if imagenet else {}))
    with blaming(part):
        if len(backbone.channels) != 3:
            raise ValueError("its channels must list three widths, for the strides 8, 16 and 32")
    return backbone


@contextmanager
def blaming(part: Part | None) -> Iterator[None]:
    """The user's code may raise anything. It becomes one line, with the place in their file."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DetreproError) or not isinstance(part, OwnPart):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{each.lineno}" for each in frames if Path(each.filename) == part.path.resolve()]
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise DetreproError(f"{part.path}{''.join(lines[-1:])}: {part.name}: {cause}") from error


def _maker(part: Part) -> partial[Any]:
    if isinstance(part, OwnPart):
        return partial(_load(part), **part.options)
    options = {
        key: partial(make, value) if isinstance(value, BuiltIn | OwnPart) else value
        for key, value in part.options.items()
    }
    return partial(resolve_name(part.target), **options)


def _load(part: OwnPart) -> Callable[..., Any]:
    path = part.path.resolve()
    if path.suffix != ".py":
        raise DetreproError(f"{part.path}: is not a .py file")
    with blaming(part):
        module = _imported(path, path.read_bytes())
    if not callable(maker := getattr(module, part.name, None)):
        names = [name for name in vars(module) if not name.startswith("_")]
        raise DetreproError(f"{part.path}: {unknown('part', part.name, names)}")
    return maker


@cache
def _imported(path: Path, text: bytes) -> ModuleType:
    """Its neighbours can be imported, and hide no library. Another folder's are put away first."""
    for folder in _folders - {path.parent}:
        sys.path.remove(str(folder))
        for name in [name for name in sys.modules if _is_neighbour(name, folder)]:
            del sys.modules[name]
    _folders.intersection_update([path.parent])
    if path.parent not in _folders:
        # `python -m` puts the current folder first, where it would hide a neighbour of one name.
        here = [each for each in sys.path if Path(each).resolve() == Path.cwd()]
        sys.path[:] = [*(each for each in sys.path if each not in here), str(path.parent), *here]
        _folders.add(path.parent)
    name = f"own_part_{value_digest(str(path))[:12]}"
    spec = ModuleSpec(name, SourceFileLoader(name, str(path)))
    module = sys.modules[name] = module_from_spec(spec)
    module.__file__ = str(path)
    exec(compile(text, path, "exec"), vars(module))
    return module


def _is_neighbour(name: str, folder: Path) -> bool:
    top, file = name.partition(".")[0], vars(sys.modules[name] or sys).get("__file__") or ""
    return top != "bench" and file.startswith((f"{folder / top}.", f"{folder / top}/"))
