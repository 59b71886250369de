"""Triangle meshes of simple shapes. Faces that share a vertex are shaded as one smooth surface."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # (count, 3)
    faces: np.ndarray  # (count, 3) indices

    def placed(self, scale: ArrayLike = 1.0, rotation: ArrayLike | None = None, at: ArrayLike = 0.0) -> "Mesh":
        """Scaled, then rotated, then moved. Stacks of rotations (n, 3, 3) and places (n, 3) give n copies."""
        rotations = np.reshape(np.eye(3) if rotation is None else rotation, (-1, 3, 3))
        copies = (self.vertices * scale) @ rotations.swapaxes(1, 2) + np.atleast_2d(at)[:, None]
        starts = np.arange(len(copies))[:, None, None] * len(self.vertices)
        return Mesh(copies.reshape(-1, 3), (self.faces + starts).reshape(-1, 3))


def join(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces))


def surface(points: np.ndarray) -> Mesh:
    """The surface through a grid of points (rows, columns, 3)."""
    rows, columns = points.shape[:2]
    corners = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1, 1)
    return Mesh(points.reshape(-1, 3), (corners + [[0, 1, columns], [1, columns + 1, columns]]).reshape(-1, 3))


def sheet(heights: np.ndarray) -> Mesh:
    """A square from -1 to 1 in x and y, whose z is `heights`."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, count) for count in heights.shape), indexing="ij")
    return surface(np.dstack([x, y, heights]))


def lathe(radii: ArrayLike, heights: ArrayLike, sides: int = 24) -> Mesh:
    """A profile turned about the y axis."""
    angles, radius = np.linspace(0, 2 * np.pi, sides + 1), np.reshape(radii, (-1, 1))
    x, y, z = np.broadcast_arrays(radius * np.cos(angles), np.reshape(heights, (-1, 1)), radius * np.sin(angles))
    return surface(np.dstack([x, y, z]))


def tube(path: np.ndarray, radius: ArrayLike, sides: int = 8) -> Mesh:
    """A pipe along a path (count, 3), with one radius or one for each point."""
    along = np.gradient(path, axis=0)
    flattest = np.eye(3)[np.abs(along).sum(0).argmin()]
    first = np.cross(along, flattest)
    frame = np.stack([first, np.cross(along, first)], 1)
    frame /= np.linalg.norm(frame, axis=2, keepdims=True) + 1e-12
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return surface(path[:, None] + np.c_[np.cos(angles), np.sin(angles)] @ frame * np.reshape(radius, (-1, 1, 1)))


def prism(radii: np.ndarray) -> Mesh:
    """A star-shaped outline about the y axis, given at even angles, extruded from -1 to 1."""
    angles = np.linspace(0, 2 * np.pi, len(radii) + 1)
    rim = np.c_[np.cos(angles), np.zeros_like(angles), np.sin(angles)] * np.append(radii, radii[0])[:, None]
    up = np.array([0.0, 1, 0])
    strips = (up + 0 * rim, up + rim), (up + rim, rim - up), (rim - up, 0 * rim - up)
    return join([surface(np.stack(strip)) for strip in strips])


def superellipsoid(squareness: float, rings: int = 20) -> Mesh:
    """A unit ball at 2, which tends to a cube with round edges as `squareness` grows."""
    angles = np.linspace(0, np.pi, rings)
    ball = lathe(np.sin(angles), np.cos(angles), 2 * rings)
    return Mesh(ball.vertices / np.linalg.norm(ball.vertices, squareness, axis=1, keepdims=True), ball.faces)


SQUARE = sheet(np.zeros((2, 2)))
BOX = join(
    [
        SQUARE.placed(1, turn, side * turn[:, 2])
        for turn in np.eye(3)[[[0, 1, 2], [1, 2, 0], [2, 0, 1]]]
        for side in (-1, 1)
    ]
)
CYLINDER, ROD = prism(np.ones(40)), prism(np.ones(10))
