"""Homogeneity: the kind of bubble in which everyone is served the same."""

import numpy as np

from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import run_starts
from surprise_cli.metrics.base import Jackknife, Metric, MetricContext


class Homogeneity(Metric):
    """The chance that an item in one user's list is also in another's (after Chaney et al. 2018).

    H = sum(c (c - 1)) / (sum(c) (N - 1)), where c of the N users have the item listed. One number for the system.
    """

    name = "homogeneity"
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> Jackknife:
        return homogeneity(context.lists)


def homogeneity(lists: Lists) -> Jackknife:
    """Of lists in the order of their users. A user with several counts once: each list has its share of them."""
    user_of_list = np.cumsum(run_starts(lists.users)) - 1
    lists_of_user = np.bincount(user_of_list)
    users = len(lists_of_user)
    if users < 2:
        return Jackknife(np.nan, np.full(len(lists), np.nan))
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
        return Jackknife(value, np.full(len(lists), value))
    # A user's overlaps count once from their side and once from the others'.
    without_each = (shared.sum() - 2 * shared) / ((sizes.sum() - sizes) * (users - 2))
    pseudo_values = value + (users - 1) * (without_each.mean() - without_each)
    return Jackknife(value, pseudo_values[user_of_list])
