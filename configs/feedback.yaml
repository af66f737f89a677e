# A feedback loop on the synthetic catalogue: users take up what is recommended, and it refits.
dataset: demo
model: terms
algorithm:
  - {name: puresvd, rank: 20}
  - knn
  - popular
  - {name: rerank, base: {name: puresvd, rank: 20}, by: surprise, weight: 0.5}
  - {name: rerank, base: {name: puresvd, rank: 20}, by: curiosity, weight: 0.5}
study: {name: feedback, rounds: 10, uptake: 0.3, new_items: 0.2}
candidates: all
