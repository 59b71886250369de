"""The settings of the learned single-frame methods."""

import os
from dataclasses import dataclass
from pathlib import Path

SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Learned:
    """A network to pass as `method`: "learned", "fast", or the path of a file from `depthsr train network`."""

    weights: str | os.PathLike[str] = "learned"

    @property
    def path(self) -> Path:
        return SHIPPED / f"{self.weights}.onnx" if self.weights in ("learned", "fast") else Path(self.weights)
