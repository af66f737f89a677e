# Replay MovieLens-100K: refit each month on the ratings so far, and track surprise.
dataset: ml-100k
algorithm: [{name: puresvd, rank: 20}, knn, popular]
study: {name: replay, period: month, periods: 12}
candidates: all
