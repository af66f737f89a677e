"""What only a log over time can show: lists that stand still, and users whose own choices have narrowed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.metrics.base import ListMetric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.narrowness import Breadth

STILL = 0.95  # Of a list.
# Of choices' breadth. People who choose freely, though in bursts, stay above the first. The second holds where most of
# what they choose was in their lists.
NARROWED, NARROWED_BY_LISTS = 0.8, 0.9
_IF_GROWN = "repetition_if_history_grew"


class Repetition(ListMetric):
    """The share of a list that its user was also served in the last period before that has lists."""

    name = "repetition"
    higher_is_better = False
    bounds = 0, 1
    yardsticks = ()
    reads_space = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        assert context.past and context.past.served_before is not None
        before = context.past.served_before
        return np.where(before.lengths > 0, context.listed.means(context.listed.found_in(before)), np.nan)

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        past = context.past
        assert past and past.has_grown is not None and past.served_before is not None
        # Several lists that take turns among the same items do not stand still.
        alike = evaluated * context.listed.lengths / np.maximum(context.listed.lengths, past.served_before.lengths)
        return Values(evaluated, columns={_IF_GROWN: np.where(past.has_grown, alike, np.nan)})

    def alarm(self, periods: Sequence[pd.DataFrame]) -> str:
        """Twice running, so that a system that is refreshed every other period is left alone."""
        latest = [each[_IF_GROWN] for each in periods[-2:]]
        if len(latest) < 2 or not all(
            each.count() >= defaults.MIN_USERS / 3 and each.mean() >= STILL for each in latest
        ):
            return ""
        return (
            f"the lists stand still while histories grow: users who have chosen more got {latest[-1].mean():.0%} of "
            "the same items again"
        )


class ChoiceBreadth(Breadth):
    """The breadth of all that users have chosen since their first list, against their histories from before it.

    A feedback loop hides from other measures by narrowing the histories themselves.
    """

    name = "choice-breadth"
    yardsticks = ()
    caption = (
        "The breadth of all that users have chosen since their first list, against their histories from before it."
    )

    def evaluate(self, context: MetricContext) -> np.ndarray:
        assert context.past and context.past.chosen_since is not None
        chosen = context.fitted[self.column].mix(context.lists.users, context.past.chosen_since)
        return np.stack([chosen.concentrations, self.histories(context).concentrations], axis=1)

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        assert context.past and context.past.chosen_since is not None
        chosen = context.past.chosen_since
        counts = {"chosen_since": chosen.lengths, "chosen_from_list": chosen.sums(chosen.found_in(context.listed))}
        return super().pool(evaluated, context)._replace(columns=counts)

    def alarm(self, periods: Sequence[pd.DataFrame]) -> str:
        found = self.estimate(periods[-1])
        is_led = 2 * sum(each.chosen_from_list.mean() for each in periods) > periods[-1].chosen_since.mean()
        if not (found.users >= defaults.MIN_USERS and found.ci_high < (NARROWED_BY_LISTS if is_led else NARROWED)):
            return ""
        return f"users' own choices have narrowed, as in a feedback loop: their breadth is {found.text('.2f')}"


OVER_TIME = Repetition(), ChoiceBreadth()
