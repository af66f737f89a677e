# Lima (2019), Experiment 2: greedy against exact limits on users' latest items (Tables 6 and 7).
reproduces: Lima (2019)
dataset: ml-1m
model: [terms, ratings, doc2vec, svd]
distance: [euclidean, cosine, jaccard, kullback-leibler, jensen-shannon, aitchison]
study: {name: approximation, pool: latest, sizes: [10], lengths: [2, 3, 4, 5, 6, 7, 8, 9, 10]}
users: 30
limits: exact
