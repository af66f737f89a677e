"""Logarithms in plain arithmetic. A call to the C library would stop a loop from vectorising."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

_SQRT_HALF_64 = int(np.float64(np.sqrt(0.5)).view(np.int64))
_SQRT_HALF_32 = int(np.float32(np.sqrt(0.5)).view(np.int32))
_LN2 = float(np.log(2))


def log(x: float) -> float:
    """ln x for x > 0. In a kernel it is worked out as below, in the precision of x."""
    return float(np.log(x))


@overload(log, jit_options={"error_model": "numpy", "fastmath": {"contract"}, "forceinline": True}, strict=False)
def _in_kernels(x: Any) -> Any:
    return _single if x == types.float32 else _double


def _double(x: float) -> float:
    """Within 1e-13: x = m 2^e with m near 1, and ln m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_64) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    z = s * s
    series = 2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * (2 / 11 + z * (2 / 13 + z * (2 / 15)))))))
    return np.int32(exponent) * _LN2 + s * series


def _single(x: np.float32) -> np.float32:
    """The same in single precision."""
    one = np.float32(1)
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _SQRT_HALF_32) >> 23)
    m = np.int32(bits - (exponent << 23)).view(np.float32)
    s = (m - one) / (m + one)
    z = s * s
    series = np.float32(2) + z * (np.float32(2 / 3) + z * (np.float32(2 / 5) + z * np.float32(2 / 7)))
    return np.float32(exponent) * np.float32(_LN2) + s * series
