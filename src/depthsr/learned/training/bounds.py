"""What holds for each output pixel, whatever the network says."""

from functools import reduce
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.training.cells import CELL, to_cells

_INNER, _BEFORE, _AFTER = slice(1, -1), slice(None, -2), slice(2, None)
_SIDES = (_INNER, _BEFORE), (_INNER, _AFTER), (_BEFORE, _INNER), (_AFTER, _INNER)


class Bounds(NamedTuple):
    """Each field is per cell, but for `corners`, which is per pixel."""

    floor: Tensor  # the lowest and the highest reading nearby
    ceiling: Tensor
    narrow: Tensor  # the range of the readings in 3×3 cells
    bend: Tensor  # the largest second difference of the readings nearby
    corners: list[Tensor]  # the four readings around the pixel
    least_step: Tensor  # a smaller difference between them may be noise or quantisation
    slack: Tensor  # how far from every reading a pixel at a step may lie, as a share of the step
    reach: Tensor | None  # how far a pixel part-way up a step may move to join a side

    def apply(self, result: Tensor, bilinear: Tensor) -> Tensor:
        """No pixel in mid-air between pure readings, no overshoot, and no departure from a plane that they follow."""
        result = result if self.reach is None else self._harden(result, self.reach)
        ways = [corner - result for corner in self.corners]
        lowest, highest = reduce(torch.minimum, ways), reduce(torch.maximum, ways)
        step, shortest = highest - lowest, reduce(_shorter, ways)
        at_step = (step > self.least_step) & (step < 2 * self.bend) & (lowest * highest < 0)
        result = result + shortest * (at_step & (shortest.abs() > self.slack * step))
        result = torch.minimum(result, torch.minimum(bilinear + 3 * self.bend, self.ceiling))
        return torch.maximum(result, torch.maximum(bilinear - 3 * self.bend, self.floor))

    def _harden(self, cells: Tensor, reach: Tensor) -> Tensor:
        """A pixel that lies between its two neighbours across a step joins the closer one."""
        image = F.pixel_shuffle(cells, CELL)
        padded = F.pad(image, (1, 1, 1, 1), "replicate")
        left, right, above, below = (padded[..., rows, columns] - image for rows, columns in _SIDES)
        sideways = ((left - right).abs() > (above - below).abs()).to(image.dtype)
        before, after = above + (left - above) * sideways, below + (right - below) * sideways
        way, step = (
            to_cells(plane[:, 0, :, :, None])[:, 0]
            for plane in (_shorter(before, after) * (before * after < 0), (before - after).abs())
        )
        return cells + way * ((step > 0.3 * self.narrow + 0.03) & (way.abs() < reach))


def _shorter(first: Tensor, second: Tensor) -> Tensor:
    """The one nearer to zero. Arithmetic, since ONNX Runtime's Where is slow."""
    change = second - first
    return first + change * (change * (first + second) < 0)
