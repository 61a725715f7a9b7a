"""A run's life: its folder, its lock, its typed record, resuming, and wandb."""
