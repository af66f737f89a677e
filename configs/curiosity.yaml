# Abbas & Niu (2019) on MovieLens-100K, with genres as topics, and with controls.
reproduces: Abbas & Niu (2019)
model: ratings
bubble: false
dataset: ml-100k
algorithm: [bpr, warp]
study:
  name: curiosity
  weight: 1         # The paper's generator. The report also sweeps it from 0 to 1.
  forgetting: 0.02
  counts: catalogue # Or {name: corpus, path: texts.txt}, or {name: wikipedia, contact: you@example.org}.
split: {name: random, share: 0.2}
