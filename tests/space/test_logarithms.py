import numpy as np
import pytest
from numba import njit

from surprise_cli.space.logarithms import log


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-13), (np.float32, 3e-7)])
def test_the_logarithm_in_a_kernel_is_numpys(dtype, error):
    values = np.r_[np.geomspace(1e-30, 1e30, 2001), np.linspace(0.5, 2, 2001)].astype(dtype)
    compiled = njit(lambda x: log(x))
    found = [compiled(value) for value in values]
    np.testing.assert_allclose(found, np.log(values, dtype=float), rtol=error, atol=error)
