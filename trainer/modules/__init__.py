"""The LightningModules: the frozen scorer, the classifier and the masked LM."""
