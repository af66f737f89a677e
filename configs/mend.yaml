# What does 2% of NDCG buy? Each budget is tuned on a validation part of the training data, and judged on the test part.
dataset: ml-100k
algorithm:
  - ease
  - {name: rerank, base: ease, by: [surprise, depth, mmr, dpp, curiosity], max_loss: 0.02}
split: {name: random, share: 0.2}
metrics: [ndcg, recall, diversity, coverage]
