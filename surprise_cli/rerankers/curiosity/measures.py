"""The evaluation measures of Abbas & Niu (2019), section 5.1, but for Recall (Eq. 6), which is among the metrics."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.accuracy import discounts


def dcc(listed: Ragged, curiousness: np.ndarray, k: int) -> np.ndarray:
    """Discounted cumulative curiousness: sum(curiousness / log2(rank + 1)) over the top k (Eq. 7)."""
    return listed.sums(curiousness * discounts(listed.places) * (listed.places < k))


def inter_user_similarity(listed: Ragged, k: int) -> float:
    """The mean of |Li and Lj| / k over all pairs of users (Eq. 8). An item in c lists joins c (c - 1) / 2 pairs."""
    counts, users = np.bincount(listed.values[listed.places < k]).astype(float), len(listed)
    return counts @ (counts - 1) / (k * users * (users - 1)) if users > 1 else float("nan")


@kernel
def kendall_tau(starts: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tau-b for each row: (C - D) / sqrt((C + D + U1) (C + D + U2)) (Eq. 9); NaN if either side is all ties."""
    tau = np.empty(len(starts) - 1)
    for u in range(len(tau)):
        balance = untied_first = untied_second = np.int64(0)
        for a in range(starts[u], starts[u + 1]):
            for b in range(starts[u], a):
                x = np.int64(first[a] > first[b]) - np.int64(first[a] < first[b])
                y = np.int64(second[a] > second[b]) - np.int64(second[a] < second[b])
                balance, untied_first, untied_second = (balance + x * y, untied_first + x * x, untied_second + y * y)
        tau[u] = balance / np.sqrt(float(untied_first) * untied_second)
    return tau
