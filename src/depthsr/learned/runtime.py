"""Load a weights file and run its graph, on the CPU or a GPU."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from depthsr._support.threads import thread_count
from depthsr.learned.weights_file import Graph, check_format, gpu_number, not_weights


def load_graph(path: Path, device: str = "cpu", kind: str = "frame") -> Graph:
    """The network in `path`, as a function from its named inputs to its output. Threads may share it."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no weights file {path}; make one with `depthsr train network`")
    # A forked process needs a session of its own, since the parent's threads are not copied.
    return _load(path, device, kind, thread_count(), os.getpid(), path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _load(path: Path, device: str, kind: str, threads: int, *_identity: int) -> Graph:
    if device != "cpu":
        gpu_number(device)
        from depthsr.learned.models import weights

        weights.check_device(device)
        return weights.as_graph(weights.load(path).to(device))
    session = _session(path, threads)
    check_format(path, session.get_modelmeta().custom_metadata_map, kind)
    return lambda inputs: session.run(None, inputs)[0]


def _session(path: Path, threads: int) -> Any:
    # Its wheels report to Microsoft unless this is set before they load, and depth cameras see private places.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its errors reach the caller as exceptions
    options.enable_mem_pattern = False  # it would keep one more block for each size of tile
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores alone between frames
    try:
        # From bytes, so that the file cannot refer to any other.
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except OSError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise not_weights(path) from error
