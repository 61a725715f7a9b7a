"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""
