"""A component is declared once, as a frozen class; parsing, labels, keys and the schema derive from that."""

import inspect
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from surprise_cli.core.errors import require_extra
from surprise_cli.core.hashing import checksum, digest
from surprise_cli.core.settings import Settings


class Component(Settings):
    """Something that a config can name. Its fields are its parameters."""

    name: ClassVar[str]
    code: ClassVar[str] = ""  # What Lima (2019) calls it.
    needs_library: ClassVar[str] = ""  # A module that it needs, and that is not always installed.
    version: ClassVar[str | int]  # A plug-in's results outlive a run only if it sets this.

    def __hash__(self) -> int:
        return hash(self.name)  # A field may be a dict, which has no hash.

    @classmethod
    def library_version(cls) -> str:
        """Of another library that does its work. Results are reused only while this stays the same."""
        return ""

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that are not at their defaults."""
        fields = type(self).model_fields
        return {key: value for key, value in self if value != fields[key].get_default(call_default_factory=True)}

    @property
    def label(self) -> str:
        """The name and every parameter that is not at its default."""
        return "-".join([self.name, *assignments(self.changed)])

    @property
    def published_code(self) -> str:
        return "" if self.changed else self.code

    @property
    def key(self) -> str:
        return content_key(self)


def assignments(parameters: Mapping[str, Any]) -> Iterator[str]:
    for key, value in parameters.items():
        if isinstance(value, Mapping):
            yield from assignments(value)
        else:
            yield f"{key}={without_folders(getattr(value, 'label', value))}"


def without_folders(value: Any) -> Any:
    """For what is meant to be shared: any absolute path in a value, cut to its last name."""
    if isinstance(value, Mapping):
        return {key: without_folders(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_folders(inner) for inner in value]
    return Path(value).name if isinstance(value, str | Path) and Path(value).is_absolute() else value


def _is_built_in(kind: Any) -> bool:
    return kind.__module__.startswith("surprise_cli.")


def _full_name(kind: Any) -> str:
    return kind.name if _is_built_in(kind) else f"{kind.__module__}:{kind.__qualname__}"


@cache
def _identity(kind: Any) -> str:
    if _is_built_in(kind):
        return kind.name + kind.library_version()
    if not hasattr(kind, "version"):
        return uuid.uuid4().hex
    try:
        source = inspect.getsource(inspect.getmodule(kind) or kind)
    except OSError, TypeError:  # Typed into a notebook.
        source = ""
    return digest(_full_name(kind), kind.version, source)


def require_libraries(value: Any) -> None:
    """Fail before any work is done, if a component in these settings lacks its library."""
    if isinstance(value, Component) and value.needs_library:
        require_extra(value.needs_library)
    if isinstance(value, Settings):
        require_libraries([inner for _, inner in value])
    elif isinstance(value, tuple | list):
        for inner in value:
            require_libraries(inner)


def reusable(value: Any) -> bool:
    """Whether results made with these settings may serve a later run.

    We cannot see what a plug-in imports or reads, so that takes its word: a `version`.
    """
    if isinstance(value, tuple | list):
        return all(map(reusable, value))
    if isinstance(value, Component) and not (_is_built_in(type(value)) or hasattr(type(value), "version")):
        return False
    return not isinstance(value, Settings) or all(reusable(inner) for _, inner in value)


def as_config(value: Any, path: Callable[[Path], str] = str, name: Callable[[Any], str] = _full_name) -> Any:
    """Settings as the plain values that a config would hold."""
    if isinstance(value, Settings):
        named = {"name": name(type(value))} if isinstance(value, Component) else {}
        return named | {key: as_config(inner, path, name) for key, inner in value}
    if isinstance(value, tuple):
        return [as_config(inner, path, name) for inner in value]
    return path(value) if isinstance(value, Path) else value


def content_key(settings: Settings) -> str:
    """What results made with these settings depend on: parameters, files, and the code of plug-ins."""
    return digest(as_config(settings, lambda path: path.name + checksum(path), _identity))
