# The recursion study on generated corpora. --data DIR reads four existing ones instead.
study: recursion
models:
  - google-bert/bert-base-cased
  - google-bert/bert-base-multilingual-cased
corpus:
  size: 1000
  vocabulary: 50000
  rule_probability: 0.4
  zipf_exponent: 1.0
skip_unavailable: true
