"""What every specification shares: strict keys, layering and readable errors."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.errors import DetreproError
from bench.files import read_text, value_digest

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")]  # safe in paths and commands
Settings = dict[str, Any]  # part of a specification; checked once it is layered into a whole


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def digest(self) -> str:
        return value_digest(self.model_dump(mode="json"))


SpecT = TypeVar("SpecT", bound=Spec)


def parse(kind: type[SpecT], settings: Any, where: object) -> SpecT:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise DetreproError(f"{where}: {'; '.join(faults)}") from error


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise DetreproError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error


def layered(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """Lay `changes` over `base`: mappings merge key by key, and anything else is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both_mappings = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = layered(base[key], value) if both_mappings else value
    return result


def unknown(kind: str, name: str, known: Iterable[str]) -> DetreproError:
    known = list(known)
    nearest = get_close_matches(name, known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return DetreproError(f"unknown {kind} {name!r}; {hint}")
