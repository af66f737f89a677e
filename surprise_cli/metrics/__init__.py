"""Scores for lists: surprise and its limits, bubble depth and homogeneity, accuracy, and the rest."""

from surprise_cli.core.families import Family
from surprise_cli.metrics import accuracy, beyond_accuracy, narrowness, serendipity
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.bubble_depth import BubbleDepth
from surprise_cli.metrics.homogeneity import Homogeneity
from surprise_cli.metrics.surprise import NormalisedSurprise

# What is measured beside normalised surprise unless it is turned off.
BUBBLE_METRICS = (BubbleDepth(), Homogeneity())

METRICS: Family[Metric] = Family(
    "metric",
    Metric,
    NormalisedSurprise,
    narrowness.Narrowness,
    narrowness.Breadth,
    narrowness.LockedIn,
    narrowness.ContentNarrowness,
    narrowness.ContentBreadth,
    narrowness.ContentLockedIn,
    BubbleDepth,
    Homogeneity,
    accuracy.Precision,
    accuracy.Recall,
    accuracy.HitRate,
    accuracy.Mrr,
    accuracy.Map,
    accuracy.Ndcg,
    beyond_accuracy.Novelty,
    beyond_accuracy.AveragePopularity,
    beyond_accuracy.LongTailShare,
    beyond_accuracy.Diversity,
    beyond_accuracy.Calibration,
    beyond_accuracy.Coverage,
    beyond_accuracy.Gini,
    serendipity.Murakami,
    serendipity.Ge,
    serendipity.Akiyama,
    serendipity.Adamopoulos,
    serendipity.Zhang,
    serendipity.Kaminskas,
    serendipity.KaminskasNpmi,
)
