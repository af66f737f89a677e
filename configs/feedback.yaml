# A feedback loop on the synthetic catalogue: users take up what is recommended, and it refits.
dataset: demo
algorithm:
  - ease
  - als
  - item-knn
  - popular
  - {name: rerank, base: ease, by: surprise, max_loss: 0.02}
  - {name: rerank, base: ease, by: curiosity, weight: 0.5}
study: {name: feedback, rounds: 10, uptake: 0.3, new_items: 0.2}
metrics: [coverage]
