# Abbas & Niu (2019) on Amazon Books, with the paper's filters. A download of gigabytes.
reproduces: Abbas & Niu (2019)
model: ratings
bubble: false
dataset:
  name: amazon-books
  only_with_topics: true  # Categories stand in for the topics that the authors crawled.
  min_ratings: 10
algorithm: [bpr, warp]
study:
  name: curiosity
  sweep: []
split: {name: random, share: 0.2}
users: 5000     # Curves are fitted for everyone; lists are made and scored for these.
limits: greedy  # Tight limits would first compare every pair of books.
memory: 8GB
