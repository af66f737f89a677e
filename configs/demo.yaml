# A small study on a synthetic catalogue. Needs no network.
dataset: demo
algorithm: [ease, als, item-knn, {name: puresvd, rank: 20}, knn, popular, random]
users: auto
split: random
save_split: true
metrics: [recall, ndcg, novelty, diversity, coverage]
