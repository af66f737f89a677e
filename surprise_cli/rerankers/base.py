"""What every re-ranker declares."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.components import Component
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders.base import Training

# From a weight to the lists at that weight. 0 changes nothing, and 1 ignores the base order.
AtWeight = Callable[[float], Lists]


class Method(Component):
    """A way to reorder the first `pool` items of each list."""

    reads_space: ClassVar[bool] = True

    pool: int = Field(defaults.POOL, ge=1, le=10_000)

    def prepare(self, training: Training, candidates: Lists) -> AtWeight:
        raise NotImplementedError


def in_order(lists: Lists, entries: np.ndarray) -> Lists:
    """Scores of k down to 1, so that anything that sorts by score keeps the new order."""
    scores = np.repeat(lists.items.lengths.astype(np.int32), lists.items.lengths) - lists.items.places
    return lists.reordered(entries, scores.astype(np.float32))
