"""The small U-Net that every model is built on."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from depthsr.learned.models.cells import pointwise


class Residual(nn.Module):
    """A gate stands in for ReLU, since what colour says about depth is a product of the two."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(width, inner, 3, padding=1), nn.Conv2d(inner, width, 3, padding=1)
        self.gate = nn.Conv2d(width, inner, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x) * self.gate(x).tanh())


class Context(nn.Module):
    """Squeeze and excitation over a wide window. One edge says little about the sensor; many say what it is."""

    def __init__(self, width: int, window: int = 7) -> None:
        super().__init__()
        self.window, self.squeeze, self.excite = window, nn.Conv2d(width, width, 1), nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        pooled = F.avg_pool2d(self.squeeze(x).relu(), self.window, 1, self.window // 2, count_include_pad=False)
        return x + self.excite(pooled)


class UNet(nn.Module):
    """Keeps any size, and `widths[0]` channels. Each level has `blocks[level]` blocks on the way down and up.

    The finest level costs the most, so its blocks have only `inner` channels inside.
    """

    def __init__(self, widths: Sequence[int], blocks: Sequence[Sequence[int]], inner: int) -> None:
        super().__init__()
        self.before, self.after = (nn.Sequential(*(Residual(widths[0], inner) for _ in range(n))) for n in blocks[0])
        self.context = Context(widths[0]) if len(widths) == 1 else None
        if self.context is None:
            self.coarser = nn.Sequential(
                nn.Conv2d(widths[0], widths[1], 3, stride=2, padding=1),
                UNet(widths[1:], blocks[1:], widths[1]),
                nn.Conv2d(widths[1], widths[0], 1),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        return self.after(self.context(x) if self.context else x + F.interpolate(self.coarser(x), x.shape[2:]))


class Readout(nn.ModuleList):
    """1×1 convolutions that give `starts` until they are trained. Each group has its own, since a split would copy."""

    def __init__(self, width: int, starts: Sequence[Sequence[float]], gain: float = 1.0) -> None:
        super().__init__(nn.Conv2d(width, len(group), 1) for group in starts)
        self.gain = gain
        for layer, group in zip(self, starts, strict=True):
            layer.load_state_dict({"weight": torch.zeros(len(group), width, 1, 1), "bias": torch.tensor(group) / gain})

    def forward(self, hidden: Tensor) -> list[Tensor]:
        hidden = hidden.contiguous()  # what follows is elementwise, and vectorises along rows
        groups = ([parameter * self.gain for parameter in layer.parameters()] for layer in self)
        return [pointwise(hidden, weight, bias).float() for weight, bias in groups]
