"""The learned methods as a PyTorch module, for people's own pipelines."""

import os

from depthsr._support.extras import require
from depthsr.core.color import BRIGHTEST_HDR
from depthsr.core.grid import Shape, output_shape
from depthsr.learned import Learned

require("torch", "torch", "depthsr.torch")

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from torch import Tensor, nn  # noqa: E402

from depthsr.learned.models import weights as weights_file  # noqa: E402
from depthsr.learned.models.pipeline import finish, prepare  # noqa: E402
from depthsr.learned.obstacles import DOUBT  # noqa: E402


class Upsampler(nn.Module):
    """`depthsr.upsample` on a batch, with gradients to the depth and to the network's weights.

    `weights` is "learned", "fast", or a file from `depthsr train network`. Guide and confidence get no gradient.
    All of it runs on the tensors' device, and `torch.export` can trace it.

    >>> Upsampler("fast")(torch.rand(2, 1, 12, 16) + 1, scale=4).shape
    torch.Size([2, 1, 48, 64])
    """

    def __init__(self, weights: str | os.PathLike[str] = "learned") -> None:
        super().__init__()
        self.network = weights_file.load(Learned(weights).path)

    def forward(
        self,
        depth: Tensor,
        guide: Tensor | None = None,
        *,
        scale: float | None = None,
        size: Shape | None = None,
        confidence: Tensor | None = None,
        fill_holes: bool = False,
        stretch: bool = False,
        return_confidence: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """(N, 1, h, w) float depth, with an (N, C, H, W) guide and (N, 1, h, w) confidence, to (N, 1, H, W).

        Missing is 0, NaN and ±inf. A map with no valid pixel comes back all NaN.
        """
        _check_batch(depth, guide, confidence)
        small, view = _size(depth), None if guide is None else _size(guide)
        if view and isinstance(view[0] + view[1] + small[0] + small[1], torch.SymInt):
            size = view  # `torch.export` leaves these sizes open, so nothing can be checked
        else:
            size = output_shape(small, scale, size, view, stretch)
        values = depth.float()
        weights = torch.ones_like(values) if confidence is None else confidence.detach().float()
        colors = values.new_zeros(values.shape[0], 3, 1, 1) if guide is None else _rgb(guide.detach())
        readings, weights, colors, offset = prepare(values, weights, colors, size)
        estimate, sure = self.network(readings, weights, colors)
        result, overruled = finish(estimate, readings, weights, offset, size)
        sure = F.interpolate(torch.where(overruled, sure.clamp(max=DOUBT), sure), size, mode="bilinear")
        if not fill_holes:
            holes = F.interpolate(weights, size, mode="nearest-exact") == 0
            result, sure = result.masked_fill(holes, torch.nan), sure.masked_fill(holes, 0)
        return (result.to(depth.dtype), sure) if return_confidence else result.to(depth.dtype)


def _size(batch: Tensor) -> Shape:
    return batch.shape[2], batch.shape[3]


def _rgb(guide: Tensor) -> Tensor:
    """Three float channels from 0 to 255, from a guide of 0 to 1, 0 to 255, or any wider range."""
    colors = (guide[:, :3] if guide.shape[1] >= 3 else guide[:, :1].expand(-1, 3, -1, -1)).float().nan_to_num(posinf=0)
    if guide.dtype == torch.uint8:
        return colors
    brightest = colors.amax((1, 2, 3), keepdim=True)
    return (colors * 255 / torch.where(brightest <= BRIGHTEST_HDR, 1, brightest.clamp(min=255))).clamp(0, 255)


def _check_batch(depth: Tensor, guide: Tensor | None, confidence: Tensor | None) -> None:
    if not isinstance(depth, Tensor) or not depth.is_floating_point():
        raise TypeError("depth must be a floating-point tensor; convert it with torch.as_tensor(depth).float()")
    if depth.ndim != 4 or depth.shape[1] != 1 or not depth.numel():
        raise ValueError(f"depth has shape {tuple(depth.shape)}; pass (batch, 1, height, width)")
    for name, other in ("guide", guide), ("confidence", confidence):
        if other is not None and not (
            isinstance(other, Tensor) and other.ndim == 4 and other.shape[0] == depth.shape[0]
        ):
            raise ValueError(
                f"{name} must be a tensor of shape ({len(depth)}, channels, height, width), like the depth"
            )
    if confidence is not None and confidence.shape != depth.shape:
        raise ValueError(f"confidence has shape {tuple(confidence.shape)}; pass the depth's, {tuple(depth.shape)}")
