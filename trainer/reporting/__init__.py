"""The run folder, and its views: terminal, HTML, LaTeX, Markdown, plots and wandb."""
