"""The accent study: English-like forms against the others, in matched pairs and in natural sentences."""
