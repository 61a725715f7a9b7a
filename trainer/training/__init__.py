"""The jobs that `train` runs. Each has a folder, and the files beside them serve any fit."""
