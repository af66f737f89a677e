"""Users' text and ids, made fit to show in an error or a notice."""

import numpy as np

from surprise_cli.core.errors import examples
from surprise_cli.data.ids import Ids


def escaped(text: object) -> str:
    """With every control character spelled out, so that none reaches a terminal."""
    return "".join(mark if mark.isprintable() else repr(mark)[1:-1] for mark in str(text))


def quoted(text: object) -> str:
    return examples([text])


def some_ids(ids: Ids) -> str:
    return examples(ids.names(np.arange(min(3, len(ids)))))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def root_cause(error: BaseException) -> str:
    """Why a request failed. The HTTP libraries wrap that in several layers of their own errors."""
    response = getattr(error, "response", None)
    if response is not None:
        return escaped(f"HTTP {response.status_code} {response.reason}")[:200]
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = inner
    return escaped(getattr(error, "strerror", None) or error)[:200].rstrip(".")
