# For a labelled table such as CoLA or EsCoLA: give it with --data. These are the usual GLUE settings.
job: classifier
models:
  - google-bert/bert-base-multilingual-cased
epochs: 3
batch_size: 32
lr: 2.0e-5
select: val_mcc
skip_unavailable: true
