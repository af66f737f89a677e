"""Values that a kernel holds in vector registers, `WIDTH` at a time.

Numba vectorises a loop over an array, but keeps the running totals in memory; for the few loops
that sum many short rows, holding them in registers is faster (`make bench TOPICS=kernels`).
LLVM fits these vectors to whatever processor it finds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32  # Two rows of running totals and their operands then fit AVX2's sixteen registers.
_ALIGNMENT = 64


def aligned(rows: int, dtype: type) -> np.ndarray:
    """A table of zeros, `WIDTH` wide, whose rows do not straddle cache lines."""
    size = rows * WIDTH * np.dtype(dtype).itemsize
    raw = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(rows, WIDTH)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _address(context: Any, builder: Any, kind: Any, table: Any, row: Any, column: Any) -> Any:
    array = context.make_array(kind)(context, builder, table)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(first, context.get_value_type(Lanes(kind.dtype)).as_pointer())


@intrinsic
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """table[row, column:column + WIDTH] of a C-ordered table. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, table, *arguments), align=1)

    return Lanes(table.dtype)(table, types.intp, types.intp), emit


@intrinsic
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, table, *arguments[:3]), align=1)

    return types.void(table, types.intp, types.intp, Lanes(table.dtype)), emit


@intrinsic
def every(_: Any, value: Any) -> Any:
    """The same value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(Lanes(value)), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.Constant(ir.IntType(32), 0))
        return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))

    return Lanes(value)(value), emit


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`, where a and b are signed integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments[:2]), *arguments[2:])

    return then(a, a, then, then), emit


@intrinsic
def count_if_less(_: Any, counts: Any, a: Any, b: Any) -> Any:
    """Lane by lane, `counts + (a < b)`, where all three are signed integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        minus_ones = builder.sext(builder.icmp_signed("<", *arguments[1:]), arguments[0].type)
        return builder.sub(arguments[0], minus_ones)

    return a(a, a, a), emit


def _define(operation: Any, on_integers: str, on_floats: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        instruction = on_floats if isinstance(a.dtype, types.Float) else on_integers
        return a(a, a), lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)

    @overload(operation, strict=False)
    def for_lanes(a: Any, b: Any) -> Any:
        if isinstance(a, Lanes) and a == b:
            return lambda a, b: apply(a, b)
        return None


_define(operator.add, "add", "fadd")
_define(operator.mul, "mul", "fmul")
