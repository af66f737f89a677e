"""A component is declared once, as a frozen class; its family derives parsing and help from that."""

import importlib
import inspect
import re
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.store import digest


def _folder(info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path())


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return (_folder(info) / path.expanduser()).resolve()


InputPath = Annotated[Path, AfterValidator(_beside_config)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Component(Settings):
    """Something that a config can name. Its fields are its parameters."""

    name: ClassVar[str]
    code: ClassVar[str] = ""

    @property
    def changed(self) -> dict[str, Any]:
        fields = type(self).model_fields
        return {key: value for key, value in self if value != fields[key].default}

    @property
    def label(self) -> str:
        """The name and every parameter that is not at its default."""
        shown = {key: getattr(value, "label", value) for key, value in self.changed.items()}
        return "-".join([self.name, *(f"{key}={value}" for key, value in shown.items())])

    @property
    def published_code(self) -> str:
        return "" if self.changed else self.code

    @property
    def key(self) -> str:
        """What results made with this component depend on: parameters, files and a plug-in's source."""
        values = (value.key if isinstance(value, Component) else value for _, value in self)
        return digest(self.name, _source(type(self)), *values)

    def settings(self) -> dict[str, Any]:
        """The mapping that a config would hold."""
        kind = type(self)
        name = self.name if _is_built_in(kind) else f"{kind.__module__}:{kind.__qualname__}"
        nested = {key: value.settings() for key, value in self if isinstance(value, Component)}
        return {"name": name} | self.model_dump(mode="json", exclude=set(nested)) | nested


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("surprise_cli.")


@cache
def _source(kind: type) -> str:
    if _is_built_in(kind):
        return ""
    try:
        return kind.__qualname__ + inspect.getsource(inspect.getmodule(kind) or kind)
    except (OSError, TypeError):  # Typed into a notebook: nothing made with it may be reused later.
        return uuid.uuid4().hex


C = TypeVar("C", bound=Component)
S = TypeVar("S", bound=Settings)


class Family(Generic[C]):
    """The components of one kind."""

    def __init__(self, kind: str, base: type, *members: type[C]) -> None:
        self.kind, self.base = kind, base
        self.members = {member.name: member for member in members}

    def parse(self, value: object, folder: Path = Path()) -> C:
        """From a name, a code, `module:Class`, a mapping with `name` and parameters, or an instance."""
        if isinstance(value, self.base):
            return value  # type: ignore[return-value]
        parameters = dict(value) if isinstance(value, Mapping) else {"name": value}
        if "name" not in parameters:
            raise ConfigError(f"the {self.kind} needs a 'name'. Choices: {', '.join(self.members)}.")
        return validate(self._member(str(parameters.pop("name")).strip()), parameters, folder)

    def from_config(self, value: object, info: ValidationInfo) -> C:
        """`parse`, as a pydantic validator."""
        return self.parse(value, _folder(info))

    def _member(self, name: str) -> type[C]:
        if re.fullmatch(r"\w[\w.]*:\w+", name):
            return self._plug_in(name)
        for member in self.members.values():
            if name and name.lower().replace("_", "-") in (member.name, member.code.lower()):
                return member
        raise ConfigError(f"unknown {self.kind} '{name}'. {suggestion(name, self.members)}")

    def _plug_in(self, name: str) -> type[C]:
        module, _, attribute = name.partition(":")
        try:
            member = getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError) as error:
            raise ConfigError(f"cannot load '{name}': {error}. Is its folder on PYTHONPATH?") from error
        if not (isinstance(member, type) and issubclass(member, self.base) and hasattr(member, "name")):
            raise ConfigError(f"'{name}' must be a subclass of {self.base.__name__} with a `name`.")
        return member


def validate(kind: type[S], values: Mapping[str, Any], folder: Path = Path()) -> S:
    """Check settings; the error names the key and the nearest valid choice."""
    for key in values:
        if key not in kind.model_fields:
            raise ConfigError(f"unknown key '{key}'. {suggestion(key, kind.model_fields)}")
    try:
        return kind.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        raise ConfigError(_explain(error.errors())) from None


def _explain(problems: list[Any]) -> str:
    first = problems[0]
    where = f"{first['loc'][0]}: " if first["loc"] else ""
    if first["type"] == "value_error":
        return f"{where}{first['ctx']['error']}"
    if first["type"] == "missing":
        return f"the key '{first['loc'][0]}' is required."
    wanted = [p["msg"].removeprefix("Input should be ") for p in problems if p["loc"][:1] == first["loc"][:1]]
    return f"{where}{first['input']!r} is not valid. Expected {', or '.join(wanted)}."
