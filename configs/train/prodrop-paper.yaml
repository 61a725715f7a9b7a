# Lopez's first experiment, on Spanish GSD. It has acceptable sentences only, so it measures no grammar.
# The paper gives no batch size, split, schedule or clipping: those below are transformers' usual ones.
job: classifier
data: [UD_Spanish-GSD]
rule: paper
one_class: true
models:
  - dccuchile/bert-base-spanish-wwm-uncased
  - google-bert/bert-base-multilingual-uncased
epochs: 4
batch_size: 32
lr: 2.0e-5
eps: 1.0e-8
weight_decay: 0.0
warmup: 0.0
clip: 1.0
val_fraction: 0.1
test_fraction: 0.0
select: last
skip_unavailable: true
