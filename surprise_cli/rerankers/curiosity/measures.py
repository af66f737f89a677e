"""The evaluation measures of Abbas & Niu (2019), section 5.1, but for Recall (Eq. 6), which is among the metrics."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.accuracy import discounts


def dcc(listed: Ragged, curiousness: np.ndarray, k: int) -> np.ndarray:
    """Discounted cumulative curiousness: sum(curiousness / log2(rank + 1)) over the top k (Eq. 7)."""
    discounted = curiousness * discounts(listed.places)
    return listed.sums(np.where(listed.places < k, discounted, 0))


def inter_user_similarity(listed: Ragged, k: int) -> float:
    """The mean of |Li and Lj| / k over all pairs of users (Eq. 8). An item in c lists joins c (c - 1) / 2 pairs."""
    users = len(listed)
    if users < 2:
        return float("nan")
    counts = np.bincount(listed.values[listed.places < k]).astype(float)
    return counts @ (counts - 1) / (k * users * (users - 1))


@kernel
def kendall_tau(starts: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tau-b for each row: (C - D) / sqrt((C + D + U1) (C + D + U2)) (Eq. 9); NaN if either side is all ties."""
    tau = np.empty(len(starts) - 1)
    for u in range(len(tau)):
        balance = np.int64(0)  # Concordant pairs less discordant ones.
        untied_first = np.int64(0)
        untied_second = np.int64(0)
        for a in range(starts[u], starts[u + 1]):
            for b in range(starts[u], a):
                first_sign = np.int64(first[a] > first[b]) - np.int64(first[a] < first[b])
                second_sign = np.int64(second[a] > second[b]) - np.int64(second[a] < second[b])
                balance += first_sign * second_sign
                untied_first += abs(first_sign)
                untied_second += abs(second_sign)
        tau[u] = balance / np.sqrt(float(untied_first) * untied_second)
    return tau
