"""The networks in PyTorch, and how they are trained. Everything here needs the `torch` extra."""

from depthsr.extras import require

require("torch", "torch", "Training or running on a GPU")
