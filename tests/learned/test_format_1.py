"""Weights from depthsr 0.1 still run. A graph with their inputs stands in for a trained one."""

import numpy as np
import onnx
import pytest

from depthsr import Learned, fuse, upsample

FRAME = """
frame (float[1,1,h,w] depth, float[1,7,h,w] samples, float[1,H,W,3] guide, float[H] rows, float[W] columns,
       float[1,14] traits) => (float[1,H,W] out) {
    down = Round(rows)
    across = Round(columns)
    y = Cast<to=7>(down)
    x = Cast<to=7>(across)
    lines = Gather<axis=2>(depth, y)
    nearest = Gather<axis=3>(lines, x)
    axis = Constant<value=int64[1] {1}>()
    out = Squeeze(nearest, axis)
}"""
BURST = """
burst (float[1,18,H,W] planes, float[1,5] traits) => (float[1,H,W] out) {
    solved = Constant<value=int64 {0}>()
    out = Gather<axis=1>(planes, solved)
}"""


def saved(path, text, kind):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> {text}')
    onnx.helper.set_model_props(model, {"depthsr_format": "1", "depthsr_kind": kind})
    onnx.save(model, path)
    return Learned(path)


@pytest.mark.parametrize("scale", [3, 12])
def test_a_frame_network_runs(tmp_path, scale):
    depth, method = np.random.default_rng(0).random((9, 11)) + 1, saved(tmp_path / "old.onnx", FRAME, "frame")
    np.testing.assert_allclose(upsample(depth, scale, method=method), np.kron(depth, np.ones((scale, scale))), 1e-5)


def test_a_burst_network_runs(tmp_path):
    frames = 2 + np.random.default_rng(0).normal(0, 0.01, (4, 12, 16))
    assert np.abs(fuse(frames, None, 3, method=saved(tmp_path / "old.onnx", BURST, "burst")).depth - 2).max() < 0.04


def test_what_needs_the_new_design_says_how_to_get_it(run, tmp_path):
    method = saved(tmp_path / "old.onnx", FRAME, "frame")
    with pytest.raises(ValueError, match="depthsr train network"):
        upsample(np.ones((4, 4)), 2, method=method, return_confidence=True)
    assert "train it again" in run("export --model old.onnx -o net.onnx", 1).err
