"""Load a weights file and run its graph, on the CPU or a GPU."""

import os
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from depthsr._support.threads import thread_count
from depthsr.learned.settings import SHIPPED
from depthsr.learned.weights_file import Graph, format_version, gpu_number, not_weights, read_model, runtime_options


def load_graph(path: Path, device: str = "cpu", kind: str = "frame") -> Graph:
    """The network in `path`, as a function from its named inputs to its outputs. Threads may share it."""
    # A forked process needs a session of its own, since the parent's threads are not copied.
    return _load(path, device, kind, thread_count(), os.getpid(), path.is_file() and path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _load(path: Path, device: str, kind: str, threads: int, *_identity: int) -> Graph:
    if device != "cpu":
        gpu_number(device)
        from depthsr.learned.models import weights

        weights.check_device(device)
        return weights.as_graph(weights.load(path).to(device))
    session = _session(path, threads)
    return Graph(partial(session.run, None), format_version(path, session.get_modelmeta().custom_metadata_map, kind))


def _session(path: Path, threads: int) -> Any:
    onnxruntime, options = runtime_options()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep one more block for each size of tile
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores alone between frames
    # The check of a stranger's file loads ONNX, which would slow every start.
    model = path.read_bytes() if path.parent == SHIPPED else read_model(path).SerializeToString()
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise not_weights(path) from error
