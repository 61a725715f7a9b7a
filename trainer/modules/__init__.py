"""The LightningModules: the frozen language model, the classifier and the masked LM."""
