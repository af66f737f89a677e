"""The user's own item embeddings."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from surprise_cli.data.ids import Ids

type Matrix = np.ndarray | sp.csr_array


@dataclass(frozen=True)
class Vectors:
    """Row i of `matrix` is the vector of `ids[i]`."""

    ids: Ids
    matrix: Matrix

    def over(self, catalogue: Ids) -> Vectors:
        """The vectors of these items, all of which must have one."""
        if catalogue.labels == self.ids.labels:
            return self
        return Vectors(catalogue, self.matrix[self.ids.find(catalogue)])
