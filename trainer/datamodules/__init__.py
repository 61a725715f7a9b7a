"""The LightningDataModules, one for each LightningModule, and the batches that they serve."""
