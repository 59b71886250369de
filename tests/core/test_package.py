import os
import subprocess
import sys

import pytest

import depthsr
from depthsr._support.atomic import replacing
from depthsr._support.extras import require


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, capture_output=True, text=True, env=os.environ | environment).stdout


def test_importing_loads_nothing_and_every_name_is_there():
    assert "numpy" not in python("import sys, depthsr; print(*sys.modules)").split()
    assert all(callable(getattr(depthsr, name)) for name in depthsr.__all__)


def test_opencv_follows_omp_num_threads():
    code = "import cv2, depthsr; depthsr.upsample([[1.0]], 2, method='bicubic'); print(cv2.getNumThreads())"
    assert python(code, OMP_NUM_THREADS="1").strip() == "1"


def test_onnx_runtime_keeps_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    python("import depthsr; depthsr.upsample([[1.0]], 2)", HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(ImportError, match=r"pip install '\.\[video\]'"):
        require("no_such_library", "video", "Reading video")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (target := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"
