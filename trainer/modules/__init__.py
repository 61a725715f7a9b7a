"""The LightningModules. `trainer` exports them, and docs/lightning.md shows them at work."""
