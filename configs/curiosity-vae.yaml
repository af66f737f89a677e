# The curiosity study with the paper's third recommender too. Needs the `vae` extra.
reproduces: Abbas & Niu (2019)
model: ratings
bubble: false
dataset: ml-100k
algorithm: [bpr, warp, mult-vae]
study: curiosity
split: {name: random, share: 0.2}
