"""From a model and texts to token log-probabilities, and from those to scores."""
