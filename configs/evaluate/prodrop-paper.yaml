# Lopez's second experiment: zero-shot scores of Spanish GSD's dropped-subject sentences.
data: [UD_Spanish-GSD]
rule: paper
models:
  - dccuchile/bert-base-spanish-wwm-uncased
  - google-bert/bert-base-multilingual-uncased
k: [5, 10]
skip_unavailable: true
