"""Ids are translated here, once. Everywhere else users and items are positions."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.hashing import digest

# A table with a slot for every number up to the largest id beats hashing, while it is not much longer than the column.
_SLOTS_PER_ROW = 8
_FREE_SLOTS = 1 << 17


@dataclass(frozen=True)
class Ids:
    """Distinct ids as text, numbers first and in numeric order: a lower position is a lower id."""

    labels: pa.Array
    typed_as_text: bool = False
    # The same ids, if they came as whole numbers. They spare every later step the text.
    numbers: np.ndarray | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, values: object) -> Ids:
        return cls.encode(pa.array(values))[0]

    @classmethod
    def encode(cls, column: pa.Array | pa.ChunkedArray, typed_as_text: bool = False) -> tuple[Ids, np.ndarray]:
        """The ids in a column, and each row's position among them (-1 where it is blank)."""
        if isinstance(column, pa.Array):
            column = pa.chunked_array([column])
        if _fits_int64(column):
            numbers, positions = _encode_numbers(column.to_numpy())
            return cls(pa.array(numbers).cast(pa.string()), numbers=numbers), positions
        chunks = pc.dictionary_encode(column).chunks
        if not chunks:
            return cls(pa.array([], pa.string())), np.empty(0, np.int32)
        spellings = _canonical(chunks[-1].dictionary)
        codes = pa.chunked_array([chunk.indices for chunk in chunks]).fill_null(-1).to_numpy()
        labels = _ordered(pc.unique(spellings).drop_null())
        position_of_code = np.append(_find(spellings, labels), np.int32(-1))
        return cls(labels, typed_as_text), position_of_code[codes]

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, others: Ids) -> np.ndarray:
        """The position here of each of the other ids, or -1."""
        if self.numbers is None or others.numbers is None or not len(self):
            return _find(others.labels, self.labels)
        nearest = np.minimum(np.searchsorted(self.numbers, others.numbers), len(self) - 1)
        return np.where(self.numbers[nearest] == others.numbers, nearest, -1).astype(np.int32)

    def subset(self, keep: np.ndarray) -> Ids:
        numbers = None if self.numbers is None else self.numbers[keep]
        return Ids(self.labels.filter(keep), self.typed_as_text, numbers)

    def union(self, others: Ids) -> Ids:
        if self.numbers is not None and others.numbers is not None:
            return Ids.of(np.append(self.numbers, others.numbers))
        labels = pc.unique(pa.concat_arrays([self.labels, others.labels]))
        return Ids(_ordered(labels), self.typed_as_text)

    def names(self, positions: np.ndarray) -> list[str]:
        return self.labels.take(positions).to_pylist()

    def column(self, positions: np.ndarray) -> pd.api.extensions.ExtensionArray | np.ndarray:
        """Ids for a result table: whole numbers if that is how they came."""
        if self._integers is not None:
            return self._integers[positions]
        return pd.array(self.labels.take(positions), dtype="string[pyarrow]")

    @cached_property
    def _integers(self) -> np.ndarray | None:
        if self.numbers is not None:
            return self.numbers
        if self.typed_as_text:
            return None
        is_plain = pc.match_substring_regex(self.labels, r"^(0|-?[1-9]\d{0,17})$")
        if not pc.all(is_plain, min_count=0).as_py():
            return None
        return self.labels.cast(pa.int64()).to_numpy()

    @cached_property
    def hashes(self) -> np.ndarray:
        return pd.util.hash_array(self.labels.to_numpy(zero_copy_only=False), categorize=False)

    @cached_property
    def key(self) -> str:
        return digest(self.hashes)


def _fits_int64(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_integer(column.type) or not len(column) or column.null_count:
        return False
    return column.type != pa.uint64() or pc.max(column).as_py() < 2**63


def _encode_numbers(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers in rising order, and each one's position among them."""
    slots = int(numbers.max()) + 1
    if numbers.min() < 0 or slots > _FREE_SLOTS + _SLOTS_PER_ROW * len(numbers):
        positions, distinct = pd.factorize(numbers, sort=True)
        return distinct.astype(np.int64), positions.astype(np.int32)
    present = np.zeros(slots, bool)
    present[numbers] = True
    distinct = np.flatnonzero(present)
    position_of_number = np.empty(slots, np.int32)
    position_of_number[distinct] = np.arange(len(distinct))
    return distinct, position_of_number[numbers]


def _find(labels: pa.Array, among: pa.Array) -> np.ndarray:
    return np.array(pc.index_in(labels, among).fill_null(-1))


def _canonical(values: pa.Array) -> pa.Array:
    """1, "1" and 1.0 are one id; "007" and "7" are two."""
    if pa.types.is_floating(values.type):
        return pa.array(map(_spelled, values.tolist()), pa.string())
    text = pc.utf8_trim_whitespace(values.cast(pa.string()))
    text = pc.replace_substring_regex(text, r"^(0|-?[1-9]\d*)\.0+$", r"\1")
    return pc.if_else(pc.equal(text, ""), None, text)


def _spelled(number: float | None) -> str | None:
    if number is None or np.isnan(number):
        return None
    return str(int(number)) if number.is_integer() else repr(number)


def _ordered(labels: pa.Array) -> pa.Array:
    numbers = pc.if_else(pc.match_substring_regex(labels, r"^-?\d+(\.\d+)?$"), labels, None)
    # Length, then text, separates long numbers that round to the same float.
    keys = pa.table({"value": numbers.cast(pa.float64()), "length": pc.utf8_length(numbers), "text": labels})
    return labels.take(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))
