"""The components of one kind, and how a config names them."""

import importlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, cast, get_args, get_origin

from pydantic import ValidationInfo
from pydantic_core import core_schema

from surprise_cli.core.components import Component
from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.settings import folder_of, validate

MAX_CONFIGS = 10_000
_PLUG_IN = r"^\w[\w.]*:\w+$"


class Family[C: Component]:
    """The components of one kind. As an annotation, it makes a field take any one of them."""

    def __init__(self, kind: str, base: type, *members: type[C]) -> None:
        self.kind = kind
        self.base = base
        self.members = {member.name: member for member in members}

    def parse(self, value: object, folder: Path = Path()) -> C:
        """From a name, a code, `module:Class`, a mapping with `name` and parameters, or an instance."""
        if isinstance(value, self.base):
            return cast(C, value)
        member, parameters = self._named(value)
        return validate(member, parameters, folder)

    def sweep(self, value: object, folder: Path = Path()) -> list[C]:
        """As `parse`, but from a list too; and a parameter that is a list gives a component for each value."""
        if isinstance(value, list | tuple):
            return [component for each in value for component in self.sweep(each, folder)]
        if isinstance(value, self.base):
            return [cast(C, value)]
        member, parameters = self._named(value)
        choices = [_choices(member, key, given, folder) for key, given in parameters.items()]
        if (count := math.prod(map(len, choices))) > MAX_CONFIGS:
            raise ConfigError(f"the lists of parameters make {count:,} configs; the limit is {MAX_CONFIGS:,}.")
        return [validate(member, dict(zip(parameters, chosen, strict=True)), folder) for chosen in product(*choices)]

    def _named(self, value: object) -> tuple[type[C], dict[str, Any]]:
        parameters = dict(value) if isinstance(value, Mapping) else {"name": value}
        if "name" not in parameters:
            raise ConfigError(f"the {self.kind} needs a 'name'. Choices: {', '.join(self.members)}.")
        return self._member(str(parameters.pop("name")).strip()), parameters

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

    def schema(self, swept: bool = False) -> dict[str, Any]:
        """The JSON Schema of one component, or of a sweep of its parameters."""
        plug_in = {"type": "string", "pattern": _PLUG_IN}
        options: list[dict[str, Any]] = [plug_in]
        options.append({"type": "object", "required": ["name"], "properties": {"name": plug_in}})
        for member in self.members.values():
            schema = member.model_json_schema()
            if swept:
                schema["properties"] = {key: _one_or_many(each) for key, each in schema["properties"].items()}
            names = {"enum": _spellings(member)}
            schema["properties"]["name"] = names
            schema["required"] = ["name", *schema.get("required", [])]
            options += [names | {"description": schema.get("description", "")}, schema]
        return {"anyOf": options}

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(lambda value, info: self.parse(value, folder_of(info)))

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return self.schema()


@dataclass(frozen=True)
class Several:
    """The annotation of a field that takes one component of a family, a list of them, or a sweep."""

    family: Family

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        def parse(value: object, info: ValidationInfo) -> tuple[Component, ...]:
            return tuple(dict.fromkeys(self.family.sweep(value, folder_of(info))))

        return core_schema.with_info_plain_validator_function(parse)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return _one_or_many(self.family.schema(swept=True))


def _choices(member: type[Component], key: str, given: Any, folder: Path) -> list[Any]:
    """The values to try for one parameter."""
    field = member.model_fields.get(key)
    if field is not None and _takes_lists(field.annotation):
        return [given]
    if given == []:
        raise ConfigError(f"{key}: the list is empty. Give at least one value.")
    for family in field.metadata if field else ():
        if isinstance(family, Family):
            return family.sweep(given, folder)
    return given if isinstance(given, list) else [given]


def _takes_lists(annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    if kind in (Any, object):
        return True
    # Text and components can be iterated over, but are single values.
    if isinstance(kind, type) and issubclass(kind, Iterable) and not issubclass(kind, str | Component):
        return True
    return any(map(_takes_lists, get_args(annotation)))


def _spellings(member: type[Component]) -> list[str | int]:
    spellings: list[str | int] = list(dict.fromkeys([member.name, member.name.replace("-", "_")]))
    if member.code:
        spellings.append(member.code)
    if member.code.isdecimal():
        spellings.append(int(member.code))
    return spellings


def _one_or_many(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}
