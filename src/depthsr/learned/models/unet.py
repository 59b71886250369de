"""The small U-Net that every model is built on. It uses only what ONNX Runtime has fast kernels for."""

from collections.abc import Sequence

from torch import Tensor, nn


class Residual(nn.Module):
    """A gate stands in for ReLU, since what colour says about depth is a product of the two."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(width, width, 3, padding=1), nn.Conv2d(width, width, 3, padding=1)
        self.gate = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x) * self.gate(x).tanh())


class UNet(nn.Module):
    """Keeps the size and `widths[0]` channels. Each level has `blocks[level]` blocks on the way down and up."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.before, self.after = (nn.Sequential(*(Residual(widths[0]) for _ in range(count))) for count in blocks[0])
        self.coarser = None
        if len(widths) > 1:
            self.coarser = nn.Sequential(
                nn.Conv2d(widths[0], widths[1], 2, stride=2),
                UNet(widths[1:], blocks[1:]),
                nn.Conv2d(widths[1], widths[0], 1),
                nn.Upsample(scale_factor=2),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        return self.after(x if self.coarser is None else x + self.coarser(x))
