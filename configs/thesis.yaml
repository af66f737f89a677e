# Lima (2019), Experiment 3: the 56 configs on MovieLens-1M (Tables 8 and 9).
reproduces: Lima (2019)
dataset: ml-1m
model: [terms, ratings, doc2vec, svd]
distance: [euclidean, cosine, jaccard, kullback-leibler, jensen-shannon, aitchison]
algorithm: [puresvd, knn-svd, knn-cosine, knn]
users: 362
candidates: 1000
top_n: 10
limits: greedy  # As published. Tight limits give other numbers: see docs/limits.md.
bubble: false   # The dissertation measures only normalised surprise.
seed: 23
