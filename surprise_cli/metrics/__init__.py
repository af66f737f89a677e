"""Scores for lists: surprise and its limits, the earlier rival metrics, and accuracy."""

from surprise_cli.core.components import Family
from surprise_cli.metrics.accuracy import Coverage, Diversity, Ndcg, Novelty, Recall
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.serendipity import Adamopoulos, Akiyama, Ge, Kaminskas, KaminskasNpmi, Murakami, Zhang

_RIVALS = Murakami, Ge, Akiyama, Adamopoulos, Zhang, Kaminskas, KaminskasNpmi
METRICS: Family[Metric] = Family("metric", Metric, *_RIVALS, Recall, Ndcg, Novelty, Diversity, Coverage)
