# One config, with every key explained. Copy it: surprise-cli configs single > mine.yaml
# Results go to results/<name>/. Without a `name` key, the name is the file's stem.
dataset: ml-100k    # Or your files, relative to this one: {ratings: ratings.csv, items: items.csv}
model: audience     # How items become vectors. This key and the next two also take a list.
distance: cosine    # How vectors are compared.
algorithm:          # A name alone, or a name with parameters. A parameter that is a list makes a sweep.
  name: item-knn
  neighbours: 20
split: null         # For accuracy, hold ratings out: random, k-fold, global-time, temporal or leave-last-out.
metrics: [novelty]  # With a split, also ndcg, recall and more.
users: auto         # all, a number, or auto: enough for a margin of 0.05.
candidates: all     # Or how many unknown items to draw for each user to choose from.
top_n: 10           # The length of a list, or several.
limits: tight       # tight, greedy (as published) or exact.
seed: 23            # Fixes the users, the split and any training. Several are pooled.
