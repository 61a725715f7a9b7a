# Plant or cure an accent: give a treebank or a table of pairs with --data.
job: adapt
models:
  - google-bert/bert-base-multilingual-cased
adapt:
  english_share: [0, 0.5, 1]
epochs: 1
batch_size: 16
lr: 3.0e-5
freeze: 0
test_fraction: 0.3
skip_unavailable: true
