"""Where costly arrays outlive a run. Most code knows this interface, and nothing about folders."""

from collections.abc import Callable

import numpy as np

type Arrays = dict[str, np.ndarray]


class Store:
    """Keeps nothing. The disk cache overrides it."""

    def arrays(self, kind: str, label: str, key: str, build: Callable[[], Arrays], lasting: bool = False) -> Arrays:
        """What `build` returns. A `lasting` entry owes nothing to our code, and outlives an upgrade."""
        return build()
