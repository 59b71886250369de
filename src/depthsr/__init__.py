"""Turn small, noisy depth maps into sharp, large ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from depthsr.camera import Camera as Camera
    from depthsr.edge_guided import EdgeGuided as EdgeGuided
    from depthsr.fusion import Fusion as Fusion
    from depthsr.fusion import fuse as fuse
    from depthsr.io.cameras import read_camera as read_camera
    from depthsr.io.images import read_color as read_color
    from depthsr.io.images import read_depth as read_depth
    from depthsr.io.images import write_color as write_color
    from depthsr.io.images import write_depth as write_depth
    from depthsr.io.ply import write_ply as write_ply
    from depthsr.io.recordings import open_recording as open_recording
    from depthsr.learned import Learned as Learned
    from depthsr.metrics import evaluate as evaluate
    from depthsr.photogeometric import Photogeometric as Photogeometric
    from depthsr.registration import register as register
    from depthsr.sensor import Sensor as Sensor
    from depthsr.streaming import Stream as Stream
    from depthsr.upsampling import upsample as upsample

# Each name loads on first use, so that a program pays only for the libraries that it needs.
_HOMES = {
    "Camera": "camera",
    "EdgeGuided": "edge_guided",
    "Fusion": "fusion",
    "Learned": "learned",
    "Photogeometric": "photogeometric",
    "Sensor": "sensor",
    "Stream": "streaming",
    "evaluate": "metrics",
    "fuse": "fusion",
    "open_recording": "io.recordings",
    "read_color": "io.images",
    "read_depth": "io.images",
    "read_camera": "io.cameras",
    "write_ply": "io.ply",
    "register": "registration",
    "upsample": "upsampling",
    "write_color": "io.images",
    "write_depth": "io.images",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depthsr' has no attribute {name!r}")
    return getattr(import_module(f"depthsr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
