data:
- orders.csv
skip_invalid: false
encoding: null
parser: null
models:
- bert
- noisy:0.5:bert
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
  part: null
  factors: []
wandb:
  mode: disabled
  project: clozeprobe
  entity: null
trainer: {}
study: accent
methods: null
k:
- 5
- 10
max_positions: null
rule: null
subjects:
- dropped
context: false
pairs: null
correlate: []
reference: null
cache: null
no_cache: false
batch_tokens: null
corpus:
  size: 1000
  vocabulary: 50000
  rule_probability: 0.4
  zipf_exponent: 1.0
accent:
  constructions: null
  max_pairs: null
  max_natural: null
  max_words: null
  noise:
  - 0.5
  translated: []
