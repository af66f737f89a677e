"""Ways to reorder candidates, behind one interface."""

from surprise_cli.core.families import Family
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.curiosity.method import ByCuriosity
from surprise_cli.rerankers.depth import ByDepth
from surprise_cli.rerankers.dpp import Dpp
from surprise_cli.rerankers.mmr import Mmr
from surprise_cli.rerankers.surprise import BySurprise

METHODS: Family[RerankMethod] = Family("re-ranker", RerankMethod, BySurprise, ByDepth, Mmr, Dpp, ByCuriosity)
