# Surprise beside accuracy and the earlier metrics, on held-out ratings.
dataset: ml-100k
algorithm: [ease, als, item-knn, puresvd, knn, bpr, warp, popular, random]
split: {name: random, share: 0.2}   # Or temporal, or {name: file, path: test.csv}.
primitive: popular                  # What murakami, ge and adamopoulos count as obvious.
metrics: [recall, ndcg, novelty, diversity, coverage,
          murakami, ge, akiyama, adamopoulos, zhang, kaminskas, kaminskas-npmi]
