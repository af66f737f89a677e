"""Bubble depth: does a listed item lie closer to the user who got it than to other people?"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser, subroutine
from surprise_cli.core.seeds import draws
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.base import ListMetric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import NO_ANSWER, OWN_CHOICES, POPULAR, RANDOM, Evidence, Finding, Outcome
from surprise_cli.space.models import MODELS, Model
from surprise_cli.space.spaces import ItemRows, Space

PEERS = 40
UNTAILORED = 0.1  # Lists that know nothing of their user have a depth within this of 0.
NOTABLE = 0.05  # A gap that is worth a sentence.
_WELL_PLACED = 100  # Choosers. Beyond so many, the error in an item's place is taken to fade as 1 / n.
_WIDEST = 64  # The comparisons of a listed item are the bits of a word.
_TIE = 2  # Distances that differ by so few steps of a float32 are equal but for rounding.


class BubbleDepth(ListMetric):
    """mean(sign(S(item, peer) - S(item, user))), over the listed items and the peers who do not know them.

    S is an item's surprise, and a user's peers are the 40 nearest in history size, 20 on each side. Whatever belongs
    to the item, such as popularity, cancels: 0 is no more tailored than a stranger's list, and 1 always closer to home.
    A Somers' D, and this project's own measure.
    """

    name = "bubble-depth"
    higher_is_better = False
    bounds = -1, 1
    yardsticks = OWN_CHOICES, POPULAR, RANDOM
    question = "Are the lists personalised, in {aspect}?"
    worsening = "users are kept closer to their own history"
    creeps = True  # A recommender that has more to learn from tailors better.
    collapse = "the lists have lost most of their tailoring to users, as when a recommender breaks or falls back"
    superlative = "is the most tailored"
    negligible = UNTAILORED
    caption = (
        "Whether each listed item is closer to the history of the user who got it than to those of 40 other people "
        "who know about as many items. 0 is no more tailored than a stranger's list, and 1 is always closer."
    )

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return _outcomes(context.space, context.listed, context.to_history.nearest, Peers.of(context))

    def pool(self, evaluated: np.ndarray, context: MetricContext) -> Values:
        choosers = None if context.spec.model.content else context.ratings.popularity
        return _depths(evaluated, context.listed, Peers.of(context), choosers)

    def finding(self, evidence: Evidence) -> Finding:
        context, depth = evidence.context, evidence.estimates[self.column]
        question = self.question.format(aspect=context.spec.model.aspect)
        if not depth.tested:
            return Finding(question, NO_ANSWER, "Too few users could be compared with others.")
        said = (
            f"Bubble depth is {depth.text('.2f')}, where 0 is no closer than to a stranger's history and 1 is always "
            f"closer; items are alike when {context.spec.model.alike}."
        )
        # A known item counts +1, even in a list that ignores its user. This is the share that chance would make known.
        known_to = context.ratings.popularity[context.listed.values] / len(context.ratings.with_history)
        chance = min(evidence.by_user.already_known.mean(), known_to.mean())
        if chance >= NOTABLE:
            said += f" About {chance:.2f} of it comes from listed items that users would know by chance."
        if depth.mean - chance >= UNTAILORED or depth.margin >= UNTAILORED:
            answer = "Yes" if depth.ci_low > chance else NO_ANSWER
            return Finding(question, answer, said, rules_out=(Outcome.NOT_PERSONALISED,))
        size = "The lists fit their own users hardly better than they fit strangers."
        advice = "Check the ids: bestsellers, random items and lists that went to the wrong users all look like this."
        return Finding(question, "No", said, Outcome.NOT_PERSONALISED, size, advice)


class DepthInOtherModel(BubbleDepth):
    """Bubble depth in content, where the audit's own model is of taste; and the reverse."""

    worsening = collapse = superlative = caption = ""

    model: Annotated[Model, MODELS]

    @property
    def other_model(self) -> Model:
        return self.model

    @property
    def column(self) -> str:
        return "content_depth" if self.model.content else "taste_depth"


