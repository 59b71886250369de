"""The learned methods as a PyTorch module, for people's own pipelines."""

import os

import numpy as np

from depthsr._support.extras import require
from depthsr.core.grid import Shape, nearest_indices
from depthsr.core.inputs import Inputs, check_inputs
from depthsr.learned import Learned
from depthsr.learned.holes import bridge_wide_holes
from depthsr.learned.inputs import Prepared, nearest_reading, prepare, stages

require("torch", "torch", "depthsr.torch")

import torch  # noqa: E402
from torch import Tensor, nn  # noqa: E402

from depthsr.learned.models import weights as weights_file  # noqa: E402


class Upsampler(nn.Module):
    """`depthsr.upsample` on a batch, with gradients to the depth and to the network's weights.

    `weights` is "learned", "fast", or a file from `depthsr train network`. Guide and confidence get no gradient.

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
    ) -> Tensor:
        """(N, 1, h, w) float depth, with an (N, C, H, W) guide and (N, 1, h, w) confidence, to (N, 1, H, W)."""
        _check_batch(depth, guide, confidence)
        checked: list[Inputs] = []
        for n in range(len(depth)):
            photo = None if guide is None else _array(guide[n].permute(1, 2, 0))
            sure = None if confidence is None else _array(confidence[n, 0])
            unpadded = checked[0].unpadded if checked else None
            checked.append(check_inputs(_array(depth[n, 0]), photo, sure, scale, size, stretch, unpadded))
        colors, shape = [each.guide for each in checked], checked[0].shape
        missing = np.stack([np.isnan(each.values) for each in checked])
        rows, columns = map(nearest_indices, checked[0].unpadded, missing.shape[1:])
        values = depth.float()[:, :, rows][..., columns]
        if missing.all((1, 2)).any():
            raise ValueError(f"depth map {missing.all((1, 2)).argmax()} of the batch has no valid pixel; leave it out")

        first, *later = stages(values.shape[2:], shape)
        graph, frames, known = weights_file.as_graph(self.network), [], []
        for each in checked:
            growth = shape[1] / values.shape[3]
            known.append(bridge_wide_holes(graph, each.values, growth, each.guide) if fill_holes else each.values)
            frames.append(prepare(known[-1], first, each.guide, each.confidence, last=not later))
        holes, bridged, sources = (
            torch.from_numpy(np.stack(arrays)).to(depth.device)
            for arrays in (list(missing), known, [nearest_reading(~np.isnan(each)) for each in known])
        )
        values = torch.where(holes, bridged, values[:, 0]).flatten(1).gather(1, sources.flatten(1)).view_as(values)
        result = self._run(values, frames)
        for stage in later:
            frames = [
                prepare(_array(result[n, 0]), stage, colors[n], earlier=frame, last=stage == shape)
                for n, frame in enumerate(frames)
            ]
            result = self._run(result, frames)

        if not fill_holes:
            rows, columns = map(nearest_indices, missing.shape[1:], shape)
            result = result.masked_fill(holes[:, None, rows][..., columns], torch.nan)
        return result.to(depth.dtype)

    def _run(self, filled: Tensor, frames: list[Prepared]) -> Tensor:
        """One pass, in which `filled` takes the place of the frames' own depth, so that gradients reach it."""
        height, width = frames[0].shape
        windows = [frame.window(slice(0, height), slice(0, width)) for frame in frames]
        inputs = {
            name: torch.from_numpy(array if array.ndim == 1 else np.concatenate([w[name] for w in windows])).to(
                filled.device
            )
            for name, array in windows[0].items()
        }
        offset, unit = filled.new_tensor([(frame.offset, frame.unit) for frame in frames]).T[..., None, None, None]
        rim = 0, inputs["depth"].shape[3] - filled.shape[3], 0, inputs["depth"].shape[2] - filled.shape[2]
        inputs["depth"] = nn.functional.pad((filled - offset) / unit, rim, "replicate")
        return self.network(**inputs)[:, None, :height, :width] * unit + offset


def _array(tensor: Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


def _check_batch(depth: Tensor, guide: Tensor | None, confidence: Tensor | None) -> None:
    if not isinstance(depth, Tensor) or not depth.is_floating_point():
        raise TypeError("depth must be a floating-point tensor; convert it with torch.as_tensor(depth).float()")
    if depth.ndim != 4 or depth.shape[1] != 1 or not depth.numel():
        raise ValueError(f"depth has shape {tuple(depth.shape)}; pass (batch, 1, height, width)")
    for name, other in ("guide", guide), ("confidence", confidence):
        if other is not None and not (isinstance(other, Tensor) and other.ndim == 4 and len(other) == len(depth)):
            raise ValueError(
                f"{name} must be a tensor of shape ({len(depth)}, channels, height, width), like the depth"
            )
