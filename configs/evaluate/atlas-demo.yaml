# An illustration: a small atlas, on 100 model-written pairs in six languages. `atlas` is the real study.
study: atlas
data: [sample-atlas]
models:
  - google-bert/bert-base-multilingual-cased
atlas:
  min_pairs: 10
skip_unavailable: true
