"""What `rerank` says in a terminal and to a script, and the figure of its sweep."""

from typing import Any

import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.statistics import Estimate
from surprise_cli.evaluation.rerank.comparison import NDCG, Kept
from surprise_cli.evaluation.rerank.result import Reranking
from surprise_cli.metrics.accuracy import Accuracy
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.bubble_depth import BubbleDepth
from surprise_cli.report.canvas import GREY, legend, panels, styles
from surprise_cli.report.parts import ReportTable, with_interval
from surprise_cli.report.table_formats import as_text, wrapped
from surprise_cli.rerankers.depth import ByDepth

_KEPT = Kept().column
_WIDEST_LOSS = 10  # Per cent. The figure is for the losses that one would accept.


def rerank_text(result: Reranking, out: object) -> str:
    parts = []
    if result.frontiers is not None:
        parts.append(as_text(_frontier_table(result.frontiers, _traded(result))))
    parts.append(as_text(_summary_table(result)))
    lists = int((result.lists["rank"] == 1).sum())
    budget = "" if result.max_loss is None else f", for a budget of {100 * result.max_loss:g}% of NDCG"
    end = "." if out is None else f": {out}"
    parts += [wrapped(finding, "- ") for finding in _findings(result)]
    parts.append(f"Re-ranked {lists:,} lists by {result.by} at weight {weight_text(result.weight)}{budget}{end}")
    return "\n".join(parts)


def weight_text(weight: float) -> str:
    """Three digits; and more near 1, where scores on a large scale put the weights that matter."""
    digits = 3
    while digits < 17 and abs(float(f"{weight:.{digits}g}") - weight) > 0.01 * (1 - weight):
        digits += 1
    return f"{weight:.{digits}g}"


def _findings(result: Reranking) -> list[str]:
    """Each measure of a bubble, whichever way it went, and then the cost."""
    findings = [_change_in(metric, result.change(metric.column)) for metric in result.metrics if metric.question]
    if result.change(BubbleDepth().column).ci_high > 0 and not result.by.startswith(ByDepth.name):
        findings.append("To lower bubble depth, try --by depth.")
    loss = result.loss
    if loss is not None and loss.users:
        findings.append(f"NDCG@{result.top_n} changes by {loss.scaled(-1).text('+.1%')}, over {loss.users:,} users.")
        findings += _fall_in_recall(result)
    if result.is_cross_validated:
        findings.append("Each fifth of the users it was tuned on is judged by a re-ranker tuned on the other four.")
    return findings


def _fall_in_recall(result: Reranking) -> list[str]:
    """NDCG rewards the first places and the users who choose much, so it can hold while recall does not."""
    recall = result.summary.set_index("measure").reindex(["recall"]).iloc[0]
    if not recall.ci_high < 0:
        return []
    return [f"Recall@{result.top_n}, which no budget bounds, falls by {-recall.change / recall.before:.1%}."]


def _change_in(metric: Metric, change: Estimate) -> str:
    name = spoken(metric.column).capitalize()
    if not change.tested:
        return f"{name}: too few users have one to test a change."
    if change.ci_low <= 0 <= change.ci_high:
        return f"{name} shows no clear change."
    rises = change.mean > 0
    is_better = rises == metric.higher_is_better
    return f"{name} {'rises' if rises else 'falls'} by {abs(change.mean):.3f}: {'better' if is_better else 'worse'}."


def _summary_table(result: Reranking) -> ReportTable:
    summary = result.summary
    frame = summary[["measure", "users", "before", "after"]].assign(
        measure=summary.measure.replace(_KEPT, "share of base list kept").map(spoken),
        change=with_interval(summary.change, summary.ci_low, summary.ci_high, signed=True),
    )
    caption = f"The top {result.top_n} before and after, with 95% intervals ({result.limits} limits)."
    if result.sampled_users is not None:
        caption += (
            f" Surprise, depth and diversity are measured on a seeded sample of {result.sampled_users:,} users; "
            "--users sets its size."
        )
    return ReportTable("before-and-after", caption, frame)


def _traded(result: Reranking) -> list[Metric]:
    """What a sweep sets against its cost."""
    return [metric for metric in result.metrics if not isinstance(metric, Accuracy | Kept)]


def _frontier_table(frontiers: pd.DataFrame, metrics: list[Metric]) -> ReportTable:
    frame = pd.DataFrame({"by": frontiers.by, "weight": frontiers.weight.map(weight_text)})
    if NDCG in frontiers:
        frame["ndcg"] = frontiers[NDCG]
        frame["loss, %"] = 100 * frontiers.loss
    for name in (_KEPT, *(metric.column for metric in metrics)):
        frame[spoken(name)] = frontiers[name]
    caption = f"The top {frontiers.top_n.iloc[0]} by each method and weight, under {frontiers.limits.iloc[0]} limits."
    return ReportTable("sweep", caption, frame)


def rerank_json(result: Reranking) -> dict[str, Any]:
    return {
        "by": result.by,
        "weight": result.weight,
        "max_loss": result.max_loss,
        "top_n": result.top_n,
        "limits": result.limits,
        "lists": int((result.lists["rank"] == 1).sum()),
        "gain": result.gain._asdict(),
        "loss": None if result.loss is None else result.loss._asdict(),
        "cross_validated": result.is_cross_validated,
        "sampled_users": result.sampled_users,
        "summary": result.summary,
        "frontiers": result.frontiers,
        "cautions": result.cautions,
        "left_out": result.left_out,
    }


def frontier_figure(result: Reranking) -> Any:
    """A panel for each measure against the cost, and a line for each method."""
    frontiers, top_n, metrics = result.frontiers, result.top_n, _traded(result)
    assert frontiers is not None
    if NDCG in frontiers and frontiers.loss.notna().any():
        cost = 100 * frontiers.loss
        label = f"loss of NDCG@{top_n}, %"
        widest = _WIDEST_LOSS
    else:
        cost = 100 * (1 - frontiers[_KEPT])
        label = f"share of the top {top_n} replaced, %"
        widest = 60
    style = styles(frontiers.by)
    figure, axes = panels(len(metrics), 3, 2.3, label, legend=len(style), left=0.6)
    for ax, metric in zip(axes, metrics, strict=True):
        measure = metric.column
        ax.axhline(frontiers[measure].iloc[0], color=GREY, linewidth=0.8, linestyle=":")
        for name, line in frontiers.groupby("by", sort=False):
            # The base lists are the dotted line: a method that learns does not start from them.
            shown = line[(line.weight > 0) & (cost[line.index] <= 1.25 * widest)]
            ax.plot(cost[shown.index], shown[measure], **style[name])
        ax.set_title(f"{spoken(measure)} ({'higher' if metric.higher_is_better else 'lower'} opens)")
    legend(figure, style | {"base lists": {"color": GREY, "linestyle": ":"}})
    return figure
