# Does a model want a subject pronoun more often than writers put one? Any treebank will do after --data.
study: prodrop
data:
  - UD_Spanish-AnCora
  - UD_Spanish-GSD
  - UD_Italian-ISDT
  - UD_Polish-LFG
  - UD_Greek-GDT
  - UD_Romanian-RRT
  - UD_Finnish-TDT
models:
  - google-bert/bert-base-multilingual-cased
skip_unavailable: true
