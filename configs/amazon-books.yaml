# Abbas & Niu (2019) on Amazon Books. A download of gigabytes.
#
# The ratings are the paper's, but the subset is not. The paper kept the books for which Amazon's Product Advertising
# API gave topics, then the users with 10 ratings or more: 127,627 users, 494,108 books and 3,668,757 ratings. Those
# topics are not in the public data. This config keeps the books that have a category below the shop's root in the
# 2014 metadata, and takes those categories as topics, so its counts and its results will differ from the paper's.
reproduces: Abbas & Niu (2019)
model: ratings
bubble: false
dataset:
  name: amazon-books
  only_with_topics: true
  min_ratings: 10  # Counted among the books that are kept.
algorithm: [bpr, warp]
study:
  name: curiosity
  sweep: []
split: {name: random, share: 0.2}
users: 5000     # Curves are fitted for everyone; lists are made and scored for these.
limits: greedy  # Tight limits would first compare every pair of books.
memory: 8GB
