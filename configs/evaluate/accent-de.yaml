# Do mBERT and XLM-R have an English accent in German? The first model is monolingual, and is the reference.
study: accent
data: [UD_German-GSD, UD_German-PUD]
models:
  - google-bert/bert-base-german-cased
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
accent:
  constructions: [prefield]
  max_pairs: 320
  max_natural: 200
  max_words: 20
methods: [pll_edit]
skip_unavailable: true
