# Where greedy limits fail: Experiment 2 as the pool grows from 10 items to the catalogue.
dataset: ml-1m
model: [terms, ratings, doc2vec, svd]
distance: [euclidean, cosine, jaccard, kullback-leibler, jensen-shannon, aitchison]
study: {name: approximation, pool: unknown, sizes: [10, 30, 100, 300, 1000, all], lengths: [10]}
users: 30
limits: tight  # Never beyond the true limits, so greedy's error is at least what is shown.
