"""The steps before and after the network, in PyTorch: for `depthsr.torch`, and for the exported graph."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from depthsr.learned.models.cells import dilate, erode
from depthsr.learned.obstacles import THIN, lost_obstacles
from depthsr.learned.resampling import EXTREME, positive_offset, resample, working_scale


def prepare(depth: Tensor, confidence: Tensor, guide: Tensor, size: tuple[int, int]) -> tuple[Tensor, ...]:
    """The network's three inputs for an output of this size, and the offset that was added to the depth.

    Depth and confidence are (N, 1, h, w). The guide is (N, 3, H, W), of any size, from 0 to 255.
    """
    valid = (depth != 0) & (depth.abs() < torch.inf) & (confidence > 0)
    depth = torch.where(valid, depth, 0).clamp(-EXTREME, EXTREME)
    least, most = (sign * torch.where(valid, sign * depth, EXTREME).amin((2, 3), keepdim=True) for sign in (1, -1))
    offset = positive_offset(least, most).detach()
    confidence = torch.where(valid, confidence, 0)
    confidence = confidence / confidence.amax((2, 3), keepdim=True).clamp(min=1 / EXTREME)

    scale = working_scale(depth.shape[3], size[1])
    height, width = depth.shape[2] * scale, depth.shape[3] * scale
    # A mean over whole blocks stands in for resizing by area, which ONNX lacks.
    block = (guide.shape[3] + width - 1) // width
    blocks = F.interpolate(guide, (height * block, width * block), mode="bilinear")
    colors = blocks.reshape(-1, 3, height, block, width, block).mean((3, 5)).permute(0, 2, 3, 1)
    return (depth + offset).clamp(min=1 / EXTREME) * valid, confidence, colors.round().byte(), offset


def finish(
    estimate: Tensor, readings: Tensor, weights: Tensor, offset: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """The network's depth at the output's size, in the caller's values; and where, in `estimate`, it was overruled."""
    height, width = readings.shape[2:]
    scale = estimate.shape[2] // height
    blocks = estimate.reshape(-1, 1, height, scale, width, scale)
    filters = partial(erode, window=THIN), partial(dilate, window=THIN), lambda x: F.avg_pool2d(x.float(), 3, 1, 1)
    lost = lost_obstacles(readings, weights, blocks.amin((3, 5)), *filters)
    lost = lost[:, :, :, None, :, None].expand_as(blocks)
    estimate = torch.where(lost, readings[:, :, :, None, :, None], blocks).reshape_as(estimate)
    resized = (size[0] != estimate.shape[2]) | (size[1] != estimate.shape[3])
    result = resample(estimate, partial(F.interpolate, size=size, mode="bilinear"), partial(dilate, window=3), resized)
    return result - offset, lost.reshape_as(estimate)


class Before(torch.nn.Module):
    """`prepare`, for the exported graph's (h, w) depth and (H, W, 3) guide."""

    def forward(self, depth: Tensor, guide: Tensor) -> tuple[Tensor, ...]:
        depth, size = depth[None, None], (guide.shape[0], guide.shape[1])
        return prepare(depth, torch.ones_like(depth), guide.permute(2, 0, 1)[None].float(), size)


class After(torch.nn.Module):
    def forward(self, estimate: Tensor, readings: Tensor, weights: Tensor, offset: Tensor, guide: Tensor) -> Tensor:
        return finish(estimate, readings, weights, offset, (guide.shape[0], guide.shape[1]))[0][0, 0]
