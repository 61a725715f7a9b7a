# A demonstration: Spanish sentences, most with a dropped subject, against ungrammatical edits of them.
# The recipe was chosen on mBERT's validation split.
job: classifier
data: [sample, sample-short]
negatives: [pronoun_disagreement, determiner_disagreement, infinitive, clitic, article_order]
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
epochs: 2
batch_size: 16
lr: 5.0e-5
warmup: 0.1
freeze: 0
val_fraction: 0.12
test_fraction: 0.18
skip_unavailable: true
