"""The LightningModules: the frozen scorer and the classifier."""
