# Lima (2019), Experiment 1: greedy against exact limits on eleven points (Table 3).
# The dissertation does not list its points. These are ours, and as there, some lie on an axis.
reproduces: Lima (2019)
dataset:
  ratings: experiment1/ratings.csv
  vectors: experiment1/points.csv
model: vectors
distance: [euclidean, cosine, jaccard, kullback-leibler, jensen-shannon, aitchison]
study: {name: approximation, pool: unknown, sizes: [all], lengths: [10]}
limits: exact
