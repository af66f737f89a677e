"""`rerank` and `reranker`: from a file of candidates to a weight, and from that to new lists or to serving."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.statistics import Estimate
from surprise_cli.data.lists import ListFile, Lists
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.inputs import announce, parse_metrics, read_one_system
from surprise_cli.evaluation.options import RerankJobOptions
from surprise_cli.evaluation.rerank.comparison import Comparison, relative_loss
from surprise_cli.evaluation.rerank.frontiers import frontiers
from surprise_cli.evaluation.rerank.result import Reranking
from surprise_cli.evaluation.rerank.workload import Workload
from surprise_cli.rerankers.batch import Batch
from surprise_cli.rerankers.budget import FOLDS, Tuner
from surprise_cli.rerankers.curiosity.method import ByCuriosity
from surprise_cli.rerankers.options import RerankOptions
from surprise_cli.rerankers.serving import Reranker

log = logging.getLogger(__name__)
_FAINTEST = 1e-9  # A weight at which only what was learnt of accuracy moves anything.
_CLOSE_ENOUGH = 0.005


@dataclass(frozen=True)
class _Settled:
    """The weight, and what held-out ratings say of it."""

    batch: Batch  # With whatever the method has learnt.
    weight: float
    max_loss: float | None = None
    loss: Estimate | None = None
    tuner: Tuner | None = None  # If anything was tuned.
    fold_weights: Sequence[float] = ()
    cautions: tuple[str, ...] = ()


def rerank(context: Context, options: RerankJobOptions) -> Reranking:
    metrics = parse_metrics(context, options.metrics)
    file, workload = _start(context, options)
    left_out = dict(context.prepared.left_out) | workload.left_out
    curves = None
    if isinstance(workload.batch.method, ByCuriosity):
        model = workload.batch.method.model(workload.batch.training)
        curves = partial(model.frame, workload.ratings.users)
        left_out |= model.caveats()
    settled = _settle(workload, options)
    table = frontiers(workload, file, options, metrics) if options.sweep else None
    reranked = settled.batch.reranked(settled.weight)
    base = workload.measurable(workload.batch.lists)
    judged = workload.measurable(reranked)
    if settled.tuner is not None:
        # The users that it was tuned on are judged by lists that were not tuned on them.
        base = _with_lists_of(base, workload.measurable(settled.tuner.examples.batch.lists))
        judged = _with_lists_of(judged, workload.measurable(settled.tuner.lists(settled.fold_weights)))
    return Reranking(
        lists=reranked.frame(workload.ratings.users, workload.ratings.items),
        by=workload.batch.method.label,
        weight=settled.weight,
        max_loss=settled.max_loss,
        top_n=workload.batch.top_n,
        loss=settled.loss,
        is_cross_validated=settled.tuner is not None,
        cautions=settled.cautions,
        frontiers=table,
        left_out=announce(left_out),
        _comparison=Comparison.of(context, base, options.users, metrics),
        _judged=judged,
        _reranker=partial(workload.reranker, settled.batch, settled.weight),
        _curves=curves,
    )


def reranker(context: Context, options: RerankJobOptions) -> Reranker:
    _, workload = _start(context, options)
    settled = _settle(workload, options)
    announce(dict(context.prepared.left_out) | workload.left_out)
    return workload.reranker(settled.batch, settled.weight)


def _start(context: Context, options: RerankJobOptions) -> tuple[ListFile, Workload]:
    if options.max_loss is not None and context.held_out is None:
        raise ConfigError("A budget needs held-out ratings to measure the loss on. Give --held-out, or a --weight.")
    file = read_one_system(context, options.lists, options.system)
    context.reader.require_named_columns()
    return file, Workload.of(context, file, options.method, options)


def _settle(workload: Workload, options: RerankOptions) -> _Settled:
    settled = _Settled(workload.batch, options.fixed_weight)
    cautions = []
    if workload.context.held_out is not None:
        settled = _tuned(workload, options)
    elif options.weight is None:
        cautions.append("Nothing is held out, so what this costs in accuracy is unknown. Give --held-out to bound it.")
    if workload.batch.lists.items.lengths.max() <= workload.batch.top_n or options.pool <= workload.batch.top_n:
        cautions.append(
            f"There are no more candidates than the top {workload.batch.top_n} that is judged, so only their order can "
            f"change. Give longer lists, such as each user's top {defaults.POOL}."
        )
    settled = replace(settled, cautions=(*settled.cautions, *cautions))
    for caution in settled.cautions:
        log.warning("%s", caution)
    return settled


def _tuned(workload: Workload, options: RerankOptions) -> _Settled:
    tuner = workload.tuner()
    if options.max_loss is not None:
        tuner.require_enough("Hold out more, or give a --weight.")
    if options.weight not in (0, 1):
        tuner.learn()
    max_loss = options.max_loss
    if max_loss is None and options.weight is None and not tuner.shortage:
        max_loss = defaults.MAX_LOSS
    if max_loss is None:
        weight = options.fixed_weight
        by_fold = [weight] * FOLDS
    else:
        weight, by_fold = tuner.tune(max_loss)

    loss = relative_loss(tuner.base, tuner.accuracy(by_fold))
    cautions = _cautions(tuner, weight, max_loss, loss)
    if tuner.shortage and options.weight is None:
        cautions = [f"{tuner.shortage} The default weight is used, with no budget."]
    is_tuned = max_loss is not None or tuner.has_learnt
    batch = replace(workload.batch, state=tuner.state)
    return _Settled(batch, weight, max_loss, loss, tuner if is_tuned else None, by_fold, tuple(cautions))


def _cautions(tuner: Tuner, weight: float, max_loss: float | None, loss: Estimate) -> list[str]:
    if tuner.shortage:
        return [tuner.shortage]
    cautions = []
    if max_loss is not None and weight == 0:
        return [f"Even the least weight loses more than {max_loss:.1%} of NDCG, so the lists are unchanged."]
    if max_loss is not None and weight == 1:
        cautions.append(
            "Even ignoring the base order keeps within the budget. Either the budget is very large, or that order says "
            "little about the held-out ratings: check that they belong with these lists."
        )
    if max_loss is not None and loss.ci_high - loss.mean > max(max_loss, _CLOSE_ENOUGH):
        cautions.append(
            f"There is too little held-out data to hold the budget closely: by these {loss.users:,} users, the true "
            f"loss may be as much as {loss.ci_high:.1%}. Hold out ratings of more users to narrow that."
        )
    if tuner.has_learnt:
        free = relative_loss(tuner.base, tuner.accuracy([_FAINTEST] * FOLDS))
        if free.ci_high < 0:
            cautions.append(
                f"What it learnt from the held-out ratings would by itself raise NDCG by {-free.mean:.1%}, and that is "
                "spent on surprise too. It holds only for traffic like those ratings: hold out the latest ones."
            )
    return cautions


def _with_lists_of(lists: Lists, others: Lists) -> Lists:
    """The lists, but that the users of `others` have those in place of their own."""
    rest = lists.where(~np.isin(lists.users, others.users))
    joined = Lists.joined([rest, others])
    return joined.take(np.argsort(joined.users, kind="stable"))
