"""What an audit says of one system, in plain words. Each answer claims only what was tested."""

from dataclasses import dataclass

from surprise_cli.core import defaults
from surprise_cli.evaluation.audit import Audit
from surprise_cli.metrics.accuracy import Accuracy, main_accuracy
from surprise_cli.metrics.base import of_bubble
from surprise_cli.metrics.findings import Finding


@dataclass(frozen=True)
class Verdict:
    """`cautions` are reasons to doubt the findings, or the system. `str()` gives all of it."""

    system: str
    findings: tuple[Finding, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, audit: Audit, system: str, cautions: tuple[str, ...] = ()) -> Verdict:
        findings = [metric.finding(audit.evidence(system, metric)) for metric in of_bubble(audit.metrics)]
        doubts = list(cautions)
        if (users := len(audit.systems[system].by_user)) < defaults.MIN_USERS:
            doubts.append(f"This rests on only {users:,} of the users.")
        for metric in audit.metrics:
            if not isinstance(metric, Accuracy) or metric == main_accuracy(audit.metrics):
                doubts += metric.cautions(audit.evidence(system, metric))
        if {finding.outcome for finding in findings} - {""} == {"not personalised"}:
            doubts.append(
                "Nothing shows that these lists are personalised. Bestsellers, random items, and lists that went to "
                "the wrong users all look like this."
            )
        return cls(system, tuple(findings), tuple(doubts))

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), *(f"Caution: {caution}" for caution in self.cautions)])
