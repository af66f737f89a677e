"""What an audit says of one system, in plain words. Each answer claims only what was tested."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.evaluation.audit import FOLLOWS_POPULARITY, OWN_CHOICES, Audit, depth_column
from surprise_cli.evaluation.scores import DEPTH, HOMOGENEITY, SURPRISE, Scores
from surprise_cli.evaluation.statistics import Estimate, estimate
from surprise_cli.space.models import Model

UNTAILORED = 0.1  # Lists that know nothing of their user have a depth within this of 0.
NOTABLE = 0.05  # A gap to users' own choices that is worth a sentence.
# Homogeneity, as a share of the way from random lists to the most popular items.
MOSTLY_DIFFERENT = 0.25
MOSTLY_THE_SAME = 0.75
_ACCURACY = ("ndcg", "recall", "precision", "map", "mrr", "hit_rate")
_CANNOT_TELL = "Cannot tell"


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.question} {self.answer}. {self.evidence}"


@dataclass(frozen=True)
class Verdict:
    """`cautions` are reasons to doubt the findings, or the system. `str()` gives all of it."""

    system: str
    findings: tuple[Finding, ...]
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, audit: Audit, system: str, cautions: tuple[str, ...] = ()) -> Verdict:
        scores = audit.systems[system]
        findings = []
        if DEPTH in scores.measures:
            findings.append(_closeness(audit, scores, DEPTH, audit.spec.model))
        if audit.other_model:
            findings.append(_closeness(audit, scores, depth_column(audit.other_model), audit.other_model))
        if HOMOGENEITY in scores.measures:
            findings.append(_sameness(audit, scores))
        findings.append(_surprise(audit, scores))
        return cls(system, tuple(findings), (*cautions, *_cautions(audit, scores)))

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings), *(f"Caution: {caution}" for caution in self.cautions)])


def against(audit: Audit, scores: Scores, yardstick: str, measure: str) -> Estimate:
    """The system less the yardstick, paired by user; untested if either lacks the measure."""
    other = audit.yardsticks.get(yardstick)
    if other is None or measure not in other.measures:
        return estimate(np.empty(0))
    return estimate(scores.by_user[measure] - other.by_user[measure])


def depth_by_chance(audit: Audit, scores: Scores) -> float:
    """A known item counts +1, even in a list that ignores its user. This is the share that chance would make known."""
    return min(scores.by_user.already_known.mean(), audit.known_to[scores.lists.items.values].mean())


def _closeness(audit: Audit, scores: Scores, measure: str, model: Model) -> Finding:
    question = f"Are users kept close to their own history, in {model.aspect}?"
    depth = scores.estimate(measure)
    if not depth.tested:
        return Finding(question, _CANNOT_TELL, "Too few users could be compared with others.")
    evidence = (
        f"Bubble depth is {depth.text('.2f')}, where 0 is no closer than to a stranger's history and 1 is always "
        f"closer; items are alike when {model.alike}."
    )
    chance = depth_by_chance(audit, scores)
    if chance >= NOTABLE:
        evidence += f" About {chance:.2f} of it comes from listed items that users would know by chance."
    gap = against(audit, scores, OWN_CHOICES, measure)
    if gap.tested:
        own = audit.yardsticks[OWN_CHOICES].by_user[measure].reindex(scores.by_user[measure].dropna().index).mean()
        evidence += (
            f" The new items that {gap.users:,} of them chose by themselves have {own:.2f}; for those users the lists "
            f"differ from that by {gap.text('+.2f')}."
        )
    if depth.ci_high < -UNTAILORED:
        return Finding(question, "No, they are sent away from it", evidence)
    if depth.ci_high - chance < UNTAILORED:
        return Finding(question, "No, the lists are hardly tailored to it", evidence)
    if depth.ci_low <= chance:
        return Finding(question, _CANNOT_TELL, evidence)
    if not gap.tested:
        return Finding(question, "Closer than to a stranger's, as any personalised list is", evidence)
    if gap.ci_low > 0 and gap.mean > NOTABLE:
        return Finding(question, "Yes, closer than they keep themselves", evidence)
    if gap.ci_high < 0 and gap.mean < -NOTABLE:
        return Finding(question, "Less close than they keep themselves", evidence)
    if max(-gap.ci_low, gap.ci_high) < 2 * NOTABLE:
        return Finding(question, "About as close as they keep themselves", evidence)
    return Finding(question, "Closer than to a stranger's; too few users to compare with their own choices", evidence)


def _sameness(audit: Audit, scores: Scores) -> Finding:
    question = "Is everyone served the same?"
    shared = scores.estimate(HOMOGENEITY)
    if not shared.tested or shared.users < 3:
        return Finding(question, _CANNOT_TELL, "Too few users have lists.")
    reach = scores.lists.reach
    evidence = f"An item in one user's list is also in another's {shared.text('.1%')} of the time"
    none, all_alike = 0.0, 1.0
    if "popular" in audit.yardsticks:
        none, all_alike = (audit.yardsticks[name].estimate(HOMOGENEITY).mean for name in ("random", "popular"))
        evidence += f", against {all_alike:.1%} for the most popular items and {none:.1%} for random ones"
    evidence += (
        f". The lists hold {np.count_nonzero(reach):,} distinct items, and the most served is in "
        f"{reach.max() / len(scores.lists):.0%} of them."
    )
    if shared.ci_low >= none + MOSTLY_THE_SAME * (all_alike - none):
        return Finding(question, "Largely, yes", evidence)
    if shared.ci_high <= none + MOSTLY_DIFFERENT * (all_alike - none):
        return Finding(question, "Mostly not", evidence)
    if shared.ci_high - shared.ci_low > (MOSTLY_THE_SAME - MOSTLY_DIFFERENT) * (all_alike - none):
        return Finding(question, _CANNOT_TELL, evidence)
    return Finding(question, "Partly", evidence)


def _surprise(audit: Audit, scores: Scores) -> Finding:
    question = "How much of the surprise on offer is delivered?"
    delivered = scores.estimate(SURPRISE)
    if not delivered.users:
        return Finding(question, _CANNOT_TELL, "In this space, every list that a user could get is equally surprising.")
    evidence = (
        f"Normalised surprise is {delivered.text('.2f')}, where 0 is the least that the catalogue could offer each "
        "user and 1 the most."
    )
    if "popular" in audit.yardsticks:
        popular, random = (audit.yardsticks[name].estimate(SURPRISE).mean for name in ("popular", "random"))
        evidence += f" The most popular items score {popular:.2f}, and random ones {random:.2f}."
    if note := popularity_note(audit):
        evidence += f" {note}"
    return Finding(question, f"{delivered.mean:.0%}", evidence)


def popularity_note(audit: Audit) -> str:
    rho = audit.popularity_correlation
    if not abs(rho) >= FOLLOWS_POPULARITY:
        return ""
    trait = "obscurity" if rho < 0 else "popularity"
    return (
        f"In this space an item's surprise is mostly its {trait} (rank correlation with popularity {rho:+.2f}), so "
        "this number alone does not show a bubble."
    )


def main_accuracy(measures: Container[str]) -> str | None:
    """Of those that were measured, the one that speaks for accuracy."""
    return next((name for name in _ACCURACY if name in measures), None)


def no_better_than_random(audit: Audit, scores: Scores) -> str:
    """A sentence, if accuracy was measured and is not significantly above that of random lists."""
    measure = main_accuracy(scores.measures)
    if measure is None or "random" not in audit.yardsticks:
        return ""
    gain = against(audit, scores, "random", measure)
    if not gain.tested or gain.ci_low > 0:
        return ""
    own, random = (each.estimate(measure).mean for each in (scores, audit.yardsticks["random"]))
    finding = "less accurate than" if gain.ci_high < 0 else "not shown to be more accurate than"
    return f"{finding} random lists ({measure} {own:.3f} against {random:.3f}, over {gain.users:,} users)"


def _cautions(audit: Audit, scores: Scores) -> Iterator[str]:
    users = scores.by_user
    if len(users) < defaults.MIN_USERS:
        yield f"This rests on only {len(users):,} of the users."
    if (unscored := users[SURPRISE].isna().mean()) > 0.1:
        yield (
            f"{unscored:.0%} of the users have no normalised surprise: this space offers them no choice, as its limits "
            "coincide. A finer model would."
        )
    if (known := users.already_known.mean()) >= 0.01:
        yield (
            f"{known:.0%} of the listed items were already known to their user, and count as closest to home. To judge "
            "only the new ones, pass --new-only. If the ratings go on after the lists were made, cut them there."
        )
    if (repeated := scores.counts["listed_items_repeated"] / len(scores.lists.items.values)) >= 0.01:
        yield f"{repeated:.0%} of the listed items repeat an item higher in the same list."
    if accuracy := no_better_than_random(audit, scores):
        yield f"The lists are {accuracy}. Surprise is worth little without accuracy."
    tailoring = [scores.estimate(name) for name in scores.measures if name.endswith("_depth")]
    if tailoring and all(depth.ci_high - depth_by_chance(audit, scores) < UNTAILORED for depth in tailoring):
        yield (
            "Nothing shows that these lists are personalised. Bestsellers, random items, and lists that went to the "
            "wrong users all look like this."
        )
    elif tailoring and OWN_CHOICES not in audit.yardsticks:
        yield "Without held-out ratings, neither accuracy nor the depth of users' own choices was measured."
