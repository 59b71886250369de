"""Turn small, noisy depth maps into sharp, large ones."""

import lazy_loader

__version__ = "0.2.0"

# Each name in __init__.pyi loads on first use, so that a program pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
