"""Normalised surprise: where a list lies between the least and the most on offer (Lima 2019, Eq. 47)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import Estimate
from surprise_cli.core.store import Arrays
from surprise_cli.metrics.base import ListMetric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import NO_ANSWER, POPULAR, RANDOM, Evidence, Finding, Outcome
from surprise_cli.metrics.limits import Range

SURPRISE = "normalised_surprise"
FOLLOWS_POPULARITY = 0.7  # Beyond this rank correlation, surprise is mostly popularity or its opposite.
_MOSTLY_KNOWN = 0.5
_PLAIN_MEANS = ("surprise", "normalised_low", "normalised_high", "normalised_greedy", "exact", "already_known")
_ROUNDING = 1e-6  # Of the maximum: differences below this are float32 noise.


class NormalisedSurprise(ListMetric):
    """(S - least) / (most - least), where S sums each item's distance to the nearest known one (Lima 2019, Eq. 47).

    The limits are those of any list as long, out of the user's unknown items.
    """

    name = "normalised-surprise"
    bounds = 0, 1
    needs_limits = True
    question = "How much of the surprise on offer is delivered?"
    worsening = "less of the surprise on offer is delivered"
    caption = (
        "It places each list between the least (0) and the most (1) surprising list that the catalogue could have "
        "offered that user."
    )

    @property
    def interval_columns(self) -> tuple[str, str]:
        return "ci_low", "ci_high"

    def yardstick_column(self, yardstick: str) -> str:
        return yardstick

    def evaluate(self, context: MetricContext) -> np.ndarray:
        """A record for each listed item."""
        history, earlier = context.to_history, context.to_list
        fields = {
            "alone": history.least,  # Its surprise against the history alone.
            "paid": np.minimum(history.least, earlier.least),  # When it is met, the items above having become known.
            "nearest_known": history.nearest,
            "nearest": np.where(earlier.least < history.least, earlier.nearest, history.nearest),  # What sets `paid`.
        }
        return np.rec.fromarrays(list(fields.values()), names=",".join(fields))

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        assert context.limits
        method, limits, possible = context.limits
        listed = context.listed
        columns: dict[str, Any] = surprise_columns(listed.sums(evaluated["paid"]), limits, method.certified)
        for name in columns:
            if name.startswith("normalised"):
                columns[name] = np.where(possible > 0, columns[name], np.nan)
        is_first = listed.firsts()
        is_known = listed.found_in(context.known)
        columns |= {"list_length": listed.lengths, "limits": method.name, "history_size": context.known.lengths}
        columns["already_known"] = listed.means(is_known)
        flagged = {
            "empty_lists": listed.lengths == 0,
            "lists_with_no_unknown_item": (possible == 0) & (listed.lengths > 0),
            "lists_whose_limits_coincide": np.isnan(columns[SURPRISE]) & (possible > 0),
            "listed_items_already_known": is_known & is_first,
            "listed_items_repeated": ~is_first,
            "lists_beyond_limits": columns["beyond_limits"],
        }
        counts = {what: int(mask.sum()) for what, mask in flagged.items()}
        return Values(columns[SURPRISE], columns=columns, counts=counts)

    def finding(self, evidence: Evidence) -> Finding:
        delivered = evidence.estimates[self.column]
        if not delivered.users:
            reason = "In this space, every list that a user could get is equally surprising."
            return Finding(self.question, NO_ANSWER, reason)
        said = (
            f"Normalised surprise is {delivered.text('.2f')}, where 0 is the least that the catalogue could offer each "
            "user and 1 the most."
        )
        if evidence.yardsticks:
            popular, random = evidence.yardsticks[POPULAR].mean, evidence.yardsticks[RANDOM].mean
            said += f" The most popular items score {popular:.2f}, and random ones {random:.2f}."
        if abs(rho := evidence.popularity_correlation) >= FOLLOWS_POPULARITY:
            said += (
                f" In this space an item's surprise is mostly its {'obscurity' if rho < 0 else 'popularity'} (rank "
                f"correlation with popularity {rho:+.2f}), so this number alone does not show a bubble."
            )
        finding = Finding(self.question, f"{delivered.mean:.0%}", said)
        if (known := evidence.by_user.already_known.mean()) <= _MOSTLY_KNOWN:
            return finding
        # Lists that echo a history are exactly as wide as it is.
        echo = f"{known:.0%} of the listed items were already known to their user, so their breadth shows nothing."
        advice = "To judge the new items alone, pass `--new-only`."
        return replace(finding, outcome=Outcome.CANNOT_TELL, summary=echo, advice=advice, rules_out=(Outcome.OPEN,))

    def cautions(self, evidence: Evidence) -> Iterator[str]:
        if (unscored := evidence.by_user[self.column].isna().mean()) > 0.1:
            yield (
                f"{unscored:.0%} of the users have no normalised surprise: this space offers them no choice, as its "
                "limits coincide. A finer model would."
            )
        if (known := evidence.by_user.already_known.mean()) >= 0.01:
            yield (
                f"{known:.0%} of the listed items were already known to their user, and count as closest to home. To "
                "judge only the new ones, pass --new-only. If the ratings go on after the lists were made, cut them "
                "there."
            )
        if (repeated := evidence.counts["listed_items_repeated"] / len(evidence.context.listed.values)) >= 0.01:
            yield f"{repeated:.0%} of the listed items repeat an item higher in the same list."


def summary_of_surprise(found: Estimate, by_user: pd.DataFrame, limits: str) -> dict[str, Any]:
    """The columns that begin a summary's row."""
    row = {"users": found.users, "mean": found.mean, "ci_low": found.ci_low, "ci_high": found.ci_high}
    row |= {"sd": by_user[SURPRISE].std()}
    return row | {"limits": limits} | {name: by_user[name].mean() for name in _PLAIN_MEANS if name in by_user}


def normalised(surprise: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """(surprise - least) / (most - least), within 0..1.

    Where the limits coincide the user had no choice, which says nothing of the recommender: the score is NaN, where
    Lima gives 1. A list that lies beyond such limits, as one of known items does, still scores 0 or 1.
    """
    slack = _ROUNDING * most
    apart = most - least > slack
    between = np.clip((surprise - least) / np.where(apart, most - least, 1), 0, 1)
    return np.select([apart, surprise < least - slack, surprise > most + slack], [between, 0.0, 1.0], np.nan)


def surprise_columns(surprise: np.ndarray, limits: Range, certified: bool) -> Arrays:
    """The result columns, from each list's surprise and its limits."""
    score = normalised(surprise, limits.least, limits.most)
    columns = {
        "surprise": surprise,
        "surprise_min": limits.least,
        "surprise_max": limits.most,
        "normalised_surprise": score,
    }
    if certified:
        # The score falls as either limit rises, so its extremes lie at these two corners.
        low = normalised(surprise, limits.least, limits.ceiling)
        high = normalised(surprise, limits.floor, limits.most)
        unscored = np.isnan(score)
        columns["normalised_low"] = np.where(unscored, np.nan, np.fmin(low, score))
        columns["normalised_high"] = np.where(unscored, np.nan, np.fmax(high, score))
        columns["normalised_greedy"] = normalised(surprise, limits.greedy_least, limits.greedy_most)
        columns["exact"] = limits.exact
    slack = _ROUNDING * limits.most
    columns["beyond_limits"] = (surprise < limits.least - slack) | (surprise > limits.most + slack)
    return columns
