# Do mBERT and XLM-R have an English accent in Spanish? The first model is monolingual, and is the reference.
study: accent
data: [UD_Spanish-GSD, UD_Spanish-AnCora, UD_Spanish-PUD]
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
accent:
  max_pairs: 160
  max_natural: 400
  max_words: 45  # in shorter sentences, too few adjectives can move
methods: [pll_edit]
skip_unavailable: true
