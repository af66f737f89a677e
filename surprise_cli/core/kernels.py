"""How loops are compiled.

Kernels run on one thread and release the GIL; `parallel_map` gives them cores. That compiles
several times faster than Numba's own parallel loops, and is safe inside Dask workers.
"""

from typing import Any

from numba import njit

kernel: Any = njit(cache=True, nogil=True, error_model="numpy")

# For sums and products that may be regrouped, which is what lets them use vector instructions.
regrouping_kernel: Any = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})

# For helpers that allocate nothing and are called often: Numba then keeps no reference counts.
lean_kernel: Any = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
