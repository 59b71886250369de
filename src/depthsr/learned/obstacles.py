"""A guarantee around the network: connected readings that stand before their surroundings stay, however thin.

A wire can look just like a matcher's false streak, but to keep a streak costs far less than to lose a wire. This serves
NumPy and PyTorch alike, and so the exported graph.
"""

from collections.abc import Callable

from depthsr.learned.resampling import EXTREME, Array

Filter = Callable[[Array], Array]

THIN = 5  # readings: the network keeps anything this wide by itself
APART = 1.1  # the ratio of depths past which two surfaces are apart
STANDING_OUT = 2.5  # times the deepest dent nearby, since noise and ringing go both ways
CONNECTED = 2.5 / 9  # of a 3×3 window: a reading and two neighbours
DOUBT = 0.5  # the most confidence in a pixel on which the network and the sensor disagree


def lost_obstacles(
    readings: Array, weights: Array, nearest: Array, erode: Filter, dilate: Filter, mean: Filter
) -> Array:
    """Which of the `readings`, where 0 is missing, are obstacles that the `nearest` result in their footprint lacks.

    `erode` and `dilate` work on a square of side `THIN`, and `mean` gives a boolean map's over 3×3.
    """
    depth = readings + (weights < DOUBT) * (readings + EXTREME)
    limit, behind, before = depth * APART, erode(dilate(depth)), dilate(erode(depth))
    height = behind - depth
    thin = (behind > limit) & (height + height > dilate(height))  # noise beside a wild reading is no part of it
    return thin & (mean(thin) > CONNECTED) & (nearest > limit) & (height > STANDING_OUT * dilate(readings - before))
