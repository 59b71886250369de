"""A network's answer is a few candidates for each pixel, and a chain of choices between them. Nothing is blended."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

HARDNESS = 30.0  # a choice is complete once its logit is 0.5 / HARDNESS from zero


class Prediction(NamedTuple):
    """Per pixel, as cells. The first two candidates are the far and near layers, and the third is a smooth surface."""

    candidates: list[Tensor]
    logits: list[Tensor]  # for each candidate after the first: positive if it is better than the best before it
    confidence: Tensor | None  # a logit


def pick(prediction: Prediction) -> Tensor:
    """The best candidate. A narrow ramp, in place of a threshold, keeps the output continuous."""
    best, *others = prediction.candidates
    for candidate, logit in zip(others, prediction.logits, strict=True):
        share = F.hardsigmoid(logit * (6 * HARDNESS))
        best = best * (1 - share) + candidate * share
    return best
