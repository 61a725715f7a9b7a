# A demonstration: the sample's dropped-subject sentences under BETO, mBERT and XLM-R.
data: [sample]
rule: strict
models:
  - dccuchile/bert-base-spanish-wwm-cased
  - google-bert/bert-base-multilingual-cased
  - FacebookAI/xlm-roberta-base
skip_unavailable: true
