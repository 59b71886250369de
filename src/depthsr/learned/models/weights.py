"""Weights files: one ONNX graph with fp16 weights, which serves ONNX Runtime and PyTorch alike."""

import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from depthsr._support.atomic import replacing
from depthsr.learned.models.network import Design, Network
from depthsr.learned.models.pipeline import After, Before
from depthsr.learned.weights_file import (
    DOMAIN,
    FORMAT_KEY,
    FORMAT_VERSION,
    KIND_KEY,
    STEPS,
    Graph,
    gpu_number,
    read_current,
    runtime_options,
)

DESIGN_KEY, TRAINING_KEY = "depthsr_design", "depthsr_training"
OPSET = 18


def save(network: Any, path: Path, training: dict[str, Any]) -> None:
    """Export a module that has a `kind`, a `design`, `outputs`, and `example_inputs()` to trace it with."""
    inputs = network.example_inputs()
    model = _folded(_trace(network, list(inputs.values()), list(inputs), network.outputs))
    _halve(model.graph, network.state_dict())
    if isinstance(network, Network):
        model.functions.extend(_steps())
        model.opset_import.append(onnx.helper.make_opsetid(DOMAIN, 1))
    described = {DESIGN_KEY: json.dumps(asdict(network.design)), TRAINING_KEY: json.dumps(training)}
    onnx.helper.set_model_props(model, {FORMAT_KEY: str(FORMAT_VERSION), KIND_KEY: network.kind, **described})
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _trace(module: nn.Module, example: Sequence[Tensor], inputs: Sequence[str], outputs: Sequence[str]) -> Any:
    """Any axis of the example that is longer than 32 may have another length when the graph runs."""
    axes = [[axis for axis, length in enumerate(tensor.shape) if length > 32] for tensor in example]
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but makes the faster graph
        torch.onnx.export(
            module,
            tuple(example),
            exported := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=dict(zip(inputs, axes, strict=True)),
            opset_version=OPSET,
            do_constant_folding=False,  # it would rename the weights
            keep_initializers_as_inputs=True,  # so that `_folded` leaves them as they are
            dynamo=False,
        )
    return onnx.load_from_string(exported.getvalue())


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Most traced nodes are constants or repeats. Folding them once, here, makes the file quicker to load."""
    onnxruntime, options = runtime_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # standard operators only
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    del folded.graph.value_info[:]
    return onnx.helper.make_model(folded.graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def _steps() -> list[onnx.FunctionProto]:
    depth, guide = torch.ones(40, 50), torch.ones(200, 250, 3, dtype=torch.uint8)
    examples = {
        Before: (depth, guide),
        After: (*[depth[None, None].clone() for _ in range(3)], torch.ones(1, 1, 1, 1), guide),
    }
    functions = []
    for step, example in examples.items():
        model = _trace(step(), example, *(names := STEPS[step.__name__]))
        functions.append(onnx.helper.make_function(DOMAIN, step.__name__, *names, model.graph.node, model.opset_import))
    return functions


def _halve(graph: onnx.GraphProto, state: dict[str, Tensor]) -> None:
    """Store each weight as fp16, behind a cast that ONNX Runtime folds away as it loads."""
    nodes = list(graph.node)
    constants, inputs = ([x for x in each if x.name not in state] for each in (graph.initializer, graph.input))
    del graph.initializer[:], graph.node[:], graph.input[:]
    for name, weight in state.items():
        graph.initializer.append(onnx.numpy_helper.from_array(weight.half().numpy(), f"{name}.half"))
        graph.node.append(onnx.helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
    graph.node.extend(nodes)
    graph.initializer.extend(constants)
    graph.input.extend(inputs)


def load(path: Path) -> Network:
    return load_as(Network, Design, path)


def load_as(module: Any, design: type, path: Path) -> Any:
    """The file's weights in the class `module`, which is built from a `design`."""
    model, metadata = read_current(path, module.kind)
    network = module(design(**json.loads(metadata[DESIGN_KEY])))
    halves = (w for w in model.graph.initializer if w.name.endswith(".half"))
    network.load_state_dict({w.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(w)) for w in halves})
    return network


def training_record(path: Path, kind: str = Network.kind) -> dict[str, Any]:
    """The settings and the commit that a network was trained with."""
    return json.loads(read_current(path, kind)[1][TRAINING_KEY])


def average(paths: Sequence[Path], output: Path) -> None:
    """Write the mean of frame networks that were trained on from one another (Wortsman et al., 2022)."""
    networks, records = list(map(load, paths)), list(map(training_record, paths))
    if len({repr(network.design) for network in networks}) > 1:
        raise ValueError("these networks have different designs; average only stages of one training")
    states = [network.state_dict() for network in networks]
    networks[0].load_state_dict({name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]})
    save(networks[0], output, {**records[-1], "mean_of": records})


def as_graph(network: Network) -> Graph:
    """Stand in for the ONNX graph of `network`, on the device that holds it."""
    device = next(network.parameters()).device

    def run(inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        with torch.inference_mode():
            outputs = network(*(torch.tensor(array, device=device) for array in inputs.values()))
        return [output.cpu().numpy() for output in outputs]

    return Graph(run, FORMAT_VERSION)


def check_device(device: str) -> None:
    if device != "cpu" and torch.cuda.device_count() <= gpu_number(device):
        raise ValueError(
            f"device is {device!r}, but PyTorch {torch.__version__} finds no such GPU; install a CUDA build of PyTorch "
            '(see pytorch.org/get-started) and an NVIDIA driver, or use device "cpu"'
        )
