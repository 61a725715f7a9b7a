# Which of a learner's subject pronouns would both annotators delete? The labels are those of COWS-L2H.
job: classifier
data: [COWS-L2H]
models:
  - google-bert/bert-base-multilingual-cased
context: true
seeds: [0, 1, 2]
epochs: 2
batch_size: 16
lr: 5.0e-5
warmup: 0.1
freeze: 0
class_weights: true
choose_threshold: true
val_fraction: 0.15
test_fraction: 0.25
skip_unavailable: true
