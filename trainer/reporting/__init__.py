"""The run folder, and the views of it: terminal, HTML, LaTeX, plots and wandb."""
