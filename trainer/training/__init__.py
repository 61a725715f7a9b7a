"""The jobs that `train` runs. Each has a folder, and the files beside them serve any fit."""

# By the name in a run's record. Each is imported only when it is run.
JOBS = {
    "classification": "trainer.training.classifier.job:ClassifierJob",
    "adapt": "trainer.training.adapt.job:AdaptJob",
}
