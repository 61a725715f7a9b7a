# An illustration: a conclusion from 100 model-written German pairs. `accent-de` is the real study.
study: accent
data: [sample-de]
models:
  - google-bert/bert-base-german-cased
  - google-bert/bert-base-multilingual-cased
skip_unavailable: true
