# A demonstration: the sample's sentences against misspelt copies of them.
job: classifier
data: [sample]
negatives: [spelling]
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
epochs: 3
batch_size: 16
lr: 3.0e-5
val_fraction: 0.15
test_fraction: 0.15
skip_unavailable: true
