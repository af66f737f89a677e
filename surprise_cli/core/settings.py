"""Checked, frozen settings, with errors that name the key and the nearest valid choice."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, WrapValidator, model_validator

from surprise_cli.core.errors import ConfigError, suggestion


def folder_of(info: ValidationInfo) -> Path:
    """The folder of the config that is being read."""
    return (info.context or {}).get("folder", Path())


class Typed(str):
    """Text from the command line. As a path it starts at the working folder, not at the config's."""


def _resolved(value: Any, as_path: Callable[[Any], Path], info: ValidationInfo) -> Path:
    return ((Path() if isinstance(value, Typed) else folder_of(info)) / as_path(value).expanduser()).resolve()


InputPath = Annotated[Path, WrapValidator(_resolved)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ConfigError(f"unknown key '{key}'. {suggestion(key, cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ConfigError(f"{key}: {str(value).lower()} is not valid; this key is not a yes or no.")
        return values


def validate[S: Settings](kind: type[S], values: Mapping[str, Any], folder: Path = Path()) -> S:
    try:
        return kind.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise ConfigError(_explain(error.errors())) from None


def _explain(problems: list[Any]) -> str:
    # Of a union's branches, the one that got furthest into the value says most.
    first = max(problems, key=lambda problem: (problem["loc"][:1] == problems[0]["loc"][:1], len(problem["loc"])))
    # Pydantic also lists the branch of a union that it tried.
    keys = [key for key in first["loc"] if str(key).isidentifier() and key not in ("int", "float", "str")]
    where = "".join(f"{key}: " for key in keys)
    if first["type"] == "value_error":
        return f"{where}{first['ctx']['error']}"
    if first["type"] == "missing":
        return f"the key '{keys[-1]}' is required."
    shown = str(first["input"])
    wanted = dict.fromkeys(problem["msg"] for problem in problems if str(problem["input"]) == shown)
    expected = "; or ".join(wanted).replace("or Input should be", "or").replace("Input should be", "Expected")
    return f"{where}{shown[:60]!r} is not valid. {expected.replace('a valid tuple', 'a list')}."
