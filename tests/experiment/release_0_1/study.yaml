dataset: {ratings: ratings.csv}
distance: [cosine, jaccard]
algorithm: [knn, popular]
top_n: 3
metrics: [novelty]
