"""Images as cells: each 4×4 block of pixels is 16 channels of an image a quarter as wide.

The networks work on this layout throughout, since it makes one value per cell cheap to spread over its pixels. These
helpers keep to what ONNX Runtime does quickly; its Where, Softmax, Log and SpaceToDepth are ten times slower, and
its ReduceSum and DepthToSpace three times.
"""

from collections.abc import Sequence
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

CELL = 4
PIXELS = CELL * CELL


def pixel_unshuffle(images: Tensor) -> Tensor:
    """(N, H, W, C) to (N, C * 16, H/4, W/4), as two transposes that each move one axis or keep the last."""
    count, height, width, channels = images.shape
    lines = images.reshape(count * height, width // CELL, CELL * channels).transpose(1, 2)
    blocks = lines.reshape(count, height // CELL, CELL, CELL, channels, width // CELL).permute(0, 4, 2, 3, 1, 5)
    return blocks.reshape(count, channels * PIXELS, height // CELL, width // CELL)


def pixel_shuffle(cells: Tensor) -> Tensor:
    """(N, 16, h, w) to (N, 1, 4h, 4w), by the reverse of those transposes."""
    count, _, height, width = cells.shape
    lines = cells.transpose(1, 2).reshape(-1, CELL, width).transpose(1, 2)
    return lines.reshape(count, 1, height * CELL, width * CELL)


def mix(weights: Tensor, cells: Tensor) -> Tensor:
    """A matrix times each cell's channels. Depth passes through it, so it is never done in half precision."""
    with torch.autocast(cells.device.type, enabled=False):
        return (weights @ cells.reshape(*cells.shape[:2], -1)).reshape(cells.shape[0], -1, *cells.shape[2:])


def pointwise(cells: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A 1×1 convolution. Done in two dimensions, ONNX Runtime would copy it into a layout of its own and back."""
    flat = F.conv1d(cells.reshape(*cells.shape[:2], -1), weight[..., 0], bias)
    return flat.reshape(cells.shape[0], -1, *cells.shape[2:])


def dot(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    return reduce(torch.add, map(torch.mul, first, second))


def total(cells: Tensor) -> Tensor:
    return mix(torch.ones(1, int(cells.shape[1]), device=cells.device), cells)


def dilate(cells: Tensor, window: int) -> Tensor:
    return F.max_pool2d(F.max_pool2d(cells, (1, window), 1, (0, window // 2)), (window, 1), 1, (window // 2, 0))


def erode(cells: Tensor, window: int) -> Tensor:
    return -dilate(-cells, window)


def box(cells: Tensor, window: int = 3) -> Tensor:
    for shape in [(window, window)] if window <= 5 else [(1, window), (window, 1)]:
        cells = F.avg_pool2d(cells, shape, 1, (shape[0] // 2, shape[1] // 2), count_include_pad=False)
    return cells


def neighbours(cells: Tensor, dilation: int = 1) -> Tensor:
    """One channel to nine: each cell's 3×3 neighbourhood, by rows."""
    padded, reach = F.pad(cells, [dilation] * 4, "replicate"), 2 * dilation
    spans = [slice(start, start - reach or None) for start in (0, dilation, reach)]
    across = torch.cat([padded[..., columns] for columns in spans], 1)
    return torch.cat([across[:, :, rows] for rows in spans], 1)


def bilinear(around: Tensor) -> Tensor:
    """From `neighbours` to the 16 pixels of each cell."""
    offsets = (torch.arange(CELL, device=around.device)[:, None] + 0.5) / CELL - 0.5
    weights = (1 - (offsets - torch.arange(-1, 2, device=around.device)).abs()).clamp(min=0)
    return mix((weights[:, None, :, None] * weights[:, None]).reshape(PIXELS, 9), around)


def relative(values: Tensor, reference: Tensor) -> Tensor:
    """Close to the logarithm of a ratio of positive values, but within ±2."""
    return (values - reference) * 2 / (values + reference)


def squash(values: Tensor, scale: Tensor | float) -> Tensor:
    """Within ±1, and a half at `scale`."""
    return values / (values.abs() + scale)
