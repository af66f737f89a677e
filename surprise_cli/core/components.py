"""A component is declared once, as a frozen class; parsing, labels, keys and the schema derive from that."""

import importlib
import inspect
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

from pydantic import ValidationInfo
from pydantic_core import core_schema

from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.hashing import checksum, digest
from surprise_cli.core.settings import Settings, folder_of, validate

_PLUG_IN = r"^\w[\w.]*:\w+$"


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
        return content_key(self)


def _full_name(kind: Any) -> str:
    built_in = kind.__module__.startswith("surprise_cli.")
    return kind.name if built_in else f"{kind.__module__}:{kind.__qualname__}"


@cache
def _name_and_source(kind: Any) -> str:
    if _full_name(kind) == kind.name:
        return kind.name
    try:
        # A class made inside a function may close over values that its source does not show.
        if "<locals>" not in kind.__qualname__ and kind.__module__ != "__main__":
            return _full_name(kind) + inspect.getsource(inspect.getmodule(kind) or kind)
    except (OSError, TypeError):
        pass
    return uuid.uuid4().hex  # Nothing made with it may be reused later.


def as_config(value: Any, path: Callable[[Path], str] = str, name: Callable[[Any], str] = _full_name) -> Any:
    """Settings as the plain values that a config would hold."""
    if isinstance(value, Settings):
        named = {"name": name(type(value))} if isinstance(value, Component) else {}
        return named | {key: as_config(inner, path, name) for key, inner in value}
    if isinstance(value, tuple):
        return [as_config(inner, path, name) for inner in value]
    return path(value) if isinstance(value, Path) else value


def content_key(settings: Settings) -> str:
    """What results made with these settings depend on: parameters, files, and the source of plug-ins."""
    return digest(as_config(settings, lambda path: path.name + checksum(path), _name_and_source))


C = TypeVar("C", bound=Component)


class Family(Generic[C]):
    """The components of one kind. As an annotation, it makes a field take any of them."""

    def __init__(self, kind: str, base: type, *members: type[C]) -> None:
        self.kind, self.base = kind, base
        self.members = {member.name: member for member in members}

    def parse(self, value: object, folder: Path = Path()) -> C:
        """From a name, a code, `module:Class`, a mapping with `name` and parameters, or an instance."""
        if isinstance(value, self.base):
            return cast(C, value)
        parameters = dict(value) if isinstance(value, Mapping) else {"name": value}
        if "name" not in parameters:
            raise ConfigError(f"the {self.kind} needs a 'name'. Choices: {', '.join(self.members)}.")
        return validate(self._member(str(parameters.pop("name")).strip()), parameters, folder)

    def _member(self, name: str) -> type[C]:
        if re.match(_PLUG_IN, name):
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
        return cast(type[C], member)

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(lambda value, info: self.parse(value, folder_of(info)))

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        plug_in = {"type": "string", "pattern": _PLUG_IN}
        options: list[dict[str, Any]] = [
            plug_in,
            {"type": "object", "required": ["name"], "properties": {"name": plug_in}},
        ]
        for member in self.members.values():
            codes = [member.code, int(member.code)] if member.code.isdecimal() else [member.code] * bool(member.code)
            schema, names = member.model_json_schema(), {"enum": [member.name, *codes]}
            schema["properties"]["name"], schema["required"] = names, ["name", *schema.get("required", [])]
            options += [names | {"description": schema.get("description", "")}, schema]
        return {"anyOf": options}


@dataclass(frozen=True)
class Several:
    """The annotation of a field that takes one component of a family, or a list of them."""

    family: Family

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        def parse(value: object, info: ValidationInfo) -> tuple[Component, ...]:
            values = value if isinstance(value, list | tuple) else [value]
            return tuple(dict.fromkeys(self.family.parse(each, folder_of(info)) for each in values))

        return core_schema.with_info_plain_validator_function(parse)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        one = self.family.__get_pydantic_json_schema__()
        return {"anyOf": [one, {"type": "array", "items": one}]}
