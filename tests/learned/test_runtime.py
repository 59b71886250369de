import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from depthsr import Learned, upsample
from depthsr.learned.settings import SHIPPED

FLAT = np.ones((4, 4))


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_the_default_path_loads_no_heavy_library():
    code = "import sys, depthsr; depthsr.upsample([[1.0, 2], [3, 4]], 4); print(*sys.modules)"
    assert not {"numba", "scipy", "skimage", "torch"} & set(python(code).split())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_4k_takes_under_a_gigabyte():
    code = """
import numpy as np, depthsr
depth = np.random.default_rng(0).integers(1000, 3000, (144, 256), np.uint16)
assert depthsr.upsample(depth, guide=np.zeros((2160, 3840, 3), np.uint8)).shape == (2160, 3840)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(python(code)) < 1_000_000


def test_the_weights_fit_in_eight_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 8e6


def test_a_weights_file_can_be_named(tmp_path):
    (tmp_path / "mine.onnx").write_bytes(Learned("fast").path.read_bytes())
    depth = np.random.default_rng(0).random((8, 8)) + 1
    assert np.array_equal(upsample(depth, 2, method=Learned(tmp_path / "mine.onnx")), upsample(depth, 2, method="fast"))


def test_bad_weights_are_named(tmp_path):
    with pytest.raises(OSError, match="no weights file"):
        upsample(FLAT, 2, method=Learned(tmp_path / "absent.onnx"))
    (tmp_path / "cut.onnx").write_bytes(Learned().path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="not a depthsr weights file"):
        upsample(FLAT, 2, method=Learned(tmp_path / "cut.onnx"))
    with pytest.raises(ValueError, match="for a burst, not for a frame"):
        upsample(FLAT, 2, method=Learned(SHIPPED / "fusion.onnx"))


def test_a_device_that_is_not_there_says_what_to_install():
    with pytest.raises((ImportError, ValueError), match="install"):
        upsample(FLAT, 2, device="cuda:63")
    with pytest.raises(ValueError, match='pass "cpu", "cuda"'):
        upsample(FLAT, 2, device="gpu")


def test_weights_that_name_external_data_are_refused(tmp_path):
    model = onnx.load(Learned("fast").path)
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True, location="secret.bin")
    with pytest.raises(ValueError, match="external data"):
        upsample(FLAT, 2, method=Learned(tmp_path / "split.onnx"))


@pytest.mark.parametrize("name", ["learned", "fast", "fusion", "vdsr", "vdsr-point"])
def test_shipped_weights_record_how_they_were_trained(name):
    metadata = {entry.key: entry.value for entry in onnx.load(SHIPPED / f"{name}.onnx").metadata_props}
    record = json.loads(metadata["depthsr_training"])
    assert isinstance(record["seed"], int) and record["steps"] > 1000 and re.fullmatch("[0-9a-f]{12}", record["commit"])
