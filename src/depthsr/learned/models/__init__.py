"""The networks, in PyTorch. Everything here needs the `torch` extra."""

from depthsr._support.extras import require

require("torch", "torch", "Training or running on a GPU")
