"""Generated RGB-D scenes, which everything that we ship is trained on: rooms in metres, and flat layers."""

import lazy_loader

# Rooms bring Numba, which is slow to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
