"""First guesses for the cells that have no reading. The network chooses between them."""

from typing import NamedTuple

import torch
from torch import Tensor

from depthsr.learned.models.cells import box

TINY = 1e-12
AGREEING, WIDEST_GAP = 0.015, 0.15  # differences of two depths, over their sum


class Guesses(NamedTuple):
    filled: Tensor  # a cell's own value, else a blend of the guesses
    candidates: Tensor  # the nearest value to the left, right, top and bottom, then both lines between them
    distances: Tensor  # in cells, to those four; huge where there is none
    brightness: Tensor  # the guide's, at those four


def guess(values: Tensor, valid: Tensor, brightness: Tensor) -> Guesses:
    """All are (N, 1, h, w). `values` is inverse depth, in which a plane is linear, and 0 where `valid` is."""
    ends = [*_nearest_along(3, values, valid, brightness), *_nearest_along(2, values, valid, brightness)]
    found, distances, shades = (torch.cat(parts, 1) for parts in zip(*ends, strict=True))
    weights = (found > 0) / (distances + 1e-6)
    sums, masses = (part[:, ::2] + part[:, 1::2] for part in (found * weights, weights))
    # A line between two surfaces runs through mid-air, so one whose ends agree counts for more.
    first, second = found[:, ::2], found[:, 1::2]
    gap = ((first - second) / (first + second + TINY)).abs().clamp(max=WIDEST_GAP)
    trust = masses / (1 + (gap / AGREEING).square())
    # Sparse points share no row or column with most cells, so windows come first.
    spread, mass = values, valid
    for share, parts in (
        (1e-3, (box(values), box(valid))),
        (1e-5, (box(values, 7), box(valid, 7))),
        (1e-7, ((sums * trust).sum(1, keepdim=True), (masses * trust).sum(1, keepdim=True))),
        (1e-14, (values.mean((2, 3), keepdim=True), valid.mean((2, 3), keepdim=True))),
    ):
        spread, mass = spread + share * (1 - valid) * parts[0], mass + share * (1 - valid) * parts[1]
    filled = spread / mass
    lines = (sums + TINY * filled) / (masses + TINY)
    candidates = torch.cat([found + (found == 0) * filled, lines], 1)
    return Guesses(filled, candidates, distances + (found == 0) * 1e4, shades)


def _nearest_along(axis: int, values: Tensor, valid: Tensor, brightness: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
    """The value, distance and brightness of the last valid cell along `axis`, and of the next."""
    rank, position = valid.cumsum(axis), torch.ones_like(valid).cumsum(axis)
    # The valid cells of each line, packed from index 1 on.
    room = torch.zeros_like(valid.narrow(axis, 0, 1))
    empty, slots = torch.cat([torch.zeros_like(valid), room, room], axis), (rank * valid).long()
    table = empty.scatter(axis, slots, position * valid)
    ends = []
    for index in rank, rank + 1 - valid:
        at = table.gather(axis, index.long())
        found, source = at.clamp(max=1), (at - 1).clamp(min=0).long()
        value, shade = (part.gather(axis, source) * found for part in (values, brightness))
        ends.append((value, (at - position).abs(), shade))
    return ends
