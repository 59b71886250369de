"""One ONNX file that does all of `upsample`, for programs without Python."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, inliner

from depthsr._support.atomic import replacing
from depthsr.learned.weights_file import DOMAIN, STEPS, read_current


def export(weights: Path, output: Path) -> None:
    """Write a graph from `depth`, (h, w) float32, and `guide`, (H, W, 3) uint8, to `upsampled`, (H, W) float32."""
    model, _ = read_current(weights, "frame")
    before, after = (helper.make_node(name, *ends, domain=DOMAIN) for name, ends in STEPS.items())
    inputs = [
        helper.make_tensor_value_info("depth", TensorProto.FLOAT, ["h", "w"]),
        helper.make_tensor_value_info("guide", TensorProto.UINT8, ["H", "W", 3]),
    ]
    outputs = [helper.make_tensor_value_info("upsampled", TensorProto.FLOAT, ["H", "W"])]
    nodes = [before, *model.graph.node, after]
    model.graph.CopyFrom(helper.make_graph(nodes, "depthsr", inputs, outputs, model.graph.initializer))
    model = inliner.inline_local_functions(model)
    standard = [opset for opset in model.opset_import if opset.domain != DOMAIN]
    del model.opset_import[:], model.metadata_props[:]
    model.opset_import.extend(standard)
    onnx.checker.check_model(model)
    with replacing(output) as partial:
        partial.write_bytes(model.SerializeToString())
