"""How the networks are trained. Everything here needs the `torch` extra."""

from depthsr._support.extras import require

require("torch", "torch", "Training")
