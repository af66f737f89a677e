"""The failures that a user can mend. The command line prints them without a traceback."""

import difflib
import importlib.util
import shlex
import sys
from collections.abc import Iterable
from itertools import islice
from types import ModuleType


class SurpriseError(Exception):
    exit_status = 1


class DataError(SurpriseError, ValueError):
    """An input is missing, malformed or unfit for the job."""


class ConfigError(SurpriseError, ValueError):
    """A config, option or argument is wrong."""

    exit_status = 2


def suggestion(wrong: object, choices: Iterable[str]) -> str:
    valid = list(choices)
    if not valid:
        return "It takes none."
    nearest = difflib.get_close_matches(str(wrong).lower(), valid, n=1, cutoff=0)[0]
    return f"Did you mean '{nearest}'? Choices: {', '.join(valid)}."


def examples(values: Iterable[object], most: int = 5) -> str:
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def import_extra(module: str) -> ModuleType:
    """A module of a library that is not always installed."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SurpriseError(f"This needs {module}, which did not load ({error}). {_remedy(module)}") from error


def require_extra(library: str) -> None:
    """Fail now if the library is missing, without the seconds that it takes to import."""
    if importlib.util.find_spec(library) is None:
        raise SurpriseError(f"This needs {library}, which is not installed. {_remedy(library)}")


def _remedy(module: str) -> str:
    library = module.partition(".")[0]
    installer = "surprise_cli" if library in ("gensim", "implicit") else "pip"  # Those two may have to be built.
    return f"Run: {shlex.quote(sys.executable)} -m {installer} install {library}"
