"""A bubble is a list that is narrower than the person who gets it: narrowness, breadth and users locked in."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from surprise_cli.core.memo import footprint
from surprise_cli.core.seeds import draws
from surprise_cli.metrics.base import ListMetric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import Evidence, Finding
from surprise_cli.metrics.interests.base import Interests, Mix, breadth, seen
from surprise_cli.metrics.interests.content import content_interests
from surprise_cli.metrics.interests.finding import blind_spot, narrowness_finding
from surprise_cli.metrics.interests.locking import locked_in
from surprise_cli.metrics.interests.taste import taste_interests

_STEP = 1e-6  # For slopes.


class _OfInterests(ListMetric):
    reads_space = False
    sees_every_item = True
    prefix: ClassVar[str] = ""  # Of its columns: `content_`, or nothing for taste.

    @property
    def aspect(self) -> str:
        return "content" if self.prefix else "taste"

    def fit(self, context: MetricContext) -> Interests:
        dataset = replace(context.spaces.dataset, ratings=context.ratings)
        learn = content_interests if self.prefix else taste_interests
        key = (
            "interests",
            context.spaces.identity,
            context.past and context.ratings.known_key,
            self.prefix,
            context.seed,
        )
        return context.spaces.models.get(key, lambda: learn(dataset, context.seed), footprint)

    def obstacle(self, context: MetricContext) -> str:
        return blind_spot(self.prefix, context.fitted[self.column], context)

    def histories(self, context: MetricContext) -> Mix:
        interests = context.fitted[self.column]
        return context.shared(self.aspect, lambda: interests.mix(context.lists.users, context.known))

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.fitted[self.column].concentrations(context.lists, self.histories(context))

    def variance(self, context: MetricContext, values: np.ndarray, by_clustering: np.ndarray) -> float:
        return context.fitted[self.column].variance(context.lists.users, values, by_clustering)


class Narrowness(_OfInterests):
    """The concentration of a list's interests, less that of its user's history: above 0, the list is the narrower.

    Concentration is the chance that two different items share an interest (Simpson 1949). A list counts as it is seen:
    its first ten items, each weighted by 1 / rank. This use of it is this project's own.
    """

    name = "narrowness"
    higher_is_better = False
    bounds = -1, 1
    question = "Are the lists narrower than the people who get them, in taste?"
    worsening = "lists have become narrower, beside their users' earlier histories"
    superlative = "is the narrowest"
    negligible = 0.01
    caption = (
        "The chance that two items of a list share an interest, less that chance for two items of its user's history. "
        "At 0, lists are as wide as the people who get them."
    )

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        listed, own = evaluated.mean(axis=2).T
        columns = {f"{self.prefix}list_concentration": listed, f"{self.prefix}history_concentration": own}
        shared = self.variance(context, listed - own, evaluated[:, 0] - evaluated[:, 1])
        return Values(listed - own, listed - own, shared, columns)

    def finding(self, evidence: Evidence) -> Finding:
        return narrowness_finding(self.question, self.prefix, evidence.context.fitted[self.column], evidence)


class Breadth(_OfInterests):
    """The interests that lists span, over those that their users' histories span. One number for the system.

    Ten items of concentration c span 10 / (1 + 9c). It is taken from the two mean concentrations, as a mean of users'
    own ratios would be biased upward.
    """

    name = "breadth"
    bounds = 0, np.inf
    caption = "How many interests the lists span, as a share of those in their users' histories. Under 0.9 is narrow."

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        both = evaluated.mean(axis=2)
        if np.isnan(both).any(axis=1).all():
            return Values(np.nan, np.full(len(both), np.nan))
        means = context.mean_over_users(both)
        value = float(breadth(*means))
        slopes = (breadth(*(means + _STEP * np.eye(2)).T) - breadth(*(means - _STEP * np.eye(2)).T)) / (2 * _STEP)
        pseudo_values = value + (both - means) @ slopes
        return Values(value, pseudo_values, self.variance(context, pseudo_values, slopes @ evaluated))


class LockedIn(_OfInterests):
    """The share of users whose own breadth is under 0.6 by more than chance, less the share that chance would flag.

    Chance is the user's items dealt anew between list and history, 199 times. A lower bound: short histories hide some.
    """

    name = "locked-in"
    higher_is_better = False
    bounds = 0, 1
    yardsticks = ()
    caption = "The share of users whose own list is clearly far narrower than their history. A mean can hide them."

    def evaluate(self, context: MetricContext) -> np.ndarray:
        users = context.lists.users
        seeds = draws(context.ratings.users.hashes[users], context.seed, "deals")
        interests = context.fitted[self.column]
        return locked_in(interests, users, seen(context.lists), context.known, self.histories(context), seeds)

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        flagged, chance, if_erring = evaluated[:, 0], evaluated[:, 1], evaluated[:, 2:]
        if np.isnan(flagged).all():
            return Values(np.nan, flagged)
        beyond_chance = (flagged - chance) / (1 - context.mean_over_users(chance))
        shared = self.variance(context, beyond_chance, np.sqrt(if_erring.shape[1]) * if_erring)
        shared += (1.5 / np.count_nonzero(~np.isnan(flagged))) ** 2  # With none of n flagged, up to 3 / n may be.
        return Values(max(float(context.mean_over_users(beyond_chance)), 0), beyond_chance, shared)


class ContentNarrowness(Narrowness):
    """Narrowness in the items' topics, or else the words of their titles, or else clusters of your vectors."""

    name = "content-narrowness"
    prefix = "content_"
    question = "Are the lists narrower than the people who get them, in content?"
    worsening = "lists have become narrower in content"
    superlative = ""
    caption = "The same in content: topics, or else the words of titles, or else clusters of your vectors."


class ContentBreadth(Breadth):
    """Breadth in content."""

    name = "content-breadth"
    prefix = "content_"
    caption = ""


class ContentLockedIn(LockedIn):
    """The share of users who are locked in, in content."""

    name = "content-locked-in"
    prefix = "content_"
    caption = ""


IN_TASTE = Narrowness(), Breadth(), LockedIn()
IN_CONTENT = ContentNarrowness(), ContentBreadth(), ContentLockedIn()
