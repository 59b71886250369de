"""Weights files: one ONNX graph with fp16 weights, which serves ONNX Runtime and PyTorch alike."""

import io
import json
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from depthsr._support.atomic import replacing
from depthsr._support.extras import require
from depthsr.learned.models.network import Design, Network
from depthsr.learned.weights_file import (
    FORMAT_KEY,
    FORMAT_VERSION,
    KIND_KEY,
    Graph,
    check_format,
    gpu_number,
    not_weights,
)

onnx = require("onnx", "torch", "Reading and writing weights in PyTorch")
DESIGN_KEY = "depthsr_design"


def save(network: Network, path: Path) -> None:
    """Export `network`, which gives its `kind`, its `design`, and `graph_inputs()` to trace it with."""
    inputs, free_axes = network.graph_inputs()
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but makes the faster graph
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            exported := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=free_axes,
            opset_version=18,
            do_constant_folding=False,  # it would rename the weights
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    _halve(model.graph, network.state_dict())
    metadata = {FORMAT_KEY: FORMAT_VERSION, KIND_KEY: network.kind, DESIGN_KEY: json.dumps(asdict(network.design))}
    onnx.helper.set_model_props(model, metadata)
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _halve(graph: "onnx.GraphProto", state: dict[str, Tensor]) -> None:  # type: ignore[name-defined]
    """Store each weight as fp16, behind a cast that ONNX Runtime folds away as it loads."""
    # The exporter shares equal weights through Identity nodes, which the casts replace.
    nodes = [node for node in graph.node if node.output[0] not in state]
    del graph.initializer[:], graph.node[:]
    for name, weight in state.items():
        graph.initializer.append(onnx.numpy_helper.from_array(weight.half().numpy(), f"{name}.half"))
        graph.node.append(onnx.helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
    graph.node.extend(nodes)


def read(path: Path, kind: str) -> tuple[dict, dict[str, Tensor]]:
    """A weights file's design and its state dictionary."""
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError as error:
        raise not_weights(path) from error
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    check_format(path, metadata, kind)
    state = {
        weight.name.removesuffix(".half"): torch.tensor(np.frombuffer(weight.raw_data, "<f2")).reshape(*weight.dims)
        for weight in model.graph.initializer
    }
    return json.loads(metadata[DESIGN_KEY]), state


def load(path: Path) -> Network:
    design, state = read(path, Network.kind)
    network = Network(Design(**design))
    network.load_state_dict(state)
    return network


def as_graph(network: nn.Module) -> Graph:
    """Stand in for the ONNX graph of `network`, on the device that holds it."""
    device = next(network.parameters()).device

    def run(inputs: dict[str, np.ndarray]) -> np.ndarray:
        with torch.inference_mode():
            return network(*(torch.from_numpy(array).to(device) for array in inputs.values())).cpu().numpy()

    return run


def check_device(device: str) -> None:
    if device != "cpu" and torch.cuda.device_count() <= gpu_number(device):
        raise ValueError(
            f"device is {device!r}, but PyTorch {torch.__version__} finds no such GPU; install a CUDA build of PyTorch "
            '(see pytorch.org/get-started) and an NVIDIA driver, or use device "cpu"'
        )
