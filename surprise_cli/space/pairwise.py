"""Every built-in distance has the form finish(a[i] + b[j] - a sum over features)."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from surprise_cli.core.kernels import kernel

# Arguments: the known items, and a range of the catalogue.
BlockFunction = Callable[[np.ndarray, slice], np.ndarray]


@dataclass(frozen=True)
class PairwiseKernel:
    """`block(known, columns)[a, i]` is dist(item i, known[a]), as float32, best asked in this shape."""

    block: BlockFunction
    rows: int
    columns: int


class Finish(IntEnum):
    PLAIN = 0
    ROOT = 1
    JACCARD = 2  # From the L1 gap and the two totals.


def finished(
    sums: BlockFunction,
    subject: np.ndarray,
    reference: np.ndarray,
    finish: Finish,
    noise: float = 1e-12,
    refine: Callable[[np.ndarray, np.ndarray, np.ndarray, int], None] | None = None,
) -> BlockFunction:
    """A result below `noise` times its terms is lost to cancellation: it becomes 0, for `refine` to redo."""

    def block(known: np.ndarray, columns: slice) -> np.ndarray:
        summed = sums(known, columns)
        out = np.empty(summed.shape, np.float32)
        lost = _finish(summed, subject[columns], reference[known], int(finish), summed.dtype.type(noise), out)
        if refine and lost.any():
            refine(out, lost, known, columns.start)
        return out

    return block


@kernel
def _finish(
    sums: np.ndarray, subject: np.ndarray, reference: np.ndarray, finish: int, noise: float, out: np.ndarray
) -> np.ndarray:
    lost = np.zeros(len(sums), np.bool_)
    for a in range(len(sums)):
        row, result, own, any_lost = sums[a], out[a], reference[a], False
        for i in range(len(row)):
            value = subject[i] + own - row[i]
            sound = value > noise * (abs(subject[i]) + abs(own))
            if finish == 1:
                value = np.sqrt(value)
            elif finish == 2:
                value = (value + value) / (subject[i] + own + value)
            result[i] = np.float32(value) if sound else np.float32(0)
            any_lost |= not sound
        lost[a] = any_lost
    return lost
