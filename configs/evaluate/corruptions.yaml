# The classifier's good and bad examples, as minimal pairs for frozen models.
study: corruptions
data: [UD_Spanish-GSD]
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
limit: 300
skip_unavailable: true
