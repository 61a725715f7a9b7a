# Does a multilingual model favour English-like forms more than a monolingual one? The first model is the reference.
study: accent
data: [UD_Spanish-GSD]
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
accent:
  max_pairs: 300
  max_natural: 1000
  max_words: 30
skip_unavailable: true
