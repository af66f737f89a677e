"""Measure how deep a recommender's filter bubble is. docs/python.md is the guide to this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surprise_cli.api import drift as drift
    from surprise_cli.api import evaluate as evaluate
    from surprise_cli.api import rerank as rerank
    from surprise_cli.api import score as score
    from surprise_cli.api import stock as stock
    from surprise_cli.core.errors import ConfigError as ConfigError
    from surprise_cli.core.errors import DataError as DataError
    from surprise_cli.core.errors import SurpriseError as SurpriseError
    from surprise_cli.evaluation.drift.result import Drift as Drift
    from surprise_cli.evaluation.evaluator import Evaluator as Evaluator
    from surprise_cli.evaluation.rerank.result import Reranking as Reranking
    from surprise_cli.evaluation.score.result import Score as Score
    from surprise_cli.experiment.saved import open_results as open_results
    from surprise_cli.metrics.base import Metric as Metric
    from surprise_cli.recommenders.base import Recommender as Recommender
    from surprise_cli.recommenders.base import Training as Training
    from surprise_cli.report.audit_page import write_report as write_report
    from surprise_cli.rerankers.base import RerankMethod as RerankMethod
    from surprise_cli.rerankers.candidates import Candidates as Candidates
    from surprise_cli.rerankers.serving import Reranker as Reranker
    from surprise_cli.space.distances import Distance as Distance

_MODULES = {
    "Evaluator": "evaluation.evaluator",
    "score": "api",
    "evaluate": "api",
    "drift": "api",
    "rerank": "api",
    "stock": "api",
    "write_report": "report.audit_page",
    "open_results": "experiment.saved",
    "Score": "evaluation.score.result",
    "Drift": "evaluation.drift.result",
    "Reranking": "evaluation.rerank.result",
    "Reranker": "rerankers.serving",
    "RerankMethod": "rerankers.base",
    "Candidates": "rerankers.candidates",
    "Distance": "space.distances",
    "Metric": "metrics.base",
    "Recommender": "recommenders.base",
    "Training": "recommenders.base",
    "SurpriseError": "core.errors",
    "DataError": "core.errors",
    "ConfigError": "core.errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` need not wait for NumPy."""
    if name not in _MODULES:
        raise AttributeError(f"module 'surprise_cli' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
