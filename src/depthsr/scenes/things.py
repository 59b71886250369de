"""What stands in a room. A thing is a list of parts with one paint each, about a metre across, with its foot at 0."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from depthsr.core.randomness import log_uniform, smooth_noise
from depthsr.scenes import meshes
from depthsr.scenes.meshes import BOX, CYLINDER, ROD, Mesh, join

UP = np.array([0.0, -1, 0])
_BALL, _CUSHION, _LEAF = meshes.superellipsoid(2, 24), meshes.superellipsoid(5, 24), meshes.superellipsoid(1.7, 6)


def yaw(angle: float) -> np.ndarray:
    return Rotation.from_rotvec(angle * UP).as_matrix()


def tumble(rng: Generator, count: int | None = None) -> np.ndarray:
    return Rotation.from_quat(rng.normal(size=(count, 4) if count else 4)).as_matrix()


def relief(rng: Generator, side: int = 128) -> Mesh:
    """A square with ribs, folds, dents or tiles, whose slopes are under about one."""
    length, kind = log_uniform(rng, 7, 50), rng.random()  # in vertices
    y, x = np.indices((side, side)) * 2 * np.pi / length
    angle = rng.uniform(0, np.pi) * (rng.random() < 0.6)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    bumps = smooth_noise(rng, (side, side), length / 2)
    if kind < 0.5:
        heights = np.sin(along + smooth_noise(rng, (side, side), 50) * rng.choice([0, 0.5, 2]))
    elif kind < 0.65:
        heights = np.tanh(np.sin(along) * np.sin(across) * log_uniform(rng, 1, 4))
    else:
        heights = np.abs(bumps) if kind < 0.75 else bumps
    return meshes.sheet(heights * length / side / np.pi * log_uniform(rng, 0.08, 1.6))


def solid(rng: Generator) -> Mesh:
    """One convex or nearly convex shape that fills the cube from -1 to 1."""
    kind = rng.random()
    if kind < 0.7:
        return (BOX, BOX, BOX, CYLINDER, CYLINDER, _BALL, _CUSHION)[int(kind * 10)]
    if kind < 0.85:
        profile = 0.6 + 0.25 * smooth_noise(rng, (1, 24), rng.uniform(4, 12))[0].clip(-2, 1.6)
        return meshes.lathe([0, *profile, 0], [-1, *np.linspace(-1, 1, 24), 1])
    count = int(log_uniform(rng, 3, 60))
    return meshes.prism(0.7 + 0.2 * smooth_noise(rng, (1, count), rng.uniform(1, 6))[0].clip(-2.5, 1.5))


def _sides(rng: Generator, low: float, high: float) -> np.ndarray:
    return low * (high / low) ** rng.random(3)


def clutter(rng: Generator, count: int | np.integer, size: float, reach: np.ndarray, at: np.ndarray) -> list[Mesh]:
    """Things that stand on a level surface about `at`."""
    parts = []
    for _ in range(count):
        half = _sides(rng, 0.2, 1.3) * size
        turn = yaw(rng.uniform(0, 7) * (rng.random() < 0.6)) if rng.random() < 0.8 else tumble(rng)
        parts.append(solid(rng).placed(half, turn, at + rng.uniform(-1, 1, 3) * reach + UP * half[1]))
    return parts


def heap(rng: Generator) -> list[Mesh]:
    return clutter(rng, rng.integers(1, 12), log_uniform(rng, 0.06, 0.35), np.array([0.6, 0, 0.5]), 0 * UP)


def table(rng: Generator) -> list[Mesh]:
    """A table with things on it, or a chair."""
    width, height, depth = rng.uniform([0.2, 0.35, 0.2], [0.8, 0.9, 0.45])
    bar, leg = log_uniform(rng, 0.008, 0.035), BOX if rng.random() < 0.5 else ROD
    feet = np.array([[1, 1, 1], [1, 1, -1], [-1, 1, 1], [-1, 1, -1]]) * [width - bar, -height / 2, depth - bar]
    frame = [BOX.placed((width, bar, depth), at=UP * height), leg.placed((bar, height / 2, bar), at=feet)]
    if rng.random() < 0.4:
        back = lattice(rng)[0].placed((2 * width, 0.45, 1), at=UP * height + [0, 0, depth])
        return [join([*frame, back])]
    reach, top = np.array([width, 0, depth]), UP * (height + bar)
    return [join(frame), *clutter(rng, rng.integers(0, 12), log_uniform(rng, 0.04, 0.2), reach, top)]


def shelves(rng: Generator) -> list[Mesh]:
    width, height, bar = rng.uniform(0.3, 0.9), rng.uniform(0.8, 2.2), log_uniform(rng, 0.008, 0.03)
    posts = np.outer(np.linspace(-width, width, rng.integers(2, 5)), [1, 0, 0]) + UP * height / 2
    boards = np.outer(np.linspace(0, height, rng.integers(3, 7)), UP)
    frame = [BOX.placed((bar, height / 2, 0.16), at=posts), BOX.placed((width, bar, 0.16), at=boards)]
    if rng.random() < 0.5:
        frame.append(BOX.placed((width, height / 2, 0.005), at=(0, -height / 2, 0.16)))
    reach = np.array([width, 0, 0.05])
    return [join(frame), *(part for at in boards for part in clutter(rng, rng.integers(0, 7), 0.11, reach, at))]


def cabinet(rng: Generator) -> list[Mesh]:
    """A large solid with panels and pictures, some of which are only paint."""
    half = rng.uniform([0.15, 0.15, 0.1], [0.8, 1.0, 0.4])
    parts = [(BOX if rng.random() < 0.7 else solid(rng)).placed(half, at=UP * half[1])]
    for _ in range(rng.integers(0, 5)):
        size = half * [*rng.uniform(0.05, 0.5, 2), 1] + [0, 0, log_uniform(rng, 0.0001, 0.04)]
        parts.append(BOX.placed(size, at=half * [*rng.uniform(-0.5, 0.5, 2), 0] + UP * half[1]))
    return parts


def machine(rng: Generator) -> list[Mesh]:
    """A body, a toy or an engine: many parts at similar depths."""
    size, middle, soft = log_uniform(rng, 0.08, 0.3), UP * rng.uniform(0.2, 1), rng.random() < 0.4
    parts = [
        (_BALL if soft else solid(rng)).placed(
            _sides(rng, 0.1 + 0.2 * soft, 1.4) * size * log_uniform(rng, 0.3, 1),
            tumble(rng),
            middle + rng.normal(0, size * 0.9, 3),
        )
        for _ in range(rng.integers(3, 28))
    ]
    return [join(parts)] if rng.random() < 0.4 else parts


def _curve(rng: Generator, start: np.ndarray, way: np.ndarray, bend: float, count: int = 12) -> np.ndarray:
    t = np.linspace(0, 1, count)[:, None]
    return start + t * way + np.hstack([t**2, t**3 - t]) @ rng.normal(0, bend * np.linalg.norm(way), (2, 3))


def plant(rng: Generator) -> list[Mesh]:
    """Branches that fork, with leaves at their ends."""
    branches, tips = [], [(0 * UP, UP * rng.uniform(0.3, 0.6), log_uniform(rng, 0.008, 0.035))]
    for _ in range(rng.integers(2, 5)):
        grown, tips = tips, []
        for start, way, radius in grown:
            path = _curve(rng, start, way, 0.2, 6)
            branches.append(meshes.tube(path, np.linspace(radius, 0.7 * radius, 6), 6))
            tips += [(path[-1], 0.7 * way + rng.normal(0, 0.17, 3), 0.7 * radius) for _ in range(rng.integers(2, 4))]
    size, count = log_uniform(rng, 0.025, 0.14), round(log_uniform(rng, 8, 160))
    places = np.array([tip[0] for tip in tips])[rng.integers(len(tips), size=count)] + rng.normal(0, size, (count, 3))
    return [join(branches), _LEAF.placed((size, size * rng.uniform(0.1, 0.7), size * 0.06), tumble(rng, count), places)]


def lattice(rng: Generator) -> list[Mesh]:
    """A fence, a rack or a grille."""
    bar, parts = log_uniform(rng, 0.005, 0.03), []
    for axis, count in enumerate(rng.integers(2, 10, 2)):
        half = np.where(np.arange(3) == 1 - axis, 0.5, bar)
        parts.append(BOX.placed(half, at=np.outer(np.linspace(-0.5, 0.5, count), np.eye(3)[axis]) + UP / 2))
    return [join(parts)]


def wheel(rng: Generator) -> list[Mesh]:
    radius, angles = rng.uniform(0.15, 0.5), np.linspace(0, 2 * np.pi, 41)
    rim = radius * (np.c_[np.cos(angles), np.sin(angles), 0 * angles] + UP)
    ends, spoke = rim[: -1 : rng.choice([2, 4, 5, 8, 40])], log_uniform(rng, 0.002, 0.015)
    spokes = [meshes.tube(np.array([radius * UP, end]), spoke, 5) for end in ends]
    return [meshes.tube(rim, log_uniform(rng, 0.01, 0.08), 12), join(spokes)]


def wires(rng: Generator) -> list[Mesh]:
    """Poles and cables."""
    parts = []
    for _ in range(rng.integers(1, 4)):
        way = (UP if rng.random() < 0.4 else tumble(rng)[0]) * rng.uniform(1, 3)
        path = _curve(rng, UP + rng.normal(0, 0.3, 3) - way / 2, way, rng.choice([0, 0.05, 0.3]), 24)
        parts.append(meshes.tube(path, log_uniform(rng, 0.003, 0.025)))
    return parts


def drape(rng: Generator) -> list[Mesh]:
    """A curtain, a cloth or a ribbed panel."""
    half, tilt = rng.uniform(0.3, 1.1), Rotation.from_rotvec([rng.uniform(-1.2, 0.2), 0, 0]).as_matrix()
    return [relief(rng, 64).placed(half, tilt, UP * half * tilt[1, 1])]


THINGS = {
    table: 0.17,
    shelves: 0.1,
    cabinet: 0.13,
    machine: 0.17,
    plant: 0.1,
    lattice: 0.05,
    wheel: 0.04,
    wires: 0.08,
    drape: 0.05,
    heap: 0.11,
}


def random_thing(rng: Generator) -> list[Mesh]:
    return list(THINGS)[rng.choice(len(THINGS), p=list(THINGS.values()))](rng)
