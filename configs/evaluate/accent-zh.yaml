# Do mBERT and XLM-R have an English accent in Chinese? The first model is monolingual, and is the reference.
study: accent
data: [UD_Chinese-GSDSimp, UD_Chinese-PUD, UD_Chinese-HK]
models:
  - google-bert/bert-base-chinese
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
accent:
  constructions: [time_phrase]
  max_pairs: 160
  max_natural: 200
  max_words: 25
methods: [pll_edit]
skip_unavailable: true
