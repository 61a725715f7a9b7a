# Each construction's English-like share in each corpus, with no language model. Each entry of data is one corpus.
study: rates
data: [UD_Spanish-GSD, UD_Spanish-PUD]
