"""The steps around the network that need no weights. They serve NumPy and PyTorch alike, and so the exported graph."""

from collections.abc import Callable
from typing import Any

Array = Any  # NumPy's or PyTorch's

EXTREME = 1e18  # values are held between this and its inverse, so that float32 can hold any ratio of two
LEAST_RANGE = 0.05  # of a frame's values, over the least of them; the network sees only ratios
BEND = 0.012  # a second difference over this share of the depth begins to count as a step
SHARPEST = 300.0  # how much steeper than bilinear a step becomes
TIE = 0.49  # from near to far. Some scales put pixels just half-way, and those must fall to one side


def working_scale(small: Any, large: Any) -> Any:
    """1, 2 or 4: the one nearest to `large / small`. The network enlarges by this, and `resample` does the rest."""
    return 1 + (large * large > 2 * small * small) * 1 + (large * large > 8 * small * small) * 2


def positive_offset(least: Array, most: Array) -> Array:
    """What to add to values in this range, so that their ratios mean something. It is 0 for the depth of any room."""
    return 3 * (-least).clip(min=0) - (0.999 * least - (most - least) / LEAST_RANGE).clip(min=0)


def resample(
    depth: Array, bilinear: Callable[[Array], Array], dilate: Callable[[Array], Array], resized: Any = True
) -> Array:
    """Positive depth at another size: bilinear on surfaces, and a smooth, sharp outline between them.

    `bilinear` resizes a map, and `dilate` takes its maximum over 3×3 pixels. Each side of a step is pushed far away
    from the other before resizing, and clipped back afterwards. A graph cannot skip this, so it passes `resized`.
    """
    low, high = -dilate(-depth), dilate(depth)
    above, below = depth - low, high - depth
    bend, least = (below - above) / high, BEND + 0.25 * (high - low) / high
    # A step bends one way and then the other. A crease bends only once, and a steep plane hardly at all.
    gain = (dilate(bend).clip(max=dilate(-bend)) / least - 1).clip(min=0, max=1) * (SHARPEST * resized)
    pushed = depth + gain * (above * (1 - TIE) - below * TIE)
    return bilinear(pushed).clip(min=bilinear(low), max=bilinear(high))
