"""An algorithm's lists, made on the context's executor from a model that is fitted once."""

from functools import partial

import numpy as np

from surprise_cli.core.hashing import digest
from surprise_cli.core.store import Arrays
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.evaluation.context import Context
from surprise_cli.recommenders.base import ListMaker, Recommender, Request, Training
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec


def make_lists(context: Context, algorithm: Recommender, measured: SpaceSpec, request: Request) -> Lists:
    """A list for each user of the request; it is empty if they know the whole catalogue."""
    algorithm, read = algorithm.resolved(measured)
    fit = partial(_list_maker, algorithm, read, context.options.seed)
    parts = [request] if algorithm.reads_a_file else request.parts(context.spaces)
    return Lists.joined(context.executor.fit_and_apply(fit, context.spaces, parts))


def cached_lists(context: Context, algorithm: Recommender, measured: SpaceSpec, request: Request) -> Lists:
    """The same through the disk cache, for a request with no times."""
    spaces = context.spaces
    resolved, read = algorithm.resolved(measured)

    def build() -> Arrays:
        made = make_lists(context, algorithm, measured, request)
        scores = np.asarray(made.scores)
        return {"users": made.users, "starts": made.items.starts, "items": made.items.values, "scores": scores}

    asked = request.users, request.top_n, request.candidates, context.options.seed
    key = digest(resolved.key, read and spaces.key(read), spaces.dataset.key, *asked)
    stored = spaces.store_for(resolved, read).arrays("lists", resolved.name, key, build)
    return Lists(stored["users"], Ragged(stored["starts"], stored["items"]), stored["scores"])


def lists_alongside(
    context: Context,
    algorithm: Recommender,
    measured: SpaceSpec,
    lengths: np.ndarray,
    candidates: int | None = None,
) -> Lists:
    """Lists to set beside a system's: `lengths` has one for each user, and 0 for a user who needs none."""
    request = Request(np.flatnonzero(lengths), int(lengths.max()), candidates, ties_allowed=True)
    made = make_lists(context, algorithm, measured, request)
    return made.top(lengths[made.users])


def _list_maker(algorithm: Recommender, read: SpaceSpec | None, seed: int, spaces: SpaceCache) -> ListMaker:
    return algorithm.list_maker(Training(spaces, read, seed))
