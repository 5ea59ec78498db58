"""What every specification shares: strict keys, layering and readable errors."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bench.errors import DetreproError
from bench.files import value_digest

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")]  # safe in paths and commands
Settings = dict[str, Any]  # part of a specification; checked once it is layered into a whole
_SHAPES = {
    **dict.fromkeys(("model_type", "dict_type", "model_attributes_type"), "lines of key: value"),
    **dict.fromkeys(("tuple_type", "list_type"), "a list, such as [a, b]"),
}


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, settings: Any) -> Any:
        for key in settings if isinstance(settings, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))
        return settings

    def fingerprint(self) -> str:
        return value_digest(self.model_dump(mode="json"))


def parse[SpecT: Spec](kind: type[SpecT], settings: Any, where: object) -> SpecT:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        faults = (": ".join([*map(str, each["loc"]), _plainly(each)]) for each in error.errors())
        raise DetreproError(f"{where}: {'; '.join(faults)}") from error


def _plainly(fault: Mapping[str, Any]) -> str:
    """Pydantic's words for a wrong shape are Python's: fields, dictionaries, tuples, instances."""
    if fault["type"] == "missing":
        return "is missing"
    if shape := _SHAPES.get(fault["type"]):
        found = fault["input"]
        return (
            f"is empty; expected {shape}"
            if found is None
            else f"expected {shape}, found {found!r:.60}"
        )
    return fault["msg"].removeprefix("Value error, ")


def layered(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Settings:
    """Lay `changes` over `base`: mappings merge key by key, and anything else is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both_mappings = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = layered(base[key], value) if both_mappings else value
    return result


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """{"recipe": {"batch": 8}} -> {"recipe.batch": 8}."""
    flat: Settings = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def differing_keys(first: Spec, second: Spec) -> list[str]:
    one, other = (flattened(spec.model_dump(mode="json")) for spec in (first, second))
    return [key for key in one | other if one.get(key) != other.get(key)]


def unknown(kind: str, name: str, known: Iterable[str]) -> DetreproError:
    known = list(known)
    nearest = get_close_matches(name, known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return DetreproError(f"unknown {kind} {name!r}; {hint}")


def require_known(kind: str, names: Iterable[str], known: Iterable[str], where: object) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise DetreproError(f"{where}: {unknown(kind, name, known)}")
