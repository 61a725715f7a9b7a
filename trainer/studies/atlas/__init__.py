"""The atlas: a model's pull towards English word order, in every language that has a treebank."""
