# Lima (2019), Experiment 4: one plus random beside the proposed method, with times (Table 11).
reproduces: Lima (2019)
dataset: ml-1m
model: terms
distance: jaccard
algorithm: [knn-cosine, {name: puresvd, rank: 50}]
study:
  name: one-plus-random
  fit_on: all  # As published, which leaks the test items. For honest recall: --set study.fit_on=training
users: 50
limits: greedy
candidates: 1000
bubble: false
