"""From a model's name to a checked network and tokenizer, and from a text to that model's tokens."""
