data:
- es_first.conllu
- es_second.conllu
skip_invalid: false
encoding: null
parser: null
models:
- google-bert/bert-base-multilingual-cased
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
  mode: null
  project: clozeprobe
  entity: null
trainer: {}
study: rates
methods: null
k:
- 5
- 10
max_positions: null
rule: null
subjects:
- dropped
context: false
prompt: []
chat: false
pairs: null
join_clitics: false
correlate: []
reference: null
cache: null
no_cache: false
batch_tokens: null
device_map: null
max_memory: []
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
  noise: []
  smallest_effect: 0.2
  smallest_ratio: 0.02
  translated: []
atlas:
  orders: null
  max_pairs: null
  min_pairs: 100
  varying_only: false
  references: []
  smallest_effect: 0.2
rates:
  aligned: true
  documents: documents.tsv
  gold: null
