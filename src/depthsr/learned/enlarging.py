"""Enlarge one frame with a network."""

import numpy as np

from depthsr.core.grid import Shape
from depthsr.learned.inputs import Prepared, prepare, stages
from depthsr.learned.tiles import run_tiled
from depthsr.learned.weights_file import Graph


def enlarge(
    graph: Graph, values: np.ndarray, shape: Shape, color: np.ndarray | None, confidence: np.ndarray | None
) -> np.ndarray:
    """Depth with NaN holes to float32 depth of `shape`, without any."""
    return _run(graph, last_pass(graph, values, shape, color, confidence))


def last_pass(
    graph: Graph, values: np.ndarray, shape: Shape, color: np.ndarray | None, confidence: np.ndarray | None
) -> Prepared:
    """Run every pass but the last, and prepare that one."""
    first, *later = stages(values.shape, shape)
    frame = prepare(values, first, color, confidence, last=not later)
    for stage in later:
        frame = prepare(_run(graph, frame), stage, color, earlier=frame, last=stage == shape)
    return frame


def _run(graph: Graph, frame: Prepared) -> np.ndarray:
    result = run_tiled(frame.shape, lambda rows, columns: graph(frame.window(rows, columns))[0])
    result *= frame.unit
    result += frame.offset
    return result
