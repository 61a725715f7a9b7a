"""The classifier's metrics. They are torchmetrics' own, but where a measure is not defined they say so, with NaN."""

import math

import torch
from torch import Tensor
from torchmetrics import MetricCollection
from torchmetrics.classification import BinaryAccuracy, BinaryAUROC, BinaryF1Score, BinaryMatthewsCorrCoef
from torchmetrics.utilities import dim_zero_cat

from trainer.datamodules.sentences import IGNORED


class MCC(BinaryMatthewsCorrCoef):
    """Matthews' correlation. torchmetrics gives 1 for right answers on one class, and near 0 for a constant answer."""

    def compute(self) -> Tensor:
        if not self.confmat.sum(1).all():
            return torch.tensor(math.nan, device=self.device)
        if not self.confmat.sum(0).all():
            return torch.tensor(0.0, device=self.device)
        return super().compute()


class AUROC(BinaryAUROC):
    """The area under the ROC curve. torchmetrics gives 0 where the labels have one class."""

    def compute(self) -> Tensor:
        if len(dim_zero_cat(self.target).unique()) < 2:
            return torch.tensor(math.nan, device=self.device)
        return super().compute()


def classifier_metrics(split: str) -> MetricCollection:
    """Returns accuracy, MCC, F1 and AUROC under keys such as `val/mcc`. They accept a probability above 0.5."""
    options = {"ignore_index": IGNORED, "validate_args": False}
    metrics = {
        "accuracy": BinaryAccuracy(**options),
        "mcc": MCC(**options),
        "f1": BinaryF1Score(**options),
        "auroc": AUROC(**options),
    }
    return MetricCollection(metrics, prefix=f"{split}/", compute_groups=False)
