"""What marks an ONNX file as one of our networks."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

FORMAT_KEY, FORMAT_VERSION = "depthsr_format", "1"
KIND_KEY = "depthsr_kind"  # "frame" or "burst": which inputs the graph takes
Graph = Callable[[dict[str, np.ndarray]], np.ndarray]


def gpu_number(device: str) -> int:
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", str(device))):
        raise ValueError(f'device is {device!r}; pass "cpu", "cuda" or "cuda:N"')
    return int(match[1] or 0)


def not_weights(path: Path) -> ValueError:
    return ValueError(f"{path} is not a depthsr weights file; pass an .onnx file from `depthsr train network`")


def check_format(path: Path, metadata: dict[str, str], kind: str) -> None:
    if FORMAT_KEY not in metadata:
        raise not_weights(path)
    if metadata[FORMAT_KEY] != FORMAT_VERSION:
        raise ValueError(f"{path} has weights format {metadata[FORMAT_KEY]}, which is newer than this depthsr; upgrade")
    if metadata.get(KIND_KEY) != kind:
        raise ValueError(f"{path} holds a network for a {metadata.get(KIND_KEY)}, not for a {kind}; pass another file")
