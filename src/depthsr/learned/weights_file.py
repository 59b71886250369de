"""What marks an ONNX file as one of our networks, and what its graph takes."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from onnx import ModelProto

FORMAT_KEY, FORMAT_VERSION = "depthsr_format", 2
KIND_KEY = "depthsr_kind"  # "frame", "burst" or "baseline": which inputs the graph takes
FRAME_INPUTS, FRAME_OUTPUTS = ("readings", "weights", "colors"), ("estimate", "confidence")

# A frame network's file also holds the steps around it, as ONNX functions: by name, their inputs and outputs.
DOMAIN = "depthsr"
STEPS = {
    "Before": (("depth", "guide"), (*FRAME_INPUTS, "offset")),
    "After": (("estimate", "readings", "weights", "offset", "guide"), ("upsampled",)),
}


class Graph(NamedTuple):
    run: Callable[[dict[str, np.ndarray]], list[np.ndarray]]
    version: int  # of its file's format


def runtime_options() -> tuple[Any, Any]:
    """The module `onnxruntime`, and the options that every session shares."""
    # Its wheels report to Microsoft unless this is set before they load, and depth cameras see private places.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors reach the caller as exceptions
    return onnxruntime, options


def gpu_number(device: str) -> int:
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", str(device))):
        raise ValueError(f'device is {device!r}; pass "cpu", "cuda" or "cuda:N"')
    return int(match[1] or 0)


def not_weights(path: Path) -> ValueError:
    return ValueError(f"{path} is not a depthsr weights file; pass an .onnx file from `depthsr train network`")


def format_version(path: Path, metadata: dict[str, str], kind: str) -> int:
    if not metadata.get(FORMAT_KEY, "").isdecimal():
        raise not_weights(path)
    if int(metadata[FORMAT_KEY]) > FORMAT_VERSION:
        raise ValueError(f"{path} has weights format {metadata[FORMAT_KEY]}, which is newer than this depthsr; upgrade")
    if metadata.get(KIND_KEY) != kind:
        raise ValueError(f"{path} holds a network for a {metadata.get(KIND_KEY)}, not for a {kind}; pass another file")
    return int(metadata[FORMAT_KEY])


def read_model(path: Path) -> "ModelProto":
    """A weights file that is whole in itself. ONNX Runtime would read any local file that one of its tensors named."""
    import onnx
    from google.protobuf.message import DecodeError

    if not path.is_file():
        raise FileNotFoundError(f"there is no weights file {path}; make one with `depthsr train network`")
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError as error:
        raise not_weights(path) from error
    if any(isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data) for part in _parts(model)):
        raise ValueError(
            f"{path} keeps tensors in external data, which would read other files; "
            "pass an .onnx file from `depthsr train network`"
        )
    return model


def read_current(path: Path, kind: str) -> tuple["ModelProto", dict[str, str]]:
    """The model and its metadata, for the uses that need today's design: PyTorch, a GPU, fine-tuning and export."""
    model = read_model(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if format_version(path, metadata, kind) < FORMAT_VERSION:
        raise ValueError(
            f"{path} was trained with depthsr 0.1, and runs only in upsample, fuse and Stream, on the CPU; "
            "train it again with `depthsr train network`"
        )
    return model, metadata


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message and all those inside it: tensors may hide in attributes, subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)
