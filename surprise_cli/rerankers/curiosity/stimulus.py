"""How surprising an item is to anyone, and to one user at one time (Abbas & Niu 2019, Eq. 1-5)."""

from dataclasses import dataclass

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Arrays, Store
from surprise_cli.data.items import Topics
from surprise_cli.data.ragged import Ragged, spans
from surprise_cli.rerankers.curiosity.counts import Counts

MAX_TOPIC_PAIRS = 50_000_000


@dataclass(frozen=True)
class Objective:
    """How surprising each item is to anyone."""

    bits: np.ndarray
    scaled: np.ndarray  # From 0 to 1 over the catalogue, since decay would raise the negative ones.
    pair: np.ndarray  # The two topics that give it: one twice, or -1, if it has fewer.
    topics: Ragged
    topic_count: int

    def arrays(self) -> Arrays:
        return {
            "bits": self.bits,
            "scaled": self.scaled,
            "pair": self.pair,
            "topic_starts": self.topics.starts,
            "topics": self.topics.values,
            "topic_count": np.array([self.topic_count]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Objective:
        topics = Ragged(arrays["topic_starts"], arrays["topics"])
        return cls(arrays["bits"], arrays["scaled"], arrays["pair"], topics, int(arrays["topic_count"][0]))


def objective_surprise(topics: Topics, counts: Counts, store: Store) -> Objective:
    """S = max -log2(p(a, b) / (p(a) p(b))) over the item's pairs of topics (Eq. 1-2); 0 with no pair."""
    of_item = Ragged.of(topics.sizes, topics.membership.sorted_indices().indices)
    first, second = _pairs_of_topics(of_item)
    surprise = _pair_surprise(topics, first, second, counts, store)

    pairs = Ragged.of(topics.sizes * (topics.sizes - 1) // 2, first)
    has_pair = pairs.lengths > 0
    peaks = pairs.order(-surprise)[pairs.starts[:-1][has_pair]]
    bits = np.zeros(len(of_item))
    bits[has_pair] = surprise[peaks]

    pair = np.full((len(of_item), 2), -1, np.int32)
    pair[has_pair, 0] = first[peaks]
    pair[has_pair, 1] = second[peaks]
    has_one = topics.sizes == 1
    pair[has_one] = of_item.values[of_item.starts[:-1][has_one], None]

    scaled = (bits - bits.min()) / (np.ptp(bits) or 1)
    return Objective(bits, scaled, pair, of_item, len(topics.names))


def _pairs_of_topics(of_item: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each topic of each item, with each of the item's later topics."""
    later = of_item.lengths[of_item.owners] - of_item.places - 1
    if not 0 < later.sum() <= MAX_TOPIC_PAIRS:
        raise DataError(
            f"The items have {later.sum():,} pairs of topics; curiosity needs from 1 to {MAX_TOPIC_PAIRS:,}. "
            "Give items several topics each, separated by |."
        )
    first = np.repeat(of_item.values, later)
    second = of_item.values[spans(np.arange(len(later)) + 1, later)]
    return first, second


def _pair_surprise(topics: Topics, first: np.ndarray, second: np.ndarray, counts: Counts, store: Store) -> np.ndarray:
    """-PMI. Every count gains 0.5, so that a pair that never occurs has a finite surprise."""
    distinct, which = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    a = distinct >> 32
    b = distinct & 0xFFFFFFFF
    single, joint, total = counts.count(topics, a, b, store)
    surprise = -np.log2((joint + 0.5) * total / ((single[a] + 0.5) * (single[b] + 0.5)))
    return surprise[which]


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
    topics = objective.topics.starts, objective.topics.values, objective.topic_count
    out = _exposure(*topics, objective.pair, history.starts, history.values, times, asked.starts, asked.values, when)
    out *= -forgetting
    np.exp(out, out=out)
    out *= objective.scaled[asked.values]
    return out


@kernel
def _exposure(
    topic_starts: np.ndarray,
    topics: np.ndarray,
    topic_count: int,
    pair: np.ndarray,
    starts: np.ndarray,
    history: np.ndarray,
    times: np.ndarray,
    asked_starts: np.ndarray,
    asked: np.ndarray,
    asked_times: np.ndarray,
) -> np.ndarray:
    """F for each asked item. `met` counts each topic in the user's history so far."""
    out = np.empty(len(asked))
    met = np.zeros(topic_count + 1)  # The last slot is topic -1, which is never met.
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