@dataclass(frozen=True)
class Peers:
    """The peers of list n are `users[first[n]:last[n]]`, less `users[own[n]]`, whose list it is."""

    known: Ragged  # Everyone's histories.
    users: np.ndarray
    first: np.ndarray
    last: np.ndarray
    own: np.ndarray

    @property
    def order(self) -> np.ndarray:
        """Of the lists, such that neighbours share most of their peers."""
        return np.lexsort((self.last, self.first))

    @classmethod
    def of(cls, context: MetricContext) -> Peers:
        ratings, users, seed = context.ratings, context.lists.users, context.seed
        order = by_history_size(ratings, seed)
        keys = _sort_keys(ratings.known.lengths[order], ratings.users.hashes[order], seed)
        places = np.full(len(ratings.users), -1)
        places[order] = np.arange(len(order))
        wanted = _sort_keys(context.known.lengths, ratings.users.hashes[users], seed)
        first = np.maximum(np.searchsorted(keys, wanted, side="left") - PEERS // 2, 0)
        last = np.minimum(np.searchsorted(keys, wanted, side="right") + PEERS // 2, len(order))
        last = np.minimum(last, first + _WIDEST)

        # Only those who are someone's peer are kept, so a small sample of a large log stays cheap.
        edges = np.bincount(first, minlength=len(order) + 1) - np.bincount(last, minlength=len(order) + 1)
        needed = np.cumsum(edges[:-1]) > 0
        rows = np.concatenate([[0], np.cumsum(needed)])
        is_in_range = (first <= places[users]) & (places[users] < last)
        own = np.where(is_in_range, rows[places[users]], -1)
        return cls(ratings.known, order[needed], rows[first], rows[last], own)


def by_history_size(ratings: Ratings, seed: int) -> np.ndarray:
    """The users who have a history, the shortest first. Equal sizes fall by the seed, not by id."""
    order = np.argsort(_sort_keys(ratings.known.lengths, ratings.users.hashes, seed), kind="stable")
    return order[ratings.known.lengths[order] > 0]


def _sort_keys(sizes: np.ndarray, hashes: np.ndarray, seed: int) -> np.ndarray:
    return sizes.astype(np.uint64) << np.uint64(40) | draws(hashes, seed, "peers") >> np.uint64(24)


def _depths(outcomes: np.ndarray, listed: Ragged, peers: Peers, choosers: np.ndarray | None) -> Values:
    """For each list; NaN if every peer knows all its items.

    A user also moves the depth of everyone whose peer they are. The pseudo-values add that, which an interval needs.
    Give `choosers`, each item's count of them, if the space was estimated from their choices.
    """
    order = peers.order
    ordered = listed.take(order)
    first = peers.first[order]
    outcomes = outcomes[listed.entries(order)]
    as_peer = np.zeros(len(peers.users))
    depths = np.full(len(ordered), np.nan)
    _tally(outcomes.view(np.int64), ordered.starts, first, *np.empty((2, _WIDEST), np.int64), depths, as_peer)

    # A peer with no list of their own is counted with the listed user who is nearest in the order.
    places = np.where(peers.own[order] >= 0, peers.own[order], (first + peers.last[order]) // 2)
    scored = np.flatnonzero(~np.isnan(depths))
    pseudo_values = depths.copy()
    if len(scored):
        scored = scored[np.argsort(places[scored], kind="stable")]
        borders = (places[scored[1:]] + places[scored[:-1]]) / 2
        pseudo_values[scored] += np.bincount(np.searchsorted(borders, np.arange(len(as_peer))), as_peer, len(scored))
    back = np.argsort(order)
    if choosers is None or not len(scored):
        return Values(depths[back], pseudo_values[back])
    return Values(depths[back], pseudo_values[back], _variance_from_places(outcomes, ordered, depths, choosers))


def _variance_from_places(outcomes: np.ndarray, listed: Ragged, depths: np.ndarray, choosers: np.ndarray) -> float:
    """Everyone who is served an item shares the error in its place, which no number of lists averages away.

    This is what clustering by item adds to the variance of the mean depth (Cameron et al. 2011).
    """
    compared, more, less = np.bitwise_count(outcomes).T.astype(float)
    of_list = np.maximum(listed.sums(compared), 1)[listed.owners]
    residuals = (more - less - np.nanmean(depths) * compared) / of_list / np.count_nonzero(~np.isnan(depths))
    covariances = np.bincount(listed.values, residuals) ** 2 - np.bincount(listed.values, residuals**2)
    doubt = _WELL_PLACED / np.maximum(choosers[: len(covariances)], _WELL_PLACED)
    return max(float((doubt * covariances).sum()), 0)


def _outcomes(space: Space, listed: Ragged, nearest_known: np.ndarray, peers: Peers) -> np.ndarray:
    """For each listed item, three words with a bit for each peer: compared at all, more surprised, less surprised."""
    order = peers.order
    ordered = listed.take(order)
    entries = listed.entries(order)
    nearest = nearest_known[entries]
    of_peers = peers.known.take(peers.users)
    outcomes = np.zeros((len(entries), 3), np.uint64)

    def fill(batch: slice) -> None:
        part = ordered.take(batch)
        span = ordered.span(batch)
        rows = order[batch]
        start = peers.first[rows].min()
        histories = of_peers.take(slice(start, peers.last[rows].max()))
        windows = [np.repeat(side[rows] - start, part.lengths) for side in (peers.first, peers.last, peers.own)]
        # The user's own surprise is read from the same row as the peers', so that equal distances tie exactly.
        others = np.concatenate([histories.values, nearest[span], part.values])

        def visit(found: ItemRows) -> None:
            ring = np.empty(_WIDEST, np.int64)
            _compare(found.table.view(np.int32), *found[1:], histories.starts, *windows, ring, outcomes[span])

        space.visit_rows(part.values, others, visit)

    parallel_map(fill, space.batches(ordered, of_peers.starts[peers.first[order]]), "bubble depth")
    outcomes[entries] = outcomes.copy()
    return outcomes


@lean_kernel
def _compare(
    table: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    own: np.ndarray,
    ring: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    """On the distances' bits as integers, which order the same way.

    `columns` holds the peers' histories, then each entry's nearest known item, then its own item.
    """
    nearest_from = starts[len(starts) - 1]
    items_from = nearest_from + len(outcomes)
    # An item's entries come in the order of their peers, so a ring holds each peer's surprise while it is needed.
    done = 0
    for e in range(len(entries)):
        entry = entries[e]
        row = rows[e]
        if e == 0 or row != rows[e - 1]:
            done = 0
        item = columns[items_from + entry]
        for peer in range(greater(first[entry], done), last[entry]):
            ring[peer & (_WIDEST - 1)] = _surprise(table, row, columns, starts[peer], starts[peer + 1], item)
        done = greater(done, last[entry])
        mine = table[row, columns[nearest_from + entry]]
        compared = more = less = 0
        for peer in range(first[entry], last[entry]):
            theirs = ring[peer & (_WIDEST - 1)]
            bit = ((theirs >= 0) & (peer != own[entry])) << (peer - first[entry])
            compared |= bit
            more |= bit * (theirs > mine + _TIE)
            less |= bit * (theirs < mine - _TIE)
        outcomes[entry, 0] = compared
        outcomes[entry, 1] = more
        outcomes[entry, 2] = less


@subroutine
def _surprise(table: np.ndarray, row: int, columns: np.ndarray, start: int, stop: int, item: int) -> np.int32:
    """The least distance to the history `columns[start:stop]`; or -1 if the item is in it."""
    history = range(np.uint64(start), np.uint64(stop))
    least = np.int32(0x7FFFFFFF)
    for n in history:
        least = lesser(least, table[row, columns[n]])
    if least == 0:
        for n in history:
            if columns[n] == item:
                return np.int32(-1)
    return least


@lean_kernel
def _tally(
    outcomes: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    compared: np.ndarray,
    balance: np.ndarray,
    depths: np.ndarray,
    as_peer: np.ndarray,
) -> None:
    """Fills in each list's depth, and adds to `as_peer` how far each peer's comparisons pull on the depths."""
    for n in range(len(first)):
        total = 0
        net = 0
        for bit in range(len(compared)):
            of_peer = net_of_peer = 0
            for entry in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
                of_peer += outcomes[entry, 0] >> bit & 1
                net_of_peer += (outcomes[entry, 1] >> bit & 1) - (outcomes[entry, 2] >> bit & 1)
            compared[bit] = of_peer
            balance[bit] = net_of_peer
            total += of_peer
            net += net_of_peer
        if total:
            depths[n] = net / total
            for bit in range(lesser(len(compared), len(as_peer) - first[n])):
                as_peer[first[n] + bit] += (balance[bit] - depths[n] * compared[bit]) / total
