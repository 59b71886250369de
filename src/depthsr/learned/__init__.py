"""Small networks of our own, run by ONNX Runtime."""

from depthsr.learned.settings import Learned

__all__ = ["Learned"]
