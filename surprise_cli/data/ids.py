"""Ids are translated here, once. Everywhere else users and items are positions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.hashing import digest

_TABLE_BELOW = 1 << 24
_INTEGER = r"0|-?[1-9]\d*"


@dataclass(frozen=True)
class Ids:
    """Distinct ids as text, numbers first and in numeric order: a lower position is a lower id."""

    labels: pa.Array
    typed_as_text: bool = False

    @classmethod
    def of(cls, values: object) -> "Ids":
        return cls.encode(pa.array(values))[0]

    @classmethod
    def encode(cls, column: pa.Array | pa.ChunkedArray, typed_as_text: bool = False) -> tuple["Ids", np.ndarray]:
        """The ids in a column, and each row's position among them (-1 where it is blank)."""
        if pa.types.is_integer(column.type) and len(column) and not column.null_count:
            numbers = np.asarray(column)
            size = int(numbers.max()) + 1
            if numbers.min() >= 0 and size < _TABLE_BELOW:  # The common case needs no hashing.
                present, places = np.zeros(size, bool), np.empty(size, np.int32)
                present[numbers] = True
                distinct = np.flatnonzero(present)
                places[distinct] = np.arange(len(distinct))
                return cls(pa.array(distinct).cast(pa.string())), places[numbers]
        parts = pc.dictionary_encode(pa.chunked_array([column]) if isinstance(column, pa.Array) else column).chunks
        spelled = _canonical(parts[-1].dictionary if parts else pa.array([], pa.string()))
        codes = pa.chunked_array([part.indices for part in parts], pa.int32())
        labels = _ordered(pc.unique(spelled).drop_null())
        positions = np.append(_find(spelled, labels), np.int32(-1))
        return cls(labels, typed_as_text), positions[codes.fill_null(-1).to_numpy()]

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, others: "Ids") -> np.ndarray:
        """The position here of each of the other ids, or -1."""
        return _find(others.labels, self.labels)

    def subset(self, keep: np.ndarray) -> "Ids":
        return Ids(self.labels.filter(keep), self.typed_as_text)

    def union(self, others: "Ids") -> "Ids":
        return Ids(_ordered(pc.unique(pa.concat_arrays([self.labels, others.labels]))), self.typed_as_text)

    def names(self, positions: np.ndarray) -> list[str]:
        return self.labels.take(positions).to_pylist()

    def column(self, positions: np.ndarray) -> pd.api.extensions.ExtensionArray | np.ndarray:
        """Ids for a result table: whole numbers if that is how they came."""
        if self._integers is not None:
            return self._integers[positions]
        return pd.array(self.labels.take(positions), dtype="string[pyarrow]")

    @cached_property
    def _integers(self) -> np.ndarray | None:
        plain = pc.match_substring_regex(self.labels, r"^(0|-?[1-9]\d{0,17})$")
        if self.typed_as_text or not pc.all(plain, min_count=0).as_py():
            return None
        return self.labels.cast(pa.int64()).to_numpy()

    @cached_property
    def hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.labels.to_numpy(zero_copy_only=False), categorize=False)

    @cached_property
    def key(self) -> str:
        return digest(self.hashes)


def _find(labels: pa.Array, among: pa.Array) -> np.ndarray:
    return np.array(pc.index_in(labels, among).fill_null(-1))


def _canonical(values: pa.Array) -> pa.Array:
    """1, "1" and 1.0 are one id; "007" and "7" are two."""
    if pa.types.is_floating(values.type):
        spelled = [None if x is None or x != x else f"{x:.0f}" if x % 1 == 0 else repr(x) for x in values.tolist()]
        return pa.array(spelled, pa.string())
    text = pc.utf8_trim_whitespace(values.cast(pa.string()))
    text = pc.replace_substring_regex(text, rf"^({_INTEGER})\.0+$", r"\1")
    return pc.if_else(pc.equal(text, ""), None, text)


def _ordered(labels: pa.Array) -> pa.Array:
    numbers = pc.if_else(pc.match_substring_regex(labels, r"^-?\d+(\.\d+)?$"), labels, None)
    # Length, then text, separates long numbers that round to the same float.
    keys = pa.table({"value": numbers.cast(pa.float64()), "length": pc.utf8_length(numbers), "text": labels})
    return labels.take(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))
