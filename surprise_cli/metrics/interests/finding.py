"""From narrowness to an answer: `locked in`, `narrow`, `open`, or `cannot tell` with the reason."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.core.statistics import Estimate, estimate
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import Evidence, Finding, Outcome
from surprise_cli.metrics.interests.base import SEEN, Interests, breadth, span
from surprise_cli.metrics.interests.content import TOPICS
from surprise_cli.metrics.interests.signal import Signal, breadth_of_own_runs, signal

# For each answer: the breadth under which it is given, and the share of users locked in from which it is.
THRESHOLDS = {Outcome.LOCKED_IN: (0.5, 0.5), Outcome.NARROW: (0.9, 0.03)}
_SURELY_OPEN = 0.8, 0.1  # An interval that reaches either of these could be hiding a bubble.
_SOME_TASTE = 1.1  # Ratios of the signal.
_CLEAR_TASTE = 1.5
_MOSTLY_SEEN = 0.8
_HALF_SEEN = 0.5
_ONE_SIDED = 0.6

_NO_TASTE = "The histories show no taste: a user's own items are hardly more alike than two strangers' items."
_UNSEEN = "Only {:.0%} of the listed items have known interests, and a bubble could lie among the rest."
_OPEN_IT = (
    "Narrow need not be harmful: accurate lists often are narrow. To see what wider ones would cost, give each user's "
    "top 100 to `surprise-cli rerank --by mmr --held-out F --max-loss 0.02 --metric breadth`."
)
_KEEP_IT = "To keep it so, gate each change with `--baseline` and `--max-worse narrowness=0.02`."
_MORE_HISTORY = "Give a longer stretch of the log, with ten items or more for most users; or `--items` with topics."
_MORE_ITEMS = "Give `--items` with topics for every listed item, or ratings that include them."
_MORE_USERS = "Audit the lists of more users: a few hundred are enough."


def narrowness_finding(question: str, prefix: str, interests: Interests, evidence: Evidence) -> Finding:
    """`prefix` is that of the columns: `content_`, or nothing for taste."""
    context = evidence.context
    width, locked = (evidence.estimates[prefix + name] for name in ("breadth", "locked_in"))
    users = evidence.by_user[[f"{prefix}list_concentration", f"{prefix}history_concentration"]]
    strength = signal(interests, context.ratings, context.seed)
    placed = _share_placed(interests, context)

    def cannot_tell(reason: str, advice: str, figures: str = "") -> Finding:
        said = f"{reason} {figures}".strip()
        return Finding(question, "Cannot tell", said, Outcome.CANNOT_TELL, reason, advice)

    if not prefix and (reason := _no_taste(strength)):
        # Depth in taste rests on the same histories, and is as blind.
        return replace(cannot_tell(reason, _MORE_HISTORY), rules_out=(Outcome.NOT_PERSONALISED,))
    unseen = _UNSEEN.format(placed)
    if placed < _HALF_SEEN:
        return cannot_tell(unseen, _MORE_ITEMS)
    if width.users < defaults.MIN_USERS:
        few = f"Only {width.users:,} users have two items with interests in both their list and their history."
        return cannot_tell(few, f"{_MORE_USERS} Each list needs two items or more.")

    size = _size(users, locked, "content" if prefix else "taste")
    figures = _figures(interests, context, width, locked)
    outcome = _outcome(width, locked)
    if outcome != Outcome.LOCKED_IN and not strength.z >= 2:  # Random histories are wider than most lists.
        return cannot_tell(_NO_TASTE, _MORE_HISTORY, f"{size} {figures}")
    if outcome == Outcome.OPEN and interests.sides and (sided := _one_sided(interests.sides.get(), context)):
        return Finding(question, "Narrow", f"{sided} {size} {figures}", Outcome.NARROW, sided, _OPEN_IT)
    if outcome == Outcome.OPEN:
        if placed < _MOSTLY_SEEN:
            return cannot_tell(unseen, _MORE_ITEMS, f"{size} {figures}")
        if obstacle := _obstacle_to_open(interests, prefix, strength, users, width, locked):
            return cannot_tell(*obstacle, f"{size} {figures}")
    size += _straddled(width, locked)
    advice = _KEEP_IT if outcome == Outcome.OPEN else _OPEN_IT
    return Finding(question, outcome.capitalize(), f"{size} {figures}", outcome, size, advice, f"{prefix}breadth")


def blind_spot(prefix: str, interests: Interests, context: MetricContext) -> str:
    """A sentence, if these lists could narrow with no sign of it."""
    strength = signal(interests, context.ratings, context.seed)
    if not prefix and (reason := _no_taste(strength)):
        return reason
    if not strength.z >= 2:
        return _NO_TASTE
    is_named = context.listed.values >= 0
    if (known := context.listed.keep(is_named).found_in(context.known).sum() / max(len(is_named), 1)) > _HALF_SEEN:
        return f"{known:.0%} of the listed items were already known to their user. Pass --new-only."
    placed = _share_placed(interests, context)
    return _UNSEEN.format(placed) if placed < _MOSTLY_SEEN else ""


def _no_taste(strength: Signal) -> str:
    if strength.informed < 0.5:
        return (
            f"The histories are too short to show anyone's taste: only {strength.informed:.0%} of users know three "
            "items that enough others chose."
        )
    if not (strength.ratio >= _SOME_TASTE and strength.z >= 2):
        return _NO_TASTE
    return ""


def _share_placed(interests: Interests, context: MetricContext) -> float:
    """Of the places that are seen. One whose item was dropped has no interests."""
    lists = context.lists
    rows = interests.rows(lists.users, lists.items)
    last_places = lists.places[lists.items.starts[1:][lists.items.lengths > 0] - 1]
    return float((interests.is_placed(rows) & (lists.places < SEEN)).sum() / np.minimum(last_places + 1, SEEN).sum())


def _outcome(width: Estimate, locked: Estimate) -> Outcome:
    """By the estimates; but a bubble is claimed only where its interval rules out none at all."""
    for outcome, (narrower, share) in THRESHOLDS.items():
        if (width.mean < narrower and width.ci_high < 1) or (locked.mean >= share and locked.ci_low > 0):
            return outcome
    return Outcome.OPEN


def _one_sided(sides: Interests, context: MetricContext) -> str:
    """A sentence, if lists keep to one side of the catalogue far more than their users do.

    Two camps who are each shown only their own side still get a dozen of the finer interests, and look wide.
    """
    histories = sides.mix(context.lists.users, context.known)
    listed, own = (1 - sides.concentrations(context.lists, histories).mean(axis=2)).T
    if not estimate(_ONE_SIDED * own - listed).ci_low > 0:
        return ""
    return (
        f"Users' choices fall into two sides, and the lists keep to one: {np.nanmean(listed):.0%} of a list's pairs of "
        f"items are from different sides, against {np.nanmean(own):.0%} of a history's. One side has "
        f"{sides.labels[0]}; the other has {sides.labels[1]}."
    )


def _obstacle_to_open(
    interests: Interests, prefix: str, strength: Signal, users: pd.DataFrame, width: Estimate, locked: Estimate
) -> tuple[str, str] | None:
    """Why this evidence could not have shown a bubble, and what would help."""
    if prefix and interests.source != TOPICS:
        return f"No narrowing shows in {interests.source}, but those can miss one.", _MORE_ITEMS
    if not (strength.ratio >= _CLEAR_TASTE and strength.informed >= 0.5):
        return (
            "No narrowing shows, but users' interests are so faint that a bubble might not.",
            _MORE_HISTORY,
        )
    listed, own = (users[column] for column in users)
    if listed.notna().mean() < _MOSTLY_SEEN:
        return f"{listed.isna().mean():.0%} of the lists have under two items with interests.", "Give longer lists."
    if breadth(listed.mean(), own.mean()) < THRESHOLDS[Outcome.NARROW][0] <= width.mean:
        return "Users whose histories are too short to compare with get narrow lists.", _MORE_HISTORY
    if not (width.ci_low >= _SURELY_OPEN[0] and locked.ci_high < _SURELY_OPEN[1]):
        return f"{width.users:,} users are too few to tell an open system from a narrow one.", _MORE_USERS
    return None


def _size(users: pd.DataFrame, locked: Estimate, aspect: str) -> str:
    listed, own = span(users.dropna().mean().to_numpy())
    return (
        f"In {aspect}, lists span {listed:.1f} interests, where these people's histories span {own:.1f}. "
        f"{locked.mean:.0%} of users are locked in."
    )


def _straddled(width: Estimate, locked: Estimate) -> str:
    said = ""
    for outcome, (narrower, share) in THRESHOLDS.items():
        if width.ci_low < narrower < width.ci_high:
            said += f" The interval of breadth straddles {narrower:g}, the threshold of `{outcome}`."
        if locked.ci_low < share < locked.ci_high and width.mean >= narrower:
            said += f" The interval of the share locked in straddles {share:.0%}, the threshold of `{outcome}`."
    return said


def _figures(interests: Interests, context: MetricContext, width: Estimate, locked: Estimate) -> str:
    said = f"Breadth is {width.text('.2f')}, and the share locked in {locked.text('.0%')}."
    runs = breadth_of_own_runs(interests, context.ratings, context.lists.distinct_users, context.seed)
    if not np.isnan(runs):
        said += f" People choose in bursts too: their own runs of ten have a breadth of {runs:.2f}."
    return f"{said} The interests are {interests.source}."
