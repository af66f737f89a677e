# Replay MovieLens-100K: refit each month on the ratings so far, and track the three measures.
dataset: ml-100k
model: [audience, ratings]  # Who chose an item; and, as in Lima (2019), the stars that they gave it.
algorithm: [ease, als, popular]
study: {name: replay, period: month, periods: 12}
top_n: 5
metrics: [ndcg]
