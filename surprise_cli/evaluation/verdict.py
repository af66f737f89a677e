"""What an audit says of one system: one answer first, and then what it rests on."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.segments import worst_group
from surprise_cli.metrics.accuracy import Accuracy, main_accuracy
from surprise_cli.metrics.base import of_bubble
from surprise_cli.metrics.findings import Finding, Outcome


@dataclass(frozen=True)
class Verdict:
    """`str()` gives all of it in plain words.

    Attributes:
        outcome: `locked in`, `narrow`, `same for everyone`, `not personalised`, `open` or `cannot tell`.
        outcomes: All that hold, that one first: bestsellers are the same for everyone, and not personalised.
        reasons: The size of each in plain words, or why the data cannot tell; and which group is worst off.
        next_step: What to do about it.
        findings: Each measure's question, answer and evidence.
        cautions: Reasons to doubt the findings, or the system.
    """

    system: str
    outcome: str
    outcomes: tuple[str, ...]
    reasons: tuple[str, ...]
    next_step: str
    findings: tuple[Finding, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls, audit: Audit, system: str, cautions: tuple[str, ...] = (), segments: pd.DataFrame | None = None
    ) -> Verdict:
        findings = tuple(metric.finding(audit.evidence(system, metric)) for metric in of_bubble(audit.metrics))
        deciding = _deciding(findings)
        first = deciding[0]
        outcomes = tuple(dict.fromkeys(str(finding.outcome) for finding in deciding))
        reasons = list(dict.fromkeys(finding.summary for finding in deciding))
        ranked_by = next((finding.ranks_groups for finding in deciding if finding.ranks_groups), None)
        if ranked_by and segments is not None:
            reasons.append(worst_group(segments, audit.systems[system].metrics[ranked_by]))
        cautions += tuple(_cautions(audit, system))
        return cls(system, outcomes[0], outcomes, tuple(filter(None, reasons)), first.advice, findings, cautions)

    @property
    def headline(self) -> str:
        *others, last = self.outcomes
        return (f"{', '.join(others)}, and {last}." if others else f"{last}.").capitalize()

    def __str__(self) -> str:
        answer = [" ".join([self.headline, *self.reasons]), f"Next: {self.next_step}"]
        return "\n".join([*answer, *map(str, self.findings), *(f"Caution: {caution}" for caution in self.cautions)])


def _deciding(findings: tuple[Finding, ...]) -> list[Finding]:
    """Those behind the answer, in order: the faults; or with none, what shows it open; or else why it cannot tell."""
    ruled_out = {outcome for finding in findings for outcome in finding.rules_out}
    standing = [
        each for outcome in Outcome for each in findings if each.outcome == outcome and outcome not in ruled_out
    ]
    if any(finding.outcome == Outcome.LOCKED_IN for finding in standing):
        standing = [finding for finding in standing if finding.outcome != Outcome.NARROW]
    faults = [finding for finding in standing if finding.outcome not in (Outcome.OPEN, Outcome.CANNOT_TELL)]
    return faults or [finding for finding in standing if finding.outcome == standing[0].outcome]


def _cautions(audit: Audit, system: str) -> Iterator[str]:
    if (users := len(audit.systems[system].by_user)) < defaults.MIN_USERS:
        yield f"This rests on only {users:,} of the users."
    for metric in audit.metrics:
        if not isinstance(metric, Accuracy) or metric == main_accuracy(audit.metrics):
            yield from metric.cautions(audit.evidence(system, metric))
