"""A gate's outcome, from which its headline, its exit status and its JSON all follow. No gate passes on too little."""

from collections.abc import Iterator
from dataclasses import dataclass

from surprise_cli.core.statistics import Estimate
from surprise_cli.evaluation.options import GatedOptions

MOST_UNSCORED = 0.1
_WORDS = {True: "passed", False: "failed", None: "inconclusive"}


@dataclass(frozen=True)
class Check:
    """One threshold, put to one system, or to one `group` of its users."""

    system: str
    measure: str
    threshold: float
    passed: bool | None  # None if the evidence shows neither.
    message: str
    worse_by: Estimate | None = None  # Positive for worse, whichever way that is.
    group: str = ""


@dataclass(frozen=True)
class Gate:
    """Its `checks`, and any `obstacles`: reasons why those cannot be trusted, in which case nothing passes or fails."""

    checks: tuple[Check, ...] = ()
    obstacles: tuple[str, ...] = ()
    users_needed: int | None = None  # If it is inconclusive: about how many listed users would settle it.

    @property
    def is_set(self) -> bool:
        return bool(self.checks or self.obstacles)

    @property
    def passed(self) -> bool | None:
        """None if it is inconclusive."""
        results = {check.passed for check in self.checks}
        if self.obstacles or (None in results and False not in results):
            return None
        return False not in results

    @property
    def outcome(self) -> str:
        return _WORDS[self.passed]

    @property
    def exit_status(self) -> int:
        return {True: 0, False: 3, None: 1}[self.passed]

    @property
    def headline(self) -> str:
        if self.passed is not None:
            return f"The gate {self.outcome}."
        return "The gate is inconclusive: it cannot be tested." if self.obstacles else "The gate is inconclusive."

    @property
    def reasons(self) -> list[str]:
        """The lines that decide the outcome."""
        if self.obstacles:
            return list(self.obstacles)
        lines = [_line(check) for check in self.checks if check.passed is self.passed]
        if self.passed is None and self.users_needed:
            lines.append(f"About {self.users_needed:,} users with lists from each system would settle it.")
        return lines

    @property
    def lines(self) -> list[str]:
        """Those, and then the other checks."""
        others = [check for check in self.checks if check.passed is not self.passed and not self.obstacles]
        return [*self.reasons, *map(_line, others)]


def _line(check: Check) -> str:
    return f"{_WORDS[check.passed].capitalize()}: {check.message}."


@dataclass(frozen=True)
class Attendance:
    """How much of a file of lists could be scored. Under a sample, `scored` is scaled up from it."""

    listed: int
    scored: float
    dropped_items: float = 0.0  # The share of the listed items that lay outside the catalogue.

    def shortfalls(self) -> Iterator[str]:
        if self.listed - self.scored > MOST_UNSCORED * self.listed:
            yield (
                f"{self.listed - self.scored:,.0f} of the {self.listed:,} listed users cannot be scored, which is more "
                "than a tenth."
            )
        if self.dropped_items > 0.5:
            yield f"{self.dropped_items:.0%} of the listed items are outside the catalogue, and were dropped."


def too_few(users: int, options: GatedOptions, what: str = "scored") -> list[str]:
    if users >= options.least_users:
        return []
    return [f"Only {users:,} users are {what}, and a gate needs {options.least_users:,} (--min-users)."]
