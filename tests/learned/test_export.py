import numpy as np
import onnx
import onnxruntime
import pytest

from depthsr import Learned, Sensor, upsample
from depthsr.learned.export import export
from depthsr.scenes import generate_scene


@pytest.fixture(scope="module", params=["learned", "fast"])
def exported(request, tmp_path_factory):
    export(Learned(request.param).path, path := tmp_path_factory.mktemp("export") / "net.onnx")
    return request.param, onnxruntime.InferenceSession(path)


@pytest.mark.parametrize("small", [(90, 135), (60, 90), (30, 45), (12, 18), (4, 6)])
def test_the_file_gives_what_upsample_gives(exported, small):
    (method, session), rng = exported, np.random.default_rng(0)
    scene = generate_scene(rng, (90, 135))
    depth = Sensor(noise=0.01, missing=0.05).capture(scene.depth, small, rng)
    (result,) = session.run(None, {"depth": depth, "guide": scene.color})
    assert np.isclose(result, upsample(depth, guide=scene.color, method=method, fill_holes=True), 0.01).mean() > 0.98


def test_the_command_writes_one_file_of_standard_operators(run, tmp_path):
    run("export --method fast -o net.onnx")
    model = onnx.load(tmp_path / "net.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]
    assert {node.domain for node in model.graph.node} == {""} and not model.functions
    assert [given.name for given in model.graph.input] == ["depth", "guide"]
