# One content-based config, C2-N3: kNN on the terms of each description.
dataset: ml-1m
model: C            # The dissertation's codes work wherever names do: C is terms,
distance: 2         # 2 is jaccard,
algorithm: N3       # and N3 is knn.
users: auto
candidates: 1000   # As published.
