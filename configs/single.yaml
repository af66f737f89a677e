# One config, with every key explained. Copy it: surprise-cli configs single > mine.yaml
# Results go to results/<name>/. Without a `name` key, the name is the file's stem.
dataset: ml-100k    # Or your files, relative to this one: {ratings: ratings.csv, items: items.csv}
model: ratings      # How items become vectors. This key and the next two also take a list.
distance: cosine    # How vectors are compared.
algorithm:          # A name alone, or a name with parameters.
  name: knn
  neighbours: 20
users: auto         # all, a number, or auto: enough for a margin of 0.05.
candidates: 1000    # The unknown items drawn for each user to choose from, or all.
top_n: 10           # The length of a list.
limits: tight       # tight, greedy (as published) or exact.
seed: 23            # Fixes the users, the candidates and any split.
