import numpy as np
import scipy.sparse as sp

from surprise_cli.core.memo import Lazy
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.spaces import StreamedSpace


def streamed(name, vectors):
    distance = DISTANCES.parse(name)
    return StreamedSpace(Lazy.of(vectors), distance.pairwise, vectors.shape[0], distance.symmetric)


def long_tailed(items):
    """Sparse counts: a few items have many features, most have one or two, and some are copies."""
    rng = np.random.default_rng(4)
    owners = np.concatenate([np.arange(items), rng.zipf(1.3, 2 * items) % items])
    features = rng.integers(items // 2, size=len(owners))
    return sp.csr_array((rng.integers(1, 3, len(owners)).astype(float), (owners, features)))
