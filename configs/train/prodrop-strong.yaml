# The task of `prodrop`, with a recipe that learns it in one epoch. It was chosen on mBERT's validation split.
job: classifier
data: [UD_Spanish-GSD, UD_Spanish-AnCora, UD_Spanish-PUD]
rule: strict
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
seeds: [0, 1, 2]
epochs: 1
batch_size: 16
lr: 1.0e-4
warmup: 0.1
layers: 9
freeze: 4
dropout: false
max_pieces: 30
choose_threshold: true
frozen_baseline: 60
skip_unavailable: true
