"""The failures that a user can mend. The command line prints them without a traceback."""

import difflib
import importlib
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


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SurpriseError(
            f"This needs {module}, which did not load ({error}). "
            f"In a clone of surprise-cli, run: pip install '.[{extra}]'"
        ) from error
