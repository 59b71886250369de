"""What holds for each output pixel, whatever the network says."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor


class Bounds(NamedTuple):
    """Each field is per cell, but for `corners`, which is per pixel."""

    floor: Tensor  # the lowest and the highest reading nearby
    ceiling: Tensor
    bend: Tensor  # the largest second difference of the readings nearby
    corners: list[Tensor]  # the four readings around the pixel
    least_step: Tensor  # a smaller difference between them may be noise or quantisation
    slack: Tensor  # how far from every reading a pixel at a step may lie, as a share of the step

    def apply(self, result: Tensor, bilinear: Tensor) -> Tensor:
        """No pixel in mid-air between pure readings, no overshoot, and no departure from a plane that they follow."""
        ways = [corner - result for corner in self.corners]
        lowest, highest = reduce(torch.minimum, ways), reduce(torch.maximum, ways)
        step, shortest = highest - lowest, reduce(_shorter, ways)
        at_step = (step > self.least_step) & (step < 2 * self.bend) & (lowest * highest < 0)
        result = result + shortest * (at_step & (shortest.abs() > self.slack * step))
        result = torch.minimum(result, torch.minimum(bilinear + 3 * self.bend, self.ceiling))
        return torch.maximum(result, torch.maximum(bilinear - 3 * self.bend, self.floor))


def _shorter(first: Tensor, second: Tensor) -> Tensor:
    """The one nearer to zero. Arithmetic, since ONNX Runtime's Where is slow."""
    change = second - first
    return first + change * (change * (first + second) < 0)
