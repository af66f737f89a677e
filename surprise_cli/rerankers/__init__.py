"""Ways to reorder candidates, behind one interface."""

from surprise_cli.core.families import Family
from surprise_cli.rerankers.base import Method
from surprise_cli.rerankers.curiosity.method import ByCuriosity
from surprise_cli.rerankers.surprise import BySurprise

METHODS: Family[Method] = Family("re-ranker", Method, BySurprise, ByCuriosity)
