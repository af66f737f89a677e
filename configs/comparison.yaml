# Five tuned algorithms over five folds of MovieLens-1M: which is most accurate, and which encloses most?
dataset: ml-1m
algorithm:
  - {name: ease, regularisation: [100, 500, 2000]}
  - {name: item-knn, neighbours: [10, 30, 100]}
  - {name: als, factors: [32, 64], regularisation: [20, 60]}
  - {name: puresvd, rank: [10, 20, 50]}
  - {name: bpr, regularisation: [0.003, 0.01]}
split: {name: k-fold, folds: 5}
tune: ndcg   # Each algorithm's values are tried on a validation part of each fold's training data.
metrics: [ndcg, recall, precision, hit-rate, mrr, map, average-popularity, calibration, coverage, gini]
