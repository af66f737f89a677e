"""Homogeneity: the kind of bubble in which everyone is served the same."""

import numpy as np

from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import run_starts
from surprise_cli.metrics.base import Metric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import NO_ANSWER, POPULAR, RANDOM, Evidence, Finding, Outcome

# As shares of the way from random lists to the most popular items.
MOSTLY_DIFFERENT = 0.25
MOSTLY_THE_SAME = 0.75
_ROOM_TO_DIFFER = 0.05  # In a tiny catalogue, even random lists are much the same.


class Homogeneity(Metric):
    """The chance that an item in one user's list is also in another's (after Chaney et al. 2018).

    H = sum(c (c - 1)) / (sum(c) (N - 1)), where c of the N users have the item listed. One number for the system.
    """

    name = "homogeneity"
    higher_is_better = False
    bounds = 0, 1
    reads_space = False
    question = "Is everyone served the same?"
    worsening = "more users are served the same items"
    superlative = "serves the same items most widely"
    caption = "The chance that an item in one user's list is also in another's: the bubble in which all get the same."

    def evaluate(self, context: MetricContext) -> Values:
        return homogeneity(context.lists)

    def finding(self, evidence: Evidence) -> Finding:
        shared = evidence.estimates[self.column]
        if not shared.tested or shared.users < 3:
            return Finding(self.question, NO_ANSWER, "Too few users have lists.")
        said = f"An item in one user's list is also in another's {shared.text('.1%')} of the time"
        none, all_alike = 0.0, 1.0
        if evidence.yardsticks:
            none, all_alike = evidence.yardsticks[RANDOM].mean, evidence.yardsticks[POPULAR].mean
            said += f", against {all_alike:.1%} for the most popular items and {none:.1%} for random ones"
        size = f"{said}."
        reach = evidence.context.lists.reach
        said += (
            f". The lists hold {np.count_nonzero(reach):,} distinct items, and the most served is in "
            f"{reach.max() / len(evidence.context.lists):.0%} of them."
        )
        low, high = (none + share * (all_alike - none) for share in (MOSTLY_DIFFERENT, MOSTLY_THE_SAME))
        if shared.ci_low >= high and all_alike - none > _ROOM_TO_DIFFER:
            advice = "Check whether the recommender has fallen back on bestsellers, or on one list for all."
            return Finding(self.question, "Largely, yes", said, Outcome.SAME_FOR_EVERYONE, size, advice)
        if shared.ci_high <= low:
            return Finding(self.question, "Mostly not", said)
        return Finding(self.question, NO_ANSWER if shared.ci_high - shared.ci_low > high - low else "Partly", said)


def homogeneity(lists: Lists) -> Values:
    """Of lists in the order of their users. A user with several counts once: each list has its share of them."""
    user_of_list = np.cumsum(run_starts(lists.users)) - 1
    lists_of_user = np.bincount(user_of_list)
    users = len(lists_of_user)
    if users < 2:
        return Values(np.nan, np.full(len(lists), np.nan))
    distinct = lists.items.keep(lists.items.firsts())
    user = user_of_list[distinct.owners]
    weight = 1 / lists_of_user[user]
    own = weight
    if users < len(lists):
        _, pair = np.unique(user << 32 | distinct.values, return_inverse=True)
        own = np.bincount(pair, weight)[pair]
    elsewhere = np.bincount(distinct.values, weight)[distinct.values] - own
    shared = np.bincount(user, weight * elsewhere, users)
    sizes = np.bincount(user, weight, users)
    value = shared.sum() / (sizes.sum() * (users - 1))
    if users == 2:
        return Values(value, np.full(len(lists), value))
    # A user's overlaps count once from their side and once from the others'.
    without_each = (shared.sum() - 2 * shared) / ((sizes.sum() - sizes) * (users - 2))
    pseudo_values = value + (users - 1) * (without_each.mean() - without_each)
    return Values(value, pseudo_values[user_of_list])
