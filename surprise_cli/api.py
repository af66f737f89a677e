"""One call for one job. Each function makes an `Evaluator`, and calls its method of the same name."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.evaluator import Evaluator, Systems
from surprise_cli.evaluation.options import naming_unknown_options
from surprise_cli.evaluation.rerank.result import Reranking
from surprise_cli.evaluation.score.result import Score
from surprise_cli.io.inputs.lists import ListSource
from surprise_cli.io.tables import Source

_EVALUATOR_OPTIONS = dict(list(inspect.signature(Evaluator).parameters.items())[1:])


def _documented_from[F: Callable[..., Any]](method: Callable[..., Any]) -> Callable[[F], F]:
    """Give a function the options and the text of the Evaluator and its method, so that each is written once."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        leading = list(signature.parameters.values())[:-1]
        own = {
            name: each for name, each in inspect.signature(method).parameters.items() if each.kind == each.KEYWORD_ONLY
        }
        function.__signature__ = signature.replace(parameters=[*leading, *(own | _EVALUATOR_OPTIONS).values()])
        arguments = _arguments(method) | _arguments(Evaluator)
        described = "".join(arguments[name] for name in function.__signature__.parameters if name in arguments)
        summary, _, rest = (inspect.getdoc(method) or "").partition("\n\nArgs:\n")
        returns = rest.partition("\n\n")[2]
        function.__doc__ = f"{summary}\n\nArgs:\n{described}\n{returns}\n\n{inspect.getdoc(function)}"
        return naming_unknown_options(function)

    return decorate


def _arguments(documented: Any) -> dict[str, str]:
    """The lines of a docstring that describe each argument."""
    section = (inspect.getdoc(documented) or "").partition("Args:\n")[2].partition("\n\n")[0] + "\n"
    return {match[1]: match[0] for match in re.finditer(r"^    (\w+): .*\n(?:        .*\n)*", section, re.MULTILINE)}


def _evaluator(ratings: Source, options: dict[str, Any]) -> Evaluator:
    """Takes its own out of `options`. None stands for the default."""
    own = {name: options.pop(name) for name in list(options) if name in _EVALUATOR_OPTIONS}
    return Evaluator(ratings, **{name: value for name, value in own.items() if value is not None})


@_documented_from(Evaluator.score)
def score(ratings: Source, lists: Systems, **options: Any) -> Score:
    """
    Example:
        >>> import surprise_cli
        >>> ratings = {"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}
        >>> result = surprise_cli.score(ratings, {"near": {"ann": ["b"]}, "far": {"ann": ["c"]}})
        >>> result.users.normalised_surprise.tolist()
        [0.0, 1.0]
    """
    with _evaluator(ratings, options) as evaluator:
        return evaluator.score(lists, **options)


@_documented_from(Evaluator.evaluate)
def evaluate(ratings: Source, lists: ListSource, metrics: Any, **options: Any) -> pd.DataFrame:
    """
    Example:
        >>> import surprise_cli
        >>> ratings = {"ann": ["a"], "bob": ["a", "b", "c"]}
        >>> surprise_cli.evaluate(ratings, {"ann": ["b", "c"]}, ["mrr"], held_out={"ann": ["c"]})
          user_id  mrr
        0     ann  0.5
    """
    with _evaluator(ratings, options) as evaluator:
        return evaluator.evaluate(lists, metrics, **options)


@_documented_from(Evaluator.drift)
def drift(ratings: Source, lists: ListSource, **options: Any) -> Drift:
    """
    Example:
        >>> import pandas as pd
        >>> import surprise_cli
        >>> days = ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"]
        >>> ratings = pd.DataFrame({"user": ["ann", "bob", "bob", "cat"], "item": list("aabc"), "time": days})
        >>> served = pd.DataFrame({"user": "ann", "item": ["c", "b"], "rank": 1, "time": ["2024-02-01", "2024-03-01"]})
        >>> surprise_cli.drift(ratings, served).periods.normalised_surprise.tolist()
        [1.0, 0.0]
    """
    with _evaluator(ratings, options) as evaluator:
        return evaluator.drift(lists, **options)


@_documented_from(Evaluator.rerank)
def rerank(ratings: Source, lists: ListSource, **options: Any) -> Reranking:
    """
    Example:
        >>> import surprise_cli
        >>> ratings = {"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}
        >>> surprise_cli.rerank(ratings, {"ann": ["b", "c"]}, by="surprise", weight=1).lists.item_id.tolist()
        ['c', 'b']
    """
    with _evaluator(ratings, options) as evaluator:
        return evaluator.rerank(lists, **options)


@_documented_from(Evaluator.stock)
def stock(ratings: Source, **options: Any) -> pd.DataFrame:
    """
    Example:
        >>> import surprise_cli
        >>> surprise_cli.stock({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]})["items"].tolist()
        [2, 1, 2]
    """
    with _evaluator(ratings, options) as evaluator:
        return evaluator.stock(**options)
