"""Kim, Lee and Lee: VDSR (2016). Its weights are shipped, since training it needs PyTorch."""

import numpy as np

from depthsr.core.grid import resize_bicubic
from depthsr.learned.runtime import load_graph
from depthsr.learned.settings import SHIPPED
from depthsr.sensors.generic import Kernel

NAME = "VDSR (16 channels, not 64)"


def enlarge(samples: np.ndarray, scale: int, guide: np.ndarray | None, kernel: Kernel) -> np.ndarray:
    """Float32 depth from 0 to 255, without holes, by the network that was trained for this `kernel`."""
    graph = load_graph(SHIPPED / ("vdsr-point.onnx" if kernel == "point" else "vdsr.onnx"), kind="baseline")
    bicubic = resize_bicubic(samples, (len(samples) * scale, samples.shape[1] * scale))
    return graph.run({"bicubic": bicubic[None, None]})[0][0, 0]
