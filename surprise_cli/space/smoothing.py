"""Counts as distributions with no zeros."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from surprise_cli.data.vectors import Matrix


@dataclass(frozen=True)
class Smoothed:
    """Row i holds `support[i]` where its count was positive, and `fill[i]` everywhere else."""

    support: sp.csr_array
    fill: np.ndarray

    @classmethod
    def of(cls, counts: Matrix) -> Smoothed:
        """Bayesian multiplicative treatment with the Perks prior (Lima 2019, Eq. 27).

        A zero becomes 1 / (D (T + 1)), with D the dimensions and T the raw total; the rest shrink to fit.
        """
        support = sp.csr_array(counts, dtype=float, copy=True)
        support.eliminate_zeros()
        totals = support.sum(axis=1)
        sizes = np.diff(support.indptr)
        width = support.shape[1]
        fill = 1 / (width * (totals + 1))
        support.data *= np.repeat((1 - (width - sizes) * fill) / totals, sizes)
        return cls(support, fill)

    @property
    def fills(self) -> np.ndarray:
        """The fill of each stored value's row."""
        return np.repeat(self.fill, np.diff(self.support.indptr))

    @property
    def zeros(self) -> np.ndarray:
        """How many places of each row hold its fill."""
        return self.support.shape[1] - np.diff(self.support.indptr)

    def with_values(self, values: np.ndarray) -> sp.csr_array:
        return sp.csr_array((values, self.support.indices, self.support.indptr), shape=self.support.shape)

    def log_ratios(self) -> sp.csr_array:
        """ln(p / fill), which is 0 off the support."""
        return self.with_values(np.log(self.support.data / self.fills))

    def negative_entropy(self) -> np.ndarray:
        """The sum of p ln p."""
        p = self.support.data
        return self.with_values(p * np.log(p)).sum(axis=1) + self.zeros * self.fill * np.log(self.fill)

    def dense(self) -> np.ndarray:
        values = self.support.toarray()
        return np.where(values > 0, values, self.fill[:, None])
