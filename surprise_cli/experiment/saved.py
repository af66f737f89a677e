"""Opening a results folder that any release wrote."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from surprise_cli.core.errors import DataError
from surprise_cli.core.settings import validate
from surprise_cli.experiment.config import Config
from surprise_cli.experiment.folder import FORMAT, MANIFEST
from surprise_cli.io.cells.formulas import unguarded

_TEXT_COLUMNS = "config code model distance algorithm level group user_id item_id period first_period last_period"


@dataclass(frozen=True)
class SavedResults:
    """A results folder: its `manifest`, the `names` of its tables, each `table`, and the `config` that made it."""

    folder: Path
    manifest: dict[str, Any]

    @property
    def names(self) -> list[str]:
        return [name.removesuffix(".csv") for name in self.manifest["files"] if name.endswith(".csv")]

    def table(self, name: str) -> pd.DataFrame:
        """Such as `summary` or `users/audience_cosine_ease`. Ids are text."""
        text = dict.fromkeys(_TEXT_COLUMNS.split(), str)
        table = pd.read_csv(self.folder / f"{name}.csv", dtype=text, keep_default_na=False, na_values=[""])
        for column in table.select_dtypes("str"):
            table[column] = unguarded(pa.array(table[column])).to_pandas()
        return table

    @property
    def config(self) -> Config:
        """With the defaults of the release that wrote it made explicit, so that it means what it meant."""
        values = dict(self.manifest["config"])
        if "bubble" not in values:  # Release 0.1.
            values["bubble"] = False
            if values["candidates"] is None and values["split"] is None and values["study"]["name"] != "curiosity":
                values["candidates"] = 1000
        return validate(Config, values)


def open_results(folder: str | os.PathLike[str]) -> SavedResults:
    """Open the results of a study, as this or any earlier release wrote them.

    Args:
        folder: Such as `results/demo`.

    Returns:
        An object with the `manifest`, the `names` of the tables, `table(name)` and the resolved `config`.

    Example:
        >>> import surprise_cli
        >>> surprise_cli.open_results("nowhere")
        Traceback (most recent call last):
        surprise_cli.core.errors.DataError: nowhere: has no readable manifest.json, so it is not a results folder.
    """
    try:
        manifest = json.loads(Path(folder, MANIFEST).read_text(encoding="utf-8"))
        is_newer = manifest["format"] > FORMAT
    except OSError, ValueError, KeyError, TypeError:
        raise DataError(f"{folder}: has no readable {MANIFEST}, so it is not a results folder.") from None
    if is_newer:
        raise DataError(
            f"{folder}: is in format {manifest['format']}, and this release reads up to {FORMAT}. Upgrade it."
        )
    return SavedResults(Path(folder), manifest)
