"""What is known about an input before it is opened, and the record of how it was read."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from surprise_cli.core.errors import examples
from surprise_cli.data.ids import Ids
from surprise_cli.io.columns import NO_COLUMN, OTHER_FILES, ROLES_BY_KIND, USUAL_NAMES, Dialect, plain, spellings
from surprise_cli.io.excerpts import counted, escaped


@dataclass(frozen=True)
class Reading:
    """How one input was read."""

    kind: str
    source: str
    rows: int
    users: int | None
    items: int | None
    columns: dict[str, str]  # By role. In a file with no header, a column's name is its position.
    unused: list[str]
    notes: list[str] = field(default_factory=list)  # What was skipped or left out.

    def __str__(self) -> str:
        counts = {"row": self.rows, "user": self.users, "item": self.items}
        sizes = [counted(count, noun) for noun, count in counts.items() if count is not None]
        roles = [f"{role}={name}" for role, name in self.columns.items()]
        parts = [", ".join(sizes), ", ".join(roles), *self.notes]
        if self.unused:
            parts.append(f"not using {examples(self.unused, 8)}")
        return escaped(f"{self.kind}: read {self.source}: {'; '.join(filter(None, parts))}")


@dataclass(frozen=True)
class InputContext:
    """One input's kind, the user's options, and the ids that it should share with the ratings."""

    kind: str
    dialect: Dialect = field(default_factory=Dialect)
    known: dict[str, Ids] = field(default_factory=dict)  # The ratings' `user` and `item`, once they are read.
    known_names: dict[str, str] = field(default_factory=dict)  # What the ratings call those columns.
    met: set[str] = field(default_factory=set)  # Gains the name of each column that is seen.
    record: Callable[[Reading], None] = lambda reading: None

    @property
    def roles(self) -> tuple[str, ...]:
        return ROLES_BY_KIND[self.kind]

    @cached_property
    def given(self) -> dict[str, str]:
        """The columns that the user named, by role. An option for this kind of input beats one for all."""
        columns = self.dialect.columns
        if "user" not in self.roles and columns.get("user", "").isdecimal():
            columns = {key: name for key, name in columns.items() if key != "item"}  # They describe a file of users.
        given = {role: columns.get(f"{self.kind}.{role}", columns.get(role)) for role in self.roles}
        return {role: name for role, name in given.items() if name is not None}

    @property
    def positions(self) -> dict[str, str]:
        """Those of the given columns that are numbers."""
        return {role: name for role, name in self.given.items() if name.isdecimal()}

    def declines(self, role: str) -> bool:
        return self.given.get(role) == NO_COLUMN

    def names(self, role: str) -> list[str]:
        """The plain names that a role's column may have, the likeliest first."""
        special = [self.given.get(role, ""), self.known_names.get(role, "")]
        words = [plain(name) for name in special if name != NO_COLUMN and not name.isdecimal()]
        return [*filter(None, words), *USUAL_NAMES[role]]

    @cached_property
    def role_names(self) -> frozenset[str]:
        """The plain names of every column that this kind of input may use."""
        return frozenset({"id"}.union(*map(self.names, self.roles)))

    @cached_property
    def key_names(self) -> frozenset[str]:
        """The plain names of columns of ids."""
        return frozenset({"id", *self.names("user"), *self.names("item")})

    def may_use(self, name: str) -> bool:
        """Whether a column of this name is worth reading. Lists, vectors and segments can use any."""
        if self.kind in ("lists", "vectors", "segments"):
            return True
        return not self.role_names.isdisjoint(spellings(name))

    def encoding(self, path: Path) -> str:
        encodings = self.dialect.encoding
        if isinstance(encodings, str):
            return encodings
        by_path = {Path(key): name for key, name in encodings.items() if "." in key}
        own = by_path.get(path) or by_path.get(Path(path.name))
        return own or encodings.get(self.kind) or encodings.get(OTHER_FILES, "utf-8")

    def option(self, role: str, value: object) -> str:
        """Advice that changes how this input is read, and no other."""
        is_shared = sum(role in roles for roles in ROLES_BY_KIND.values()) > 1
        key = f"{self.kind}.{role}" if is_shared else role
        return f"--column {shlex.quote(escaped(f'{key}={value}'))}"
