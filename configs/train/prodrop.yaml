# The experiment that Lopez lacks: dropped and overt subjects, against six kinds of ungrammatical edit.
job: classifier
data: [UD_Spanish-GSD]
rule: strict
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
seeds: [0, 1, 2]
epochs: 3
batch_size: 32
lr: 3.0e-5
warmup: 0.1
skip_unavailable: true
