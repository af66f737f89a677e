# A small study on a synthetic catalogue. Needs no network.
dataset: demo
model: [terms, ratings]
distance: [euclidean, cosine, jaccard]
algorithm: [{name: puresvd, rank: 20}, knn, popular, random]
users: auto
split: random
metrics: [recall, ndcg, novelty, diversity, coverage]
