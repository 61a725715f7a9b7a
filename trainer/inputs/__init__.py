"""From settings to what a model is given: items, examples or pairs. The scripts and the datamodules both read so."""
