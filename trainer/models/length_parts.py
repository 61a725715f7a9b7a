"""Cuts a padded batch into parts of like length, so that little time goes on padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# What one more forward pass costs, in tokens. A GPU is idle on small inputs, so there it seldom pays.
_PART_COST = {"cpu": 48, "gpu": 4096}


class LengthParts(NamedTuple):
    """Says which rows of a batch are in each part, shortest first, and how wide each part is."""

    rows: list[Tensor]
    widths: list[int]
    columns: Tensor  # (batch, length): for each row, its tokens' places and then its padding's

    @classmethod
    def of(cls, attention_mask: Tensor) -> "LengthParts":
        lengths, order = attention_mask.sum(1).sort(stable=True)
        ascending = lengths.tolist()
        spans = split_by_length(ascending, _PART_COST["cpu" if order.device.type == "cpu" else "gpu"])
        return cls(
            rows=[order[span.start : span.stop] for span in spans],
            widths=[ascending[span.stop - 1] for span in spans],
            columns=attention_mask.long().argsort(dim=1, descending=True, stable=True),
        )

    def cut(self, tensor: Tensor) -> list[Tensor]:
        """Returns the parts of a tensor of shape (batch, length), with any padding on the right."""
        flush_left = tensor.gather(1, self.columns)
        return [flush_left[rows, :width] for rows, width in zip(self.rows, self.widths, strict=True)]

    def in_batch_order(self, values: Tensor) -> Tensor:
        """Returns a row for each of the batch's, from rows in the order of the parts."""
        return values[torch.cat(self.rows).argsort()]


def split_by_length(lengths: Sequence[int], part_cost: int) -> list[range]:
    """Returns the cuts of ascending lengths that give the fewest padded tokens, when each part costs extra."""
    cost = np.zeros(len(lengths) + 1)
    start_of = [0] * (len(lengths) + 1)
    for end, longest in enumerate(lengths, 1):
        options = cost[:end] + (end - np.arange(end)) * longest + part_cost
        start_of[end] = int(options.argmin())
        cost[end] = options.min()
    parts = []
    end = len(lengths)
    while end:
        parts.append(range(start_of[end], end))
        end = start_of[end]
    return parts[::-1]
