"""How loops are compiled, and where their machine code is kept.

Kernels run on one thread and release the GIL; `parallel_map` gives them cores. That compiles several times faster than
Numba's own parallel loops, and is safe inside Dask workers.

Every new install pays for compiling. It is least for a lean kernel whose Python wrapper allocates its arrays, and which
uses `lesser` and `greater`: Numba compiles `np.empty`, `min` and `max` afresh for each type.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config, njit, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import lower_builtin, type_callable

from surprise_cli.core.hashing import digest


@cache
def _compiled_sources() -> str:
    """A key for every file of the package that holds code for Numba."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))]
    return digest(*(source for source in sources if b"core.kernels" in source or b"from numba" in source))


class _KernelCache(FunctionCache):
    """Fresh for as long as the sources' content is, so it outlives a reinstall.

    Numba's own stamp covers one file, and would miss a change to a helper in another.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _compiled_sources(), Path(function.__code__.co_filename).read_bytes()
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, digest(*stamp))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run time, and this one nothing.
            super().save_overload(signature, compiled)


def _compiler(cached: bool = True, fastmath: Any = False, **options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(function, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, **options)
        if cached and not config.DISABLE_JIT:
            with suppress(RuntimeError):  # Numba found no folder that it can write to, so each run compiles.
                compiled._cache = _KernelCache(function)
        return compiled

    return decorate


_REGROUP = {"reassoc", "contract"}

kernel: Any = _compiler(_nrt=True)

# For sums and products that may be regrouped, which is what lets them use vector instructions.
regrouping_kernel: Any = _compiler(fastmath=_REGROUP, _nrt=True)

# The same two for loops that allocate nothing and return no array: Numba then keeps no reference counts.
lean_kernel: Any = _compiler(_nrt=False)
lean_regrouping_kernel: Any = _compiler(fastmath=_REGROUP, _nrt=False)

# Lean, and for other kernels only: Python cannot call these.
subroutine: Any = _compiler(cached=False, _nrt=False, no_cpython_wrapper=True)
regrouping_subroutine: Any = _compiler(cached=False, fastmath=_REGROUP, _nrt=False, no_cpython_wrapper=True)


def lesser(a: Any, b: Any) -> Any:
    """`min` of two numbers; in a kernel, one instruction."""
    return b if b < a else a


def greater(a: Any, b: Any) -> Any:
    """`max` of two numbers; in a kernel, one instruction."""
    return b if b > a else a


def _compile_as_choice(function: Callable[[Any, Any], Any], comparison: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: context.unify_pairs(types.unliteral(a), types.unliteral(b))

    @lower_builtin(function, types.Number, types.Number)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        common = signature.return_type
        a = context.cast(builder, arguments[0], signature.args[0], common)
        b = context.cast(builder, arguments[1], signature.args[1], common)
        if isinstance(common, types.Float):
            compare = builder.fcmp_ordered
        elif common.signed:
            compare = builder.icmp_signed
        else:
            compare = builder.icmp_unsigned
        return builder.select(compare(comparison, b, a), b, a)


_compile_as_choice(lesser, "<")
_compile_as_choice(greater, ">")
