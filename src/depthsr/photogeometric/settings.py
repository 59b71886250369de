"""Photogeometric super-resolution (Ghesu, Köhler, Haase and Hornegger, GCPR 2014)."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal


@dataclass(frozen=True)
class Photogeometric:
    """Settings of the multi-frame solver. Weights are relative to the measured noise, so they hold in any unit.

    >>> Photogeometric(coupling=0).rounds
    4
    """

    rounds: int = 4  # of reweighting, after the MAP-L2 start
    iterations: int = 4  # of conjugate gradients, in each of a round's three passes
    smoothness: float = 0.065  # the weight of bilateral total variation on depth
    color_smoothness: float = 0.03  # and on colour
    edge: float = 60.0  # steps taller than this many noise levels are spared by the prior; inf is plain BTV
    threshold: float = 2.0  # confidence falls past this many robust deviations; inf is least squares, near 0 is L1
    coupling: float = 0.01  # the weight of the guided-filter term, which ties depth to colour
    blur: float | None = None  # the sensor's Gaussian point spread, in its own pixels; None measures it
    motion: Literal["camera", "flow"] = "camera"  # a fitted camera, with flow for what is left; or flow alone
    occlusion: bool = True  # drop the samples that show something else than the reference frame does

    def __post_init__(self) -> None:
        for name, least in ("rounds", 0), ("iterations", 1):
            if not isinstance(value := getattr(self, name), Integral) or value < least:
                raise ValueError(f"{name} is {value!r}; pass a whole number of {least} or more")
        for name in "smoothness", "color_smoothness", "edge", "threshold":
            if not (value := getattr(self, name)) > 0 or (value == math.inf and "smoothness" in name):
                raise ValueError(f"{name} is {value}; pass a number above 0")
        if not 0 <= self.coupling < math.inf:
            raise ValueError(f"coupling is {self.coupling}; pass a finite number of 0 or more")
        if self.blur is not None and not 0 <= self.blur <= 4:
            raise ValueError(f"blur is {self.blur}; pass 0 to 4 pixels, or None to measure it")
        if self.motion not in ("camera", "flow"):
            raise ValueError(f"motion is {self.motion!r}; choose 'camera' or 'flow'")

    @classmethod
    def published(cls) -> "Photogeometric":
        """The slides' method, with nothing added: optical flow, convex BTV, and confidence from one deviation on."""
        return cls(
            rounds=10,
            smoothness=0.06,
            edge=math.inf,
            threshold=1.0,
            coupling=0.002,
            blur=0.4,
            motion="flow",
            occlusion=False,
        )

    @classmethod
    def for_network(cls) -> "Photogeometric":
        """What the learned method starts from: no coupling, since the network sees the colour."""
        return cls(coupling=0)

    @classmethod
    def map_l2(cls) -> "Photogeometric":
        """Least squares with a BTV prior, on depth and colour apart."""
        return cls(smoothness=0.07, edge=math.inf, threshold=math.inf, coupling=0, occlusion=False)

    @classmethod
    def map_l1(cls) -> "Photogeometric":
        """Least absolute deviations with a BTV prior, on depth and colour apart."""
        return cls(smoothness=0.015, color_smoothness=0.02, edge=math.inf, threshold=0.2, coupling=0, occlusion=False)
