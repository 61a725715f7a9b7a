# The recursion paper's Table 3: adjacent repeats against chance. Each entry of data is one text.
study: repetition
data: [UD_English-PUD, UD_Chinese-PUD, UD_Finnish-PUD]
models:
  - google-bert/bert-base-multilingual-cased
skip_unavailable: true
