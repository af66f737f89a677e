"""One table from the files of a folder or a pattern, as Spark and Hive write them."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from surprise_cli.core.errors import DataError, examples
from surprise_cli.core.globbing import base_folder, files_of
from surprise_cli.io.excerpts import counted, escaped
from surprise_cli.io.files import form_of, label, stem
from surprise_cli.io.tables import Table

FILE_COLUMN = "file"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def part_files(path: Path) -> list[Path]:
    """Names that begin with `_` or `.` are markers and checksums, not parts."""
    base = base_folder(path)
    if (base / "_delta_log").is_dir():
        raise DataError(f"{label(path)}: is a Delta table, whose folder also holds deleted rows. Export it to Parquet.")
    found = [file for file in files_of(path) if not any(step[0] in "_." for step in file.relative_to(base).parts)]
    if not found:
        raise DataError(f"{label(path)}: has no files to read. Check the path.")
    for file in found:
        if form_of(file) != form_of(found[0]):
            raise DataError(
                f"{label(path)}: holds files of several forms, such as {label(found[0])} and {label(file)}. "
                "Name one file, or a pattern in quotes, like 'folder/*.csv'."
            )
    return found


def joined_parts(path: Path, tables: dict[Path, Table]) -> Table:
    filled = {file: table for file, table in tables.items() if len(table)}
    if not filled:
        return Table(label(path), pa.table({}))
    first, *others = filled.values()
    for table in others:
        # In JSON a field may be absent, but a column may not.
        if (first.typed or first.delimited) and sorted(table.names) != sorted(first.names):
            raise DataError(
                f"{table.source}: has the columns {examples(table.names, 8)}, but {first.source} has "
                f"{examples(first.names, 8)}. The parts of one table must agree."
            )
    try:
        data = pa.concat_tables([table.data for table in filled.values()], promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"{label(path)}: the types of its parts differ ({escaped(error)[:120]}).") from None

    part_of_row = np.repeat(np.arange(len(filled), dtype=np.int32), [len(table) for table in filled.values()])
    keys = _partition_keys(base_folder(path), list(filled))
    keys = {name: cells for name, cells in keys.items() if name not in data.column_names}
    for name, cells in keys.items():
        data = data.append_column(name, pa.array(cells, pa.string()).dictionary_encode().take(part_of_row))
    lines = [table.lines for table in filled.values() if table.lines is not None]
    notes = dict.fromkeys(note for table in filled.values() for note in table.notes)
    return replace(
        first,
        source=label(path),
        data=data,
        lines=np.concatenate(lines) if len(lines) == len(filled) else None,
        parts=pa.DictionaryArray.from_arrays(part_of_row, [table.source for table in filled.values()]),
        partition_keys=tuple(keys),
        notes=(counted(len(filled), "part"), *notes),
    )


def _partition_keys(base: Path, files: list[Path]) -> dict[str, list[str | None]]:
    """For each key, its value in each file."""
    by_file = [_keys_of(file.relative_to(base)) for file in files]
    names = dict.fromkeys(name for keys in by_file for name in keys)
    return {name: [keys.get(name) for keys in by_file] for name in names}


def _keys_of(file: Path) -> dict[str, str | None]:
    """Each folder named `key=value`; and under `file`, whatever else sets this part apart."""
    keys: dict[str, str | None] = {}
    others = []
    for folder in file.parent.parts:
        name, is_key, value = map(unquote, folder.partition("="))
        if is_key:
            keys[name] = None if value == _NO_VALUE else value
        else:
            others.append(folder)
    if {"year", "month", "day"} <= keys.keys():
        keys.setdefault("date", f"{keys.pop('year')}-{keys.pop('month')}-{keys.pop('day')}")
    if not file.name.startswith("part"):
        others.append(stem(file))
    if others:
        keys[FILE_COLUMN] = "/".join(others)
    return keys
