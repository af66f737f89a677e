"""Lists of each item's nearest others."""

from typing import NamedTuple

import numpy as np


class Graph(NamedTuple):
    """Row i holds its nearest items, and their distances, in rising order. Ties go to the lower position."""

    items: np.ndarray
    distances: np.ndarray

    @classmethod
    def blank(cls, size: int, width: int) -> Graph:
        return cls(np.full((size, width), -1, np.int32), np.full((size, width), np.inf, np.float32))

    @property
    def width(self) -> int:
        return self.items.shape[1]
