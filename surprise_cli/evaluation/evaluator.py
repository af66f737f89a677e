"""The Evaluator: data that is read and prepared once, and everything that can be asked of it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.core.components import require_libraries
from surprise_cli.core.errors import ConfigError
from surprise_cli.data.periods import Period
from surprise_cli.data.sampling import SampleSize, sample_users
from surprise_cli.evaluation import stock
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.drift import job as tracking
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.options import (
    DriftOptions,
    JobOptions,
    ListOptions,
    Options,
    RerankJobOptions,
    ScoreOptions,
    naming_unknown_options,
    picked,
)
from surprise_cli.evaluation.recommending import make_lists
from surprise_cli.evaluation.rerank import job as reranking
from surprise_cli.evaluation.rerank.result import Reranking
from surprise_cli.evaluation.score import job as scoring
from surprise_cli.evaluation.score.result import Score
from surprise_cli.io.inputs.lists import ListSource
from surprise_cli.io.inputs.vectors import VectorSource
from surprise_cli.io.reader import Reader
from surprise_cli.io.tables import Source
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.limits import Limits
from surprise_cli.recommenders.base import Recommender, Request
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.serving import Reranker
from surprise_cli.space.distances import Distance, distance_from
from surprise_cli.space.models import Model

# A component's name, or a mapping of `name` and its parameters.
type Named = str | Mapping[str, Any]
type Systems = ListSource | list[ListSource] | Mapping[str, ListSource]


class Evaluator:
    """Reads and prepares ratings once, then scores, tracks and re-ranks any number of lists against them.

    It keeps its distances and each user's limits, within `memory`, so a second system costs little. A table is a path;
    a pandas, Polars or Arrow table; or `{user: [items]}`. A component is a name, a mapping with `name` and parameters,
    or an instance.

    Args:
        ratings: What each user knows: a table of user and item, with any rating and time; or
            `(matrix, user_ids, item_ids)`, with a SciPy matrix of users by items.
        held_out: Ratings that the recommender did not see. Any that `ratings` also holds are taken out of it, unless
            the times show that the user had chosen the item before.
        items: A table of titles, topics, descriptions or arrival dates.
        descriptions: A table of item and text.
        vectors: Your own embeddings: a table, a file, or `(item_ids, array)` with a row for each item.
        vector_ids: The file of ids for a `.npy` file of vectors, if it is not beside it.
        model: How items become vectors. By default `vectors` if there are any, and else `audience`.
        distance: How vectors are compared. A function takes two arrays of vectors, and returns the matrix between them.
        limits: `tight`, `greedy` or `exact`.
        min_ratings: Leave out users with fewer.
        relevant_from: The least held-out rating that counts as a hit. By default all do.
        columns: Unusual column names, by role: `{"user": "customer"}`.
        encoding: Of the text files.
        seed: Fixes samples, peers and random lists.
        memory: The budget for matrices and blocks, in bytes or as `"2GB"`.
        data_dir: A folder to cache matrices in. By default nothing is written.
        scheduler: The address of a Dask scheduler, or `"local"`. Use `with`, or `close()`, to let go of it.

    Raises:
        DataError: An input is missing, malformed or unfit.
        ConfigError: An option is wrong.

    Example:
        >>> import surprise_cli
        >>> evaluator = surprise_cli.Evaluator({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]})
        >>> evaluator.score({"ann": ["b"]}).mean, evaluator.score({"ann": ["c"]}).mean
        (0.0, 1.0)
    """

    @naming_unknown_options
    def __init__(
        self,
        ratings: Source,
        *,
        held_out: Source | None = None,
        items: Source | None = None,
        descriptions: Source | None = None,
        vectors: VectorSource | None = None,
        vector_ids: str | os.PathLike[str] | None = None,
        model: Named | Model | None = None,
        distance: Named | Distance | Callable[..., Any] = defaults.DISTANCE,
        limits: Named | Limits = defaults.LIMITS,
        min_ratings: int = defaults.MIN_RATINGS,
        relevant_from: float | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | Mapping[str, str] = "utf-8",
        seed: int = defaults.SEED,
        memory: int | str = defaults.MEMORY,
        data_dir: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
    ) -> None:
        model = model or (defaults.MODEL if vectors is None else "vectors")
        distance = distance_from(distance) if callable(distance) else distance
        options = picked(Options, locals())
        require_libraries(options)
        if vectors is not None and options.model.content and "vectors" not in options.model.needs:
            raise ConfigError(f"Model '{options.model.name}' does not use vectors. Give either vectors or a model.")
        reader = Reader(options)
        read = reader.dataset(ratings, items, descriptions, vectors, Path(vector_ids) if vector_ids else None)
        held = None if held_out is None else reader.held_out(held_out, read.ratings)
        self.context = Context.of(options, reader, read, options.model.needs, held)

    @naming_unknown_options
    def score(
        self,
        lists: Systems,
        *,
        metrics: Sequence[Named | Metric] = (),
        held_out: Source | None = None,
        primitive: Named | Recommender | ListSource = defaults.PRIMITIVE,
        top_n: int | None = None,
        drop_unknown: bool = False,
        new_only: bool = False,
        users: SampleSize = "all",
        segments: Source | None = None,
        yardsticks: bool = True,
        baseline: ListSource | None = None,
        unpaired: bool = False,
        max_worse: Mapping[str, float | str] | None = None,
        fail_under: float | None = None,
        min_users: int | None = None,
    ) -> Score:
        """Audit lists: their narrowness, depth, homogeneity and surprise, beside yardsticks, with a verdict.

        Args:
            lists: A table, or `(user_ids, array)` with a row of item ids for each user. A list or a dict of those
                compares several systems.
            metrics: Others to measure. With held-out ratings, `recall` and `ndcg` unless you name one of their kind.
            held_out: In place of the evaluator's own, for this call.
            primitive: The algorithm, or the lists, that some metrics count as obvious.
            top_n: Keep only the first items of each list.
            drop_unknown: Leave out listed items that are outside the catalogue, which are otherwise an error.
            new_only: Leave out listed items that their user already knows.
            users: `all`, `auto`, or the size of a seeded sample.
            segments: A table of users and their attributes, to break every measure and gate down by.
            yardsticks: Whether to score popular and random lists, and users' own choices, too.
            baseline: The lists that `max_worse` compares with; or the name of one of the systems in `lists`.
            unpaired: Whether the systems are the arms of an A/B test, and so have different users.
            max_worse: By measure, how much worse than the baseline a system may be: `{"ndcg": 0.005}`, or `"2%"`.
            fail_under: The least mean normalised surprise that passes.
            min_users: The scored users that any gate needs; by default 30.

        Returns:
            A `Score`. A missed threshold raises nothing: read `gate.passed`.
        """
        return scoring.score(self._for_call(held_out), picked(ScoreOptions, locals()))

    @naming_unknown_options
    def evaluate(
        self,
        lists: ListSource,
        metrics: Sequence[Named | Metric],
        *,
        held_out: Source | None = None,
        primitive: Named | Recommender | ListSource = defaults.PRIMITIVE,
        top_n: int | None = None,
        drop_unknown: bool = False,
        new_only: bool = False,
    ) -> pd.DataFrame:
        """Only the metrics that you name, for one system, without the cost of limits.

        Args:
            lists: A table, or `(user_ids, array)` with a row of item ids for each user.
            metrics: Such as `["ndcg", "bubble_depth", "homogeneity"]`.
            held_out: In place of the evaluator's own, for this call.
            primitive: The algorithm, or the lists, that some metrics count as obvious.
            top_n: Keep only the first items of each list.
            drop_unknown: Leave out listed items that are outside the catalogue, which are otherwise an error.
            new_only: Leave out listed items that their user already knows.

        Returns:
            `user_id` and a column for each metric, with a row for each list. A metric of the whole system, such as
            `coverage`, repeats on every row.
        """
        return scoring.evaluate_lists(self._for_call(held_out), picked(JobOptions, locals()))

    @naming_unknown_options
    def drift(
        self,
        lists: ListSource,
        *,
        period: Period = defaults.PERIOD,
        timezone: str = defaults.TIMEZONE,
        metrics: Sequence[Named | Metric] = (),
        system: str | None = None,
        top_n: int | None = None,
        drop_unknown: bool = False,
        new_only: bool = False,
        users: SampleSize = "all",
        segments: Source | None = None,
        max_drop: float | None = None,
        min_users: int | None = None,
    ) -> Drift:
        """Track the measures of a bubble by period, scoring each list against what its user knew when it was made.

        Args:
            lists: A table of lists with their times. The ratings need times too.
            period: `day`, `week`, `month`, `quarter` or `year`.
            timezone: Whose calendar the periods follow, such as `Europe/Paris`.
            metrics: Others to track.
            system: Which system's lists to use, if the log has several.
            top_n: Keep only the first items of each list.
            drop_unknown: Leave out listed items that are outside the catalogue, which are otherwise an error.
            new_only: Leave out listed items that their user already knew.
            users: `all`, `auto`, or the size of a seeded sample in each period.
            segments: A table of users and their attributes, to break every change down by.
            max_drop: How far surprise may fall, and narrowness, depth or homogeneity rise. Other alarms fail too.
            min_users: The scored users that the gate needs; by default 30.

        Returns:
            A `Drift`. A missed threshold raises nothing: read `gate.passed`.
        """
        return tracking.drift(self._for_call(), picked(DriftOptions, locals()))

    @naming_unknown_options
    def rerank(
        self,
        lists: ListSource,
        *,
        by: Named | RerankMethod = defaults.RERANK_BY,
        weight: float | None = None,
        max_loss: float | None = None,
        held_out: Source | None = None,
        top_n: int | None = None,
        pool: int = defaults.POOL,
        sweep: bool = False,
        metrics: Sequence[Named | Metric] = (),
        users: SampleSize | None = None,
        system: str | None = None,
        drop_unknown: bool = False,
        forgetting: float = defaults.FORGETTING,
        counts: Named = defaults.COUNTS,
        untimed: Literal["refuse", "shuffle"] = defaults.UNTIMED,
    ) -> Reranking:
        """Trade some of the lists' accuracy for surprise: at a weight, or within a budget.

        Args:
            lists: Each user's candidates, such as their top 100, with the recommender's scores if there are any.
            by: `surprise`, `depth`, `mmr`, `dpp`, `curiosity`, or a `RerankMethod` of your own.
            weight: 0 changes nothing, and 1 ignores the base order. With neither this nor held-out ratings, a gentle
                one is used.
            max_loss: Find the strongest weight that loses at most this share of NDCG. With held-out ratings and no
                weight, it is 0.02.
            held_out: What users chose that the recommender did not see, in place of the evaluator's own. The budget is
                tuned on it, and `surprise` learns from it; so judge the result on other ratings.
            top_n: Cut the new lists to this length, and judge that many places. By default they come back whole, and
                the top 10 is judged.
            pool: How many of each list's first items may move.
            sweep: Also try every method at several weights, for `frontiers`.
            metrics: Others to measure before and after. The base lists are their primitive model.
            users: `all`, `auto`, or the size of the seeded sample that surprise, depth and diversity are measured on.
                By default 2,000, or fewer in a large catalogue.
            system: Which system's lists to use, if the table has several.
            drop_unknown: Leave out listed items that are outside the catalogue, which are otherwise an error.
            forgetting: For `curiosity`: how fast exposure to a topic dulls it.
            counts: For `curiosity`: where topics are counted.
            untimed: For `curiosity`: whether to `refuse` ratings that have no times, or `shuffle` them.

        Returns:
            A `Reranking`: the new `lists`, the `weight`, the `loss` and `gain`, and a `summary` of before and after.
        """
        return reranking.rerank(self._for_call(held_out), picked(RerankJobOptions, locals()))

    @naming_unknown_options
    def reranker(
        self,
        candidates: ListSource,
        *,
        by: Named | RerankMethod = defaults.RERANK_BY,
        weight: float | None = None,
        max_loss: float | None = None,
        held_out: Source | None = None,
        top_n: int | None = None,
        pool: int = defaults.POOL,
        system: str | None = None,
        drop_unknown: bool = False,
        forgetting: float = defaults.FORGETTING,
        counts: Named = defaults.COUNTS,
        untimed: Literal["refuse", "shuffle"] = defaults.UNTIMED,
    ) -> Reranker:
        """Fit a re-ranker to serve single requests with. Its options are those of `rerank`, which explains them.

        Args:
            candidates: Some users' candidates, such as their top 100, with the recommender's scores if there are any.
            by: `surprise`, `depth`, `mmr`, `dpp`, `curiosity`, or a `RerankMethod` of your own.
            top_n: The length of list that the budget is for; by default 10.

        Returns:
            A `Reranker`, which has an example.
        """
        options = picked(RerankJobOptions, locals() | {"lists": candidates})
        return reranking.reranker(self._for_call(held_out), options)

    @naming_unknown_options
    def stock(self, *, users: SampleSize = "all", length: int | None = None) -> pd.DataFrame:
        """The least and the most surprise of meeting every unknown item (Lima 2019, Eq. 36-44).

        Args:
            users: `all`, `auto`, or the size of a seeded sample.
            length: The limits for so many items, in place of all that are unknown.

        Returns:
            A row for each user. Unless limits are greedy, the true ones lie within `min_floor` and `max_ceiling`.
        """
        return stock.stock(self._for_call(), picked(ListOptions, locals()).users, length)

    @naming_unknown_options
    def recommend(
        self, algorithm: Named | Recommender, *, top_n: int = defaults.TOP_N, users: SampleSize = "all"
    ) -> pd.DataFrame:
        """Fit an algorithm to the ratings, and list each user's best unknown items.

        Args:
            algorithm: Any that a config can name, such as `"ease"` or `{"name": "als", "factors": 32}`.
            top_n: The length of a list.
            users: `all`, `auto`, or the size of a seeded sample.

        Returns:
            `user_id, item_id, rank, score`, with a row for each listed item.
        """
        context, ratings = self.context, self.context.ratings
        sample = sample_users(
            ratings.users, ratings.with_history, picked(ListOptions, locals()).users, context.options.seed
        )
        lists = make_lists(context, ALGORITHMS.parse(algorithm), context.options.spec, Request(sample, top_n))
        return lists.frame(ratings.users, ratings.items)

    def close(self) -> None:
        """Let go of the cluster, if there is one."""
        self.context.executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _for_call(self, held_out: Source | None = None) -> Context:
        """With a reader of its own, so that calls neither pile up readings nor disturb one another."""
        context = replace(self.context, reader=self.context.reader.copy())
        if held_out is None:
            return context
        return context.derive(context.read, context.needs, context.reader.held_out(held_out, context.read.ratings))
