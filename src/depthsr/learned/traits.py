"""What kind of sensor and guide a frame comes from, read off the profiles of its strongest edges.

A crop cannot tell ringing, blur and point sampling apart, nor a shifted guide from a true one. A whole frame can.
"""

import numpy as np

TRAIT_COUNT = 10
CLEAN_STEPS, RINGING, BLUR, SPIKES, GUIDED, GUIDE_MATCH, GUIDE_SHIFT, GUIDE_SCATTER, HOLES, QUANTISATION = range(10)
MOST_LINES = 128  # of each direction: enough edges, at a cost that hardly grows with the frame
REACH = np.arange(-2, 3)


def frame_traits(values: np.ndarray, color: np.ndarray | None) -> np.ndarray:
    """`TRAIT_COUNT` numbers of about unit size, from depth with NaN holes and a guide of the same size.

    They are rounded, so that a few wild readings almost never change them.
    """
    across = _edges(values, color)
    down = _edges(values.T, None if color is None else color.swapaxes(0, 1))
    steps, contrasts = np.vstack([across[0], down[0]]), np.vstack([across[1], down[1]])
    traits = np.zeros(TRAIT_COUNT, np.float32)
    lines = values[:: len(values) // MOST_LINES + 1]
    missing = np.isnan(lines)
    traits[HOLES] = 2 * np.sqrt(max(missing.sum() - 8, 0) / missing.size)
    traits[QUANTISATION] = np.round(4 * np.sum(lines[:, 1:] == lines[:, :-1]) / max(np.sum(~missing), 1)) / 2
    if not len(steps):
        return _rounded(traits)
    profiles, height = steps / steps[:, 2:3], np.abs(steps[:, 2])
    lesser, greater = np.minimum(profiles[:, 1], profiles[:, 3]), np.maximum(profiles[:, 1], profiles[:, 3])
    spike = lesser < -0.6
    if spike.all():
        return _rounded(traits)
    strong = np.quantile(height[~spike], 0.94, method="higher")
    strength = np.minimum(height / strong, 1) ** 2
    weights = strength * ~spike
    weights /= weights.sum() + 1  # a frame with few edges says little
    traits[CLEAN_STEPS] = 2 * weights @ (greater < 0.06)  # steps with no pixel part-way
    traits[RINGING] = 12 * weights @ lesser.clip(-0.1, 0.1)
    traits[BLUR] = 2 * weights @ (lesser + greater).clip(0, 2)
    traits[SPIKES] = 3 * max(strength @ spike - 8, 0) / strength.sum()  # wild readings and thin things
    if color is not None:
        shares = contrasts / (contrasts.sum(1, keepdims=True) + 0.01)
        offsets = _centroid(shares) - _centroid(profiles.clip(0))
        sideways = np.arange(len(steps)) < len(across[0])
        shift = np.hypot(weights @ (offsets * sideways), weights @ (offsets * ~sideways))
        traits[GUIDED], traits[GUIDE_MATCH] = 1, 5 * weights @ (shares[:, 2] - 0.2)
        traits[GUIDE_SHIFT], traits[GUIDE_SCATTER] = 10 * shift, 5 * weights @ np.abs(offsets)
    return _rounded(traits)


def _rounded(traits: np.ndarray) -> np.ndarray:
    return np.round(traits * 8) / 8


def _centroid(profiles: np.ndarray) -> np.ndarray:
    return (profiles[:, 3] - profiles[:, 1]) / (profiles[:, 1:4].sum(1) + 1e-6)


def _edges(values: np.ndarray, color: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The five differences around each peak of the slope along rows: of depth, and of colour (as sizes)."""
    stride = -(-len(values) // MOST_LINES)
    slope = np.diff(np.pad(values[::stride], ((0, 0), (2, 2)), "edge"), axis=1)
    size = np.abs(slope)
    # Peaks must stand clear of both neighbours' mean, or rounding would make them all over a plane.
    peak, before, after = size[:, 2:-2], size[:, 1:-3], size[:, 3:-1]
    rows, columns = np.nonzero((peak >= before) & (peak > after) & (2 * peak > 1.1 * (before + after)))
    most = max(slope.size // 12, 16)
    if len(rows) > most:
        largest = np.argpartition(peak[rows, columns], -most)[-most:]
        rows, columns = rows[largest], columns[largest]
    steps = np.nan_to_num(slope[rows[:, None], columns[:, None] + 2 + REACH])
    if color is None:
        return steps, steps
    along = (columns[:, None] + np.arange(-2, 4)).clip(0, color.shape[1] - 1)
    return steps, np.abs(np.diff(color[rows[:, None] * stride, along], axis=1)) @ np.ones(3, np.float32)
