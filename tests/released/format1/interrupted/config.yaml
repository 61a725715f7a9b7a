data:
- judgments.csv
skip_invalid: false
models:
- bert
limit: null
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
  mode: disabled
  project: clozeprobe
  entity: null
trainer: {}
epochs: 2
batch_size: 8
lr: 0.003
eps: 1.0e-08
weight_decay: 0.0
warmup: 0.0
clip: 1.0
select: val_mcc
patience: null
class_weights: false
seeds:
- 0
rule: strict
one_class: false
shuffle_words: false
val_fraction: 0.1
test_fraction: 0.1
checkpoint_minutes: 10.0
