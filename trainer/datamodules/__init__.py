"""The LightningDataModules. `trainer` exports them, and docs/lightning.md shows them at work."""
