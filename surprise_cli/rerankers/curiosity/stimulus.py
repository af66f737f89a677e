"""How surprising an item is to anyone, and to one user at one time (Abbas & Niu 2019, Eq. 1-5)."""

from dataclasses import dataclass

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Store
from surprise_cli.data.items import Topics
from surprise_cli.data.ragged import Ragged, spans
from surprise_cli.rerankers.curiosity.counts import Counts

MAX_TOPIC_PAIRS = 50_000_000


@dataclass(frozen=True)
class Objective:
    """Each item's surprise, and the two topics that give it: one twice, or -1, if it has fewer."""

    bits: np.ndarray
    pair: np.ndarray
    topics: Ragged

    @property
    def scaled(self) -> np.ndarray:
        """From 0 to 1 over the catalogue. Decay would otherwise raise the negative ones."""
        return (self.bits - self.bits.min()) / (np.ptp(self.bits) or 1)


def objective_surprise(topics: Topics, counts: Counts, store: Store) -> Objective:
    """S = max -log2(p(a, b) / (p(a) p(b))) over the item's pairs of topics (Eq. 1-2); 0 with no pair.

    Every count gains 0.5, so that a pair that never occurs has a finite surprise.
    """
    membership = topics.membership.sorted_indices()
    of_item = Ragged.of(topics.sizes, membership.indices)
    later = of_item.lengths[of_item.owners] - of_item.places - 1
    if not 0 < later.sum() <= MAX_TOPIC_PAIRS:
        raise DataError(
            f"The items have {later.sum():,} pairs of topics; curiosity needs from 1 to {MAX_TOPIC_PAIRS:,}. "
            "Give items several topics each, separated by |."
        )
    first, second = np.repeat(of_item.values, later), of_item.values[spans(np.arange(len(later)) + 1, later)]
    distinct, which = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    a, b = distinct >> 32, distinct & 0xFFFFFFFF
    single, joint, total = counts.count(topics, a, b, store)
    surprise = -np.log2((joint + 0.5) * total / ((single[a] + 0.5) * (single[b] + 0.5)))

    pairs = Ragged.of(topics.sizes * (topics.sizes - 1) // 2, which)
    paired, bits, pair = pairs.lengths > 0, np.zeros(len(of_item)), np.full((len(of_item), 2), -1, np.int32)
    peak = pairs.order(-surprise[which])[pairs.starts[:-1][paired]]
    bits[paired], pair[paired, 0], pair[paired, 1] = surprise[which[peak]], first[peak], second[peak]
    pair[topics.sizes == 1] = of_item.values[of_item.starts[:-1][topics.sizes == 1], None]
    return Objective(bits, pair, of_item)


def stimuli(
    objective: Objective,
    forgetting: float,
    history: Ragged,
    times: np.ndarray,
    asked: Ragged,
    asked_times: np.ndarray | None = None,
) -> np.ndarray:
    """SI = S exp(-forgetting F) for each asked item (Eq. 3-4).

    F is the mean, over the item's two topics, of the user's strictly earlier items with that topic
    (Eq. 5). Rows of both are in order of time; with no `asked_times`, all of the history counts.
    """
    when = np.empty(0) if asked_times is None else asked_times
    topics = objective.topics.starts, objective.topics.values, objective.topics.values.max() + 2
    out = _exposure(*topics, objective.pair, history.starts, history.values, times, asked.starts, asked.values, when)
    out *= -forgetting
    np.exp(out, out=out)
    out *= objective.scaled[asked.values]
    return out


@kernel
def _exposure(
    topic_starts: np.ndarray,
    topics: np.ndarray,
    slots: int,
    pair: np.ndarray,
    starts: np.ndarray,
    history: np.ndarray,
    times: np.ndarray,
    asked_starts: np.ndarray,
    asked: np.ndarray,
    asked_times: np.ndarray,
) -> np.ndarray:
    out, met = np.empty(len(asked)), np.zeros(slots)  # The last slot is topic -1, which is never met.
    for u in range(len(starts) - 1):
        event = starts[u]
        for n in range(asked_starts[u], asked_starts[u + 1]):
            while event < starts[u + 1] and (len(asked_times) == 0 or times[event] < asked_times[n]):
                for t in range(topic_starts[history[event]], topic_starts[history[event] + 1]):
                    met[topics[t]] += 1
                event += 1
            out[n] = (met[pair[asked[n], 0]] + met[pair[asked[n], 1]]) / 2
        for item in history[starts[u] : event]:
            for t in range(topic_starts[item], topic_starts[item + 1]):
                met[topics[t]] = 0
    return out
