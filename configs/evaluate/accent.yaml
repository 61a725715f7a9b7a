# Do mBERT and XLM-R have an English accent in Spanish? The first model is monolingual, and is the reference.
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
