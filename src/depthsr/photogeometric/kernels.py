"""The solver's inner loops.

A *link* joins a pixel to its neighbour to the east, south, south-east or south-west. Both the data term and the prior
reduce to stencil weights: an array (4, height, width), zero where the neighbour would be outside the image.
"""

import numpy as np

from depthsr._support.compiled import kernel

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (down, right) for each kind of link
CHUNK = 1024  # pixels that stay in the first-level cache through all of a stencil's passes


@kernel
def _cell(position: np.float32, size: int) -> tuple[np.uint32, np.uint32, np.float32]:
    """The pixels on either side of a position along one axis, and the share of the second.

    They are unsigned, or Numba would test every index for being negative.
    """
    clamped = min(max(np.float32(0), position), np.float32(size - 1))
    first = np.int32(clamped)
    return np.uint32(first), np.uint32(np.minimum(first + 1, size - 1)), clamped - np.float32(first)


@kernel
def gather(image: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Bilinear samples of an image."""
    values = np.empty(xs.size, np.float32)
    for i in range(xs.size):
        left, right, u = _cell(xs[i], image.shape[1])
        top, bottom, v = _cell(ys[i], image.shape[0])
        upper = image[top, left] + u * (image[top, right] - image[top, left])
        lower = image[bottom, left] + u * (image[bottom, right] - image[bottom, left])
        values[i] = upper + v * (lower - upper)
    return values


@kernel
def scatter(values: np.ndarray, xs: np.ndarray, ys: np.ndarray, height: int, width: int) -> np.ndarray:
    """The adjoint of `gather`."""
    image = np.zeros((height, width), np.float32)
    for i in range(xs.size):
        left, right, u = _cell(xs[i], width)
        top, bottom, v = _cell(ys[i], height)
        lower = values[i] * v
        upper = values[i] - lower
        image[top, left] += upper - upper * u
        image[top, right] += upper * u
        image[bottom, left] += lower - lower * u
        image[bottom, right] += lower * u
    return image


@kernel
def sample_stencil_weights(weights: np.ndarray, xs: np.ndarray, ys: np.ndarray, height: int, width: int) -> np.ndarray:
    """The off-diagonal part of x -> scatter(weights * gather(x)), as stencil weights."""
    stencil_weights = np.zeros((4, height, width), np.float32)
    for i in range(xs.size):
        left, right, u = _cell(xs[i], width)
        top, bottom, v = _cell(ys[i], height)
        s, t = np.float32(1) - u, np.float32(1) - v
        across, down = weights[i] * u * s, weights[i] * v * t
        stencil_weights[0, top, left] += across * t * t
        stencil_weights[0, bottom, left] += across * v * v
        stencil_weights[1, top, left] += down * s * s
        stencil_weights[1, top, right] += down * u * u
        stencil_weights[2, top, left] += across * v * t
        stencil_weights[3, top, right] += across * v * t
    return stencil_weights


@kernel
def _pull(out: np.ndarray, link: np.ndarray, other: np.ndarray, own: np.ndarray) -> None:
    for i in range(out.size):
        out[i] += link[i] * (other[i] - own[i])


@kernel
def add_stencil(out: np.ndarray, image: np.ndarray, mass: np.ndarray, stencil_weights: np.ndarray) -> None:
    """Add to `out` each pixel's mass times its value, and each of its stencil weights times (neighbour - pixel)."""
    result, x, masses, weights = out.reshape(-1), image.reshape(-1), mass.reshape(-1), stencil_weights.reshape(4, -1)
    for start in range(0, x.size, CHUNK):
        stop = min(start + CHUNK, x.size)
        part, own, own_mass = result[start:stop], x[start:stop], masses[start:stop]
        for i in range(part.size):
            part[i] += own_mass[i] * own[i]
        for kind in range(4):
            step = NEIGHBOURS[kind][0] * image.shape[1] + NEIGHBOURS[kind][1]
            end, first = max(min(stop, x.size - step), start), min(max(start, step), stop)
            _pull(result[start:end], weights[kind, start:end], x[start + step :], own)
            if first < stop:
                _pull(result[first:stop], weights[kind, first - step :], x[first - step :], x[first:stop])


@kernel
def pcg_step(
    x: np.ndarray, residual: np.ndarray, direction: np.ndarray, applied: np.ndarray, scaling: np.ndarray
) -> None:
    """One step of preconditioned conjugate gradients, in place on flat arrays. `applied` is A times `direction`."""
    before = curvature = after = np.float32(0)
    for i in range(x.size):
        before += residual[i] * direction[i]
        curvature += direction[i] * applied[i]
    if before <= 1e-20 or curvature <= 1e-20:
        return
    step = before / curvature
    for i in range(x.size):
        x[i] += step * direction[i]
        residual[i] -= step * applied[i]
        after += residual[i] * residual[i] * scaling[i]
    keep = after / before
    for i in range(x.size):
        direction[i] = residual[i] * scaling[i] + keep * direction[i]


@kernel
def footprints(xs: np.ndarray, ys: np.ndarray, reach_x: float, reach_y: float, height: int, width: int) -> np.ndarray:
    """True for each pixel whose centre lies in the cell of some sample."""
    covered = np.zeros((height, width), np.bool_)
    for i in range(xs.size):
        top, left = max(int(np.ceil(ys[i] - reach_y)), 0), max(int(np.ceil(xs[i] - reach_x)), 0)
        for y in range(top, min(int(np.floor(ys[i] + reach_y)) + 1, height)):
            for x in range(left, min(int(np.floor(xs[i] + reach_x)) + 1, width)):
                covered[y, x] = True
    return covered
