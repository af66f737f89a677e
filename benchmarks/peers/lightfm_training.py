"""Prints the CPU seconds that LightFM needs to reach each NDCG@10, and the NDCG that it then has."""

import json
import sys
import time

import numpy as np
import scipy.sparse as sp
from lightfm import LightFM

train, test = (sp.csr_matrix(sp.load_npz(f"{sys.argv[1]}/{name}.npz")) for name in ("train", "test"))
discounts, relevant, results = 1 / np.log2(np.arange(10) + 2), test.getnnz(axis=1), {}


def ndcg(model):
    scores = model.user_embeddings @ model.item_embeddings.T + model.item_biases
    scores[train.nonzero()] = -np.inf
    gains = np.take_along_axis(test.toarray(), np.argsort(-scores, axis=1)[:, :10], axis=1) @ discounts
    return np.mean((gains / np.cumsum(discounts)[np.clip(relevant, 1, 10) - 1])[relevant > 0])


for loss, target in (("bpr", 0.28), ("warp", 0.38)):
    model, seconds, reached = LightFM(64, loss=loss, random_state=0), 0.0, 0.0
    for _ in range(40):
        start = time.process_time()
        model.fit_partial(train, epochs=1, num_threads=1)
        seconds += time.process_time() - start
        if (reached := ndcg(model)) >= target:
            break
    results[loss] = seconds, reached
print(json.dumps(results))
