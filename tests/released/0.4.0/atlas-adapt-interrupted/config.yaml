data:
- ud
skip_invalid: false
encoding: null
parser: null
models:
- chat
limit: 120
seed: 0
language: null
negatives: null
skip_unavailable: false
columns:
  text: null
  label: null
  split: null
  good: null
  bad: null
  target: null
  context: null
  group: null
  condition: null
  id: null
wandb:
  mode: null
  project: clozeprobe
  entity: null
trainer: {}
job: adapt
epochs: 2
batch_size: 64
lr: 0.003
eps: 1.0e-08
weight_decay: 0.0
warmup: 0.0
clip: 1.0
select: val_mcc
patience: null
class_weights: false
freeze: null
layers: null
dropout: false
max_pieces: null
choose_threshold: false
frozen_baseline: null
seeds:
- 0
rule: strict
one_class: false
shuffle_words: false
val_fraction: 0.1
test_fraction: 0.1
folds: null
gradient_checkpointing: false
checkpoint_minutes: 10.0
sweep:
  lr: null
  epochs: null
  batch_size: null
  eps: null
  weight_decay: null
  warmup: null
  clip: null
  class_weights: null
  freeze: null
  layers: null
  dropout: null
  max_pieces: null
adapt:
  english_share:
  - 0.5
  keep_written: false
  construction: null
  max_pairs: null
  reference: null
  mask_rate: 0.25
  max_words: null
  watch_pairs: 0
  watch_every: null
lora:
  rank: 2
  alpha: null
  dropout: 0.0
  modules: []
models_relative_to: .
