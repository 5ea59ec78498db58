"""Reading YAML without its traps: a repeated key that wins, and numbers that lose their digits."""

import io
import re
from pathlib import Path
from typing import Any

import yaml

from bench.errors import DetreproError
from bench.files import read_text

_MAX_DEPTH, _MAX_VALUES = 50, 1_000_000


class Written(float):
    """A number that remembers how it was typed."""

    text: str


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(f"the key {key.value!r} is repeated", key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_written(self, node: yaml.ScalarNode) -> Written:
        number = Written(self.construct_yaml_float(node))
        number.text = node.value
        return number

    def construct_decimal(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 would read 010 as 8, and 1:30 as 90. As text, each field judges for itself."""
        return int(node.value) if re.fullmatch(r"-?(0|[1-9]\d*)", node.value) else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_written)


class _TextLoader(_Loader):
    """Every value stays as it was typed."""

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return self.construct_scalar(node)


for _kind in ("null", "bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", _TextLoader.construct_text)


def read_yaml(path: Path, *, as_text: bool = False) -> Any:
    stream = io.StringIO(read_text(path))
    stream.name = path.name
    try:
        _require_limits(stream, path)
        stream.seek(0)
        return yaml.load(stream, _TextLoader if as_text else _Loader)
    # The constructors raise the others, for a date or a tagged value that is none.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError) as error:
        raise DetreproError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def _require_limits(stream: io.StringIO, path: Path) -> None:
    """libyaml crashes on deep nesting, and aliases of aliases grow without bound."""
    values = 0
    sizes: dict[str | None, int] = {}
    begun: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count then
    for event in yaml.parse(stream, _Loader):
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            begun.append((event.anchor, values))
            sizes[event.anchor] = _MAX_VALUES  # within itself, it would have no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = begun.pop()
            sizes[anchor] = values - before
        if len(begun) > _MAX_DEPTH or values > _MAX_VALUES:
            raise DetreproError(
                f"{path}: is over the limit of {_MAX_DEPTH} levels or {_MAX_VALUES:,} values"
            )
