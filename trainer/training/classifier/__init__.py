"""The classifier job: it fine-tunes a model to tell acceptable sentences from the others."""
