"""Measure how deep a recommender's filter bubble is. docs/python.md is the guide to this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surprise_cli.api.drifting import Drift, drift
    from surprise_cli.api.reranking import Reranking, rerank
    from surprise_cli.api.scoring import Score, evaluate, score
    from surprise_cli.api.stocks import stock
    from surprise_cli.core.errors import ConfigError, DataError, SurpriseError
    from surprise_cli.recommenders.base import Recommender, Training
    from surprise_cli.space.distances import Distance

__all__ = [
    "ConfigError",
    "DataError",
    "Distance",
    "Drift",
    "Recommender",
    "Reranking",
    "Score",
    "SurpriseError",
    "Training",
    "drift",
    "evaluate",
    "rerank",
    "score",
    "stock",
]
_MODULES = "core.errors space.distances recommenders.base api.scoring api.drifting api.reranking api.stocks"


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` need not wait for NumPy."""
    for path in _MODULES.split() if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{path}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'surprise_cli' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
