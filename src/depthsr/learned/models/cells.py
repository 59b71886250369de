"""Full-size images as cells: each 4×4 block of pixels is 16 channels of an image a quarter as wide.

The networks work on this layout throughout, since it makes one value per cell cheap to spread over its pixels.
"""

from collections.abc import Sequence
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

CELL = 4
PIXELS = CELL * CELL


def to_cells(images: Tensor) -> Tensor:
    """(N, H, W, C) to (N, C, 16, H/4, W/4)."""
    count, height, width, channels = images.shape
    # In two steps, since ONNX Runtime is several times faster on transposes that move one axis or keep the last.
    lines = images.reshape(count * height, width // CELL, CELL * channels).transpose(1, 2)
    blocks = lines.reshape(count, height // CELL, CELL, CELL, channels, width // CELL).permute(0, 4, 2, 3, 1, 5)
    return blocks.reshape(count, channels, PIXELS, height // CELL, width // CELL)


def from_cells(cells: Tensor) -> Tensor:
    """(N, 16, h, w) to (N, 4h, 4w)."""
    return F.pixel_shuffle(cells, CELL)[:, 0]


def dot(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    return reduce(torch.add, map(torch.mul, first, second))


def channel_mean(cells: Tensor) -> Tensor:
    """As a sum, which ONNX Runtime does in about half the time."""
    return cells.sum(1, keepdim=True) * (1 / int(cells.shape[1]))


def highest(cells: Tensor, window: int) -> Tensor:
    return F.max_pool2d(F.max_pool2d(cells, (1, window), 1, (0, window // 2)), (window, 1), 1, (window // 2, 0))


def lowest(cells: Tensor, window: int) -> Tensor:
    return -highest(-cells, window)


def local_mean(cells: Tensor, window: int = 3) -> Tensor:
    return F.avg_pool2d(cells, window, 1, window // 2, count_include_pad=False)


def neighbours(cells: Tensor, window: int) -> Tensor:
    """One channel to window² channels: each cell's neighbours."""
    picks = torch.eye(window**2, device=cells.device).reshape(-1, 1, window, window)
    return F.conv2d(F.pad(cells, [window // 2] * 4, "replicate"), picks)


class _Axis:
    """Where the output's pixels lie between the small pixels, along one axis. Each field is (4, cells)."""

    def __init__(self, at: Tensor, count: int) -> None:
        at = at.reshape(-1, CELL).t()
        last = torch.ones_like(at) * (count - 1)
        inside = torch.minimum(at.clamp(min=0), last)
        before, nearest = inside.floor(), (inside + 0.5).floor()
        self.pair = before.long(), torch.minimum(before + 1, last).long()
        self.fraction = inside - before
        self.nearest = nearest.long()
        self.closeness = 1 - (at - nearest).abs()


class Resampler:
    """Reads small (N, C, h, w) images at the output's pixels, straight into cells: (N, C, 16, H/4, W/4)."""

    def __init__(self, rows: Tensor, columns: Tensor, small: torch.Size) -> None:
        self.rows, self.columns = _Axis(rows, small[2]), _Axis(columns, small[3])
        self.row_fraction = self.rows.fraction.repeat_interleave(CELL, 0)[:, :, None]
        self.column_fraction = self.columns.fraction.repeat(CELL, 1)[:, None]

    def nearest(self, small: Tensor) -> Tensor:
        return self._down(self._across(small, self.columns.nearest), self.rows.nearest)

    def bilinear(self, small: Tensor) -> Tensor:
        left, right = (self._across(small, index) for index in self.columns.pair)
        wide = left + (right - left) * self.columns.fraction
        # The last row's rise is never used, since nothing lies below it.
        above, rise = (self._down(part, self.rows.pair[0]) for part in (wide, wide.roll(-1, 2) - wide))
        return above + rise * self.row_fraction

    def corners(self, small: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The four small pixels around each output pixel, each with its bilinear weight."""
        wides = [self._across(small, index) for index in self.columns.pair]
        return [
            (self._down(wide, index), row_weight * column_weight)
            for wide, column_weight in zip(wides, (1 - self.column_fraction, self.column_fraction), strict=True)
            for index, row_weight in zip(self.rows.pair, (1 - self.row_fraction, self.row_fraction), strict=True)
        ]

    def closeness(self) -> Tensor:
        """1 at the centre of a small pixel, falling to 1/4 at its corners."""
        return (
            self.rows.closeness.repeat_interleave(CELL, 0)[:, :, None] * self.columns.closeness.repeat(CELL, 1)[:, None]
        )

    @staticmethod
    def _across(small: Tensor, index: Tensor) -> Tensor:
        # Gathering whole lines between two transposes is faster than gathering single values.
        wide = small.transpose(2, 3)[:, :, index.flatten()].transpose(2, 3)
        return wide.reshape(*small.shape[:3], CELL, -1)

    @staticmethod
    def _down(wide: Tensor, index: Tensor) -> Tensor:
        lines = index[:, None] * CELL + torch.arange(CELL, device=index.device)[:, None]
        return wide.flatten(2, 3)[:, :, lines.flatten(0, 1)]
