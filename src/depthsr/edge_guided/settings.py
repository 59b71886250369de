"""What a user can set. This module loads nothing heavy, since `upsample` imports it for every method."""

import os
from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(frozen=True)
class Training:
    """How a pair of edge dictionaries is learned."""

    patch: int = 9  # the side of a patch, in output pixels
    atoms: int = 512
    sparsity: int = 3  # atoms per patch
    patches: int = 100_000
    rounds: int = 20  # of K-SVD
    fast: bool = False  # each round sees only a random tenth of the patches
    seed: int = 0

    def __post_init__(self) -> None:
        _check(self, Integral, patch=(3, 21), atoms=(1, 4096), sparsity=(1, 16), patches=(1, 2_000_000))
        _check(self, Integral, rounds=(1, 1000), seed=(0, 2**63))


@dataclass(frozen=True)
class EdgeGuided:
    """Settings of edge-guided upsampling, to pass as `method`. docs/edge-guided.md has what each is worth.

    >>> import depthsr
    >>> depthsr.upsample(np.ones((6, 8)), 2.5, method=EdgeGuided(recover=False)).shape
    (15, 20)
    """

    recover: bool = True  # False skips the dictionaries, and filters along Canny's own edges
    # A file from `depthsr train dictionary`, a Training to learn from the input's own pyramid, or None for ours.
    dictionary: str | os.PathLike[str] | Training | None = None
    stride: int = 2  # output pixels from one patch to the next
    shock_time: float = 0.05  # how long the shock filter runs, in squared input pixels; 0 skips it
    sharpening: float = 0.5  # the shock filter's lambda; at 0 it only smooths along edges
    regions: bool = True  # False leaves out the test for connected regions, and keeps that for segments
    blend: float = 3.5  # how much a pixel on an uncertain edge keeps of the other side; 0 puts each on one surface

    def __post_init__(self) -> None:
        _check(self, Integral, stride=(1, 21))
        _check(self, Real, shock_time=(0, 2), sharpening=(0, 1), blend=(0, 4))
        if not isinstance(self.dictionary, str | os.PathLike | Training | None):
            raise TypeError(f"dictionary is {self.dictionary!r}; pass a file's path, a Training, or None")


def _check(settings: object, kind: type, **ranges: tuple[float, float]) -> None:
    for name, (lowest, highest) in ranges.items():
        value = getattr(settings, name)
        if not (isinstance(value, kind) and lowest <= value <= highest):  # type: ignore[operator]
            number = "whole number" if kind is Integral else "number"
            raise ValueError(f"{name} is {value!r}; pass a {number} from {lowest} to {highest}")
