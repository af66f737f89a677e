# Do the dissertation's 16 spaces agree on the order of seven recommenders, by surprise and by bubble depth?
dataset: ml-1m
model: [terms, ratings, doc2vec, svd]
distance: [euclidean, cosine, jaccard, kullback-leibler, jensen-shannon, aitchison]
algorithm:
  - random
  - popular
  - obscure
  - ease
  - puresvd
  - {name: item-knn, model: ratings}  # Each names its own model, so its lists are the same in every space.
  - {name: item-knn, model: terms}
users: 300
limits: greedy
