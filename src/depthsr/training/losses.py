"""What a prediction of inverse depth costs. Errors are shares of the depth."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.models.cells import CELL, dilate, erode, relative
from depthsr.learned.models.picks import Prediction
from depthsr.training.crops import Targets

TOLERANCE = 0.03  # the confidence is the chance of a smaller error
FOCAL = 500.0  # pixels: turns slopes into angles


@dataclass(frozen=True)
class LossWeights:
    """Beside the absolute error, which is divided by the baseline's mean error on the crop."""

    least_error: float = 0.002  # a crop that interpolation gets nearly right must not drown the rest
    logarithm: float = 0.1  # of the error, so that small ones count too
    square: float = 0.3  # only for blurred readings; from points, it would reward mid-air
    flying: float = 3.0
    far_flying: float = 0.3  # the logarithm of the way to a true surface, which still has a slope in mid-air
    blurred_flying: float = 0.1  # multiplies those two for blurred readings
    own_side: float = 0.5  # what each layer pays for its side of a step, picked or not
    normals: float = 1.5
    calibration: float = 0.3
    ties: tuple[float, ...] = (0, 0.15, -0.15)  # each later candidate's head start. Without one, planes would crack


def prediction_loss(
    prediction: Prediction,
    baseline: Tensor,
    targets: Targets,
    weights: LossWeights = LossWeights(),  # noqa: B008
) -> Tensor:
    """Each candidate pays for its error where it is picked, and each choice for what the worse candidate would cost.

    The choices are logistic regressions, weighted by that regret. Unlike an expected cost, they never saturate.
    """
    truth, weight, blurred = targets
    known = weight.clamp(max=1).float()
    # Data sets that are blurred hold disparity or grey levels, whose errors count alike at any value.
    stakes = torch.lerp(torch.ones_like(truth), (truth.mean((1, 2, 3), keepdim=True) / truth).clamp(max=4), blurred)
    plain = relative(baseline, truth).abs() * known * stakes
    usual = plain.mean((1, 2, 3), keepdim=True) + weights.least_error
    square_gain = (
        weights.square * blurred / (plain.square().mean((1, 2, 3), keepdim=True) + 10 * weights.least_error**2)
    )
    lowest, highest = truth.amin(1, keepdim=True), truth.amax(1, keepdim=True)
    farthest, nearest = erode(lowest, 3), dilate(highest, 3)

    def cost(candidate: Tensor) -> Tensor:
        error = relative(candidate, truth).abs()
        aloft = torch.minimum(error, torch.minimum(*((candidate / each - 1).abs() for each in (farthest, nearest))))
        spread, staked = 1 + (aloft / TOLERANCE).square(), error * stakes
        flying = (weights.flying * (1 - 1 / spread) + weights.far_flying * spread.log()) * (
            1 - (1 - weights.blurred_flying) * blurred
        )
        small = weights.logarithm * torch.log(1 + error / weights.least_error)
        return staked * (1 / usual + square_gain * staked) + small + flying

    costs = list(map(cost, prediction.candidates))
    step, own_step = relative(nearest, farthest), relative(highest, lowest)
    near = (truth > torch.where(own_step > 0.3 * step, lowest * highest, farthest * nearest).sqrt()).float()
    at_step = 0.05 + _saturating(own_step / TOLERANCE) + 0.3 * _saturating(step / 0.1)
    total = weights.own_side * at_step * torch.lerp(costs[0], costs[1], near)

    best, paid, expected = prediction.candidates[0], costs[0], costs[0]
    for index, logit in enumerate(prediction.logits, 1):
        gain = (paid - costs[index]).detach() + weights.ties[index - 1]
        total = total + gain.abs() * F.softplus(-gain.sign() * logit)
        taken = (logit > 0).float()
        best = best * (1 - taken) + prediction.candidates[index] * taken
        paid = torch.lerp(paid.detach(), costs[index].detach(), taken)
        expected = torch.lerp(expected, costs[index], (2 * logit.detach()).sigmoid())

    loss = ((total + expected) * weight).mean() + weights.normals * _normal_loss(best, truth, known)
    if prediction.confidence is None:
        return loss
    good = (relative(best.detach(), truth).abs() < TOLERANCE).float()
    return loss + weights.calibration * F.binary_cross_entropy_with_logits(prediction.confidence, good, known)


def _saturating(values: Tensor) -> Tensor:
    return values.square() / (1 + values.square())


def _normal_loss(result: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """The error of the surface's slant in radians, along rows and along columns, away from steps."""
    result, truth, known = (F.pixel_shuffle(cells, CELL) for cells in (result, truth, known))
    total = result.new_zeros(())
    for axis in 2, 3:
        length = truth.shape[axis] - 1
        ours, true = (relative(x.narrow(axis, 1, length), x.narrow(axis, 0, length)) * FOCAL for x in (result, truth))
        counted = known.narrow(axis, 0, length) * (true.abs() < 0.02 * FOCAL)
        total = total + ((ours.atan() - true.atan()).abs() * counted).mean()
    return total
