"""Generated rooms, yards and still lifes in metres, each with a camera that looks into it."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from depthsr.core.camera import Camera
from depthsr.core.grid import Shape
from depthsr.core.randomness import log_uniform
from depthsr.scenes import meshes, things
from depthsr.scenes.materials import random_color, random_material
from depthsr.scenes.meshes import BOX, SQUARE, Mesh
from depthsr.scenes.things import UP, yaw
from depthsr.scenes.viewpoints import Room, Viewpoint

CLOSEST = 0.3  # metres: a view with more than a little that is nearer is drawn again
_LEVEL = Rotation.from_rotvec([np.pi / 2, 0, 0]).as_matrix()  # lays a sheet flat


def generate_room(rng: Generator, shape: Shape = (384, 384)) -> Viewpoint:
    """Draw one random room, and a view of it of this (height, width).

    >>> view = generate_room(np.random.default_rng(0), (48, 64))
    >>> view.depth.shape, view.moved((0.1, 0, 0)).color.shape
    ((48, 64), (48, 64, 3))
    """
    while True:
        builder = _Builder(rng, shape)
        (builder.indoors, builder.outdoors, builder.still_life)[rng.choice(3, p=[0.62, 0.13, 0.25])]()
        view = Viewpoint(builder.room(), builder.camera, builder.pose)
        nearest, middle = np.percentile(view.depth[::2, ::2], [0.2, 40])
        if nearest > CLOSEST and middle < 100:
            return view.exposed(log_uniform(rng, 0.07, 0.4))


def hand_held(view: Viewpoint, rng: Generator, frames: int, turning: float, stepping: float) -> list[Viewpoint]:
    """A smooth path with a tremor, whose middle is `view`. The speeds are image motion in pixels a frame."""
    time = np.arange(frames)[:, None] - frames // 2
    periods, phases = rng.uniform(3, 20, 6), rng.uniform(0, 2 * np.pi, 6)
    path = np.sin(time / periods + phases) * periods * rng.normal(0, 1, 6) + rng.normal(0, 0.2, (frames, 6))
    path = (path - path[frames // 2]) / view.camera.fx
    distance = float(np.median(view.depth))
    moves = zip(path[:, :3] * stepping * distance, path[:, 3:] * turning, strict=True)
    return [view if index == frames // 2 else view.moved(*move) for index, move in enumerate(moves)]


class _Builder:
    """The camera is at the origin, and looks along z, more or less."""

    def __init__(self, rng: Generator, shape: Shape) -> None:
        self.rng, self.heading = rng, rng.uniform(0, 2 * np.pi)
        focal, centre = max(shape) * log_uniform(rng, 0.7, 2.6), (np.array(shape[::-1]) - 1) / 2
        self.camera, self.pose = Camera(focal, focal, centre[0], centre[1], shape[1], shape[0]), np.eye(4)
        self.field = max(shape) / 2 / focal  # the tangent of half the field of view
        self.palette = [random_color(rng) for _ in range(round(log_uniform(rng, 2, 10)))]
        self.busyness, self.reach = log_uniform(rng, 0.5, 1.6), 3.0
        self.parts: list[tuple[Mesh, np.ndarray, np.ndarray]] = []

    def paint(self, mesh: Mesh, busyness: float = 1.0) -> None:
        """Things share a few colours, so that many depth edges are faint in the photo."""
        rng = self.rng
        tint = self.palette[rng.integers(len(self.palette))] if rng.random() < 0.6 else random_color(rng)
        material = random_material(rng, self.busyness * busyness, self.heading)
        self.parts.append((mesh, tint * log_uniform(rng, 0.5, 1.4), material))

    def put(self, parts: list[Mesh], scale: float, rotation: np.ndarray, at: np.ndarray) -> None:
        for part in parts:
            self.paint(part.placed(scale, rotation, at))

    def aim(self, pitch: float) -> None:
        roll = self.rng.normal(0, 0.1) * (self.rng.random() < 0.6)
        self.pose[:3, :3] = Rotation.from_euler("zx", [roll, -pitch]).as_matrix()

    def ahead(self, distance: float) -> np.ndarray:
        """A random place in view."""
        return self.pose[:3, :3] @ [*self.rng.uniform(-1, 1, 2) * self.field, 1] * distance

    def furnish(self, floor: float, nearest: float, count: int, scale: float) -> None:
        rng = self.rng
        for _ in range(count):
            z = rng.uniform(nearest, self.reach)
            turn = yaw(self.heading + rng.integers(4) * np.pi / 2 if rng.random() < 0.5 else rng.uniform(0, 7))
            at = np.array([rng.uniform(-1.2, 1.2) * self.field * z, floor, z])
            self.put(things.random_thing(rng), scale * log_uniform(rng, 0.7, 1.4), turn, at)

    def indoors(self) -> None:
        rng = self.rng
        floor, self.reach = rng.uniform(0.5, 1.6), log_uniform(rng, 2.5, 7) * max(1, 0.35 / self.field)
        self.aim(np.arctan((floor - rng.uniform(0, 1.1)) / self.reach / 0.65))
        self.paint(SQUARE.placed(3 * self.reach, _LEVEL, (0, floor, 0)))
        self.paint(SQUARE.placed(3 * self.reach, _LEVEL, (0, floor - rng.uniform(2.3, 4), 0)), 0.3)
        for side in range(4):
            turn = yaw(self.heading + side * np.pi / 2)
            wall = turn[:, 2] * self.reach * rng.uniform(0.7, 1)
            self.paint(SQUARE.placed(3 * self.reach, turn, wall), rng.choice([0.05, 0.3, 1]))
            for _ in range(rng.integers(0, 7)):  # pictures, doors and beams
                half = [log_uniform(rng, 0.05, 1), log_uniform(rng, 0.05, 1), log_uniform(rng, 0.0002, 0.2)]
                self.paint(BOX.placed(half, turn, wall + turn @ [rng.uniform(-1, 1) * self.reach, rng.normal(), 0]))
        self.furnish(floor, 0.4 * self.reach, round(log_uniform(rng, 7, 40)), 1)

    def outdoors(self) -> None:
        rng = self.rng
        floor, self.reach = rng.uniform(0.8, 2), log_uniform(rng, 10, 50)
        self.aim(rng.uniform(0, 0.5) * self.field)
        self.paint(SQUARE.placed(4 * self.reach, _LEVEL, (0, floor, 0)), 0.5)
        for _ in range(rng.integers(1, 8)):  # buildings
            half, z = rng.uniform(0.05, 0.3, 3) * self.reach, rng.uniform(0.8, 1.5) * self.reach
            self.paint(BOX.placed(half, yaw(self.heading), (rng.uniform(-1.5, 1.5) * self.field * z, floor, z)))
        self.furnish(floor, 0.2 * self.reach, round(log_uniform(rng, 10, 40)), self.reach**0.5 / 2)

    def still_life(self) -> None:
        """A few things in the air, before a backdrop that is flat, in relief, far away or absent."""
        rng = self.rng
        self.reach = log_uniform(rng, 1, 6)
        self.aim(0)
        kind, distance = rng.random(), self.reach * (1 if rng.random() < 0.8 else log_uniform(rng, 1, 12))
        tilt = Rotation.from_rotvec(rng.normal(0, log_uniform(rng, 0.1, 0.6), 3)).as_matrix()
        if kind < 0.92:
            self.paint(SQUARE.placed(20 * distance, tilt, tilt[:, 2] * 0.1 * distance + [0, 0, distance]))
        if kind < 0.45:
            self.paint(things.relief(rng).placed(1.3 * self.field * distance, tilt, (0, 0, distance)))
        size = self.field * log_uniform(rng, 0.4, 1.2)
        for _ in range(round(log_uniform(rng, 0.7, 25)) + 4 * (kind >= 0.92)):
            z = self.reach * log_uniform(rng, 0.2, 0.95)
            plain = rng.random() < 0.45
            parts = (
                [things.solid(rng).placed(rng.uniform(0.15, 0.6, 3), at=UP / 2)] if plain else things.random_thing(rng)
            )
            turn = things.tumble(rng) if rng.random() < 0.6 else np.eye(3)
            self.put(parts, size * z, turn, self.ahead(z) - turn @ UP * size * z / 2)
        for _ in range(rng.integers(1, 5) * (rng.random() < 0.5)):  # wires from under one pixel wide to a few
            z, angle = self.reach * rng.uniform(0.2, 0.9), rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 3)])
            way = np.array([np.cos(angle), np.sin(angle), rng.normal(0, 0.1)]) * z * self.field * 2
            radius = z / self.camera.fx * log_uniform(rng, 0.35, 3)
            self.paint(meshes.tube(self.ahead(z) + np.outer([-1, 1], self.pose[:3, :3] @ way), radius))

    def room(self) -> Room:
        rng = self.rng
        parts, tints, materials = zip(*self.parts, strict=True)
        places = rng.uniform([-0.5, -0.9, -0.3], [0.5, 0.1, 0.3], (rng.integers(1, 4), 3)) * [self.reach, 1, self.reach]
        power = self.reach * rng.uniform(0.2, 0.8, (len(places), 1))
        to_lamps = np.array([_looking_at(place, np.array([0, 0.5, 0.7 * self.reach])) for place in places])
        ambient = np.append(rng.normal(0, 0.3, 3) + 0.3 * UP, 1) * log_uniform(rng, 0.1, 0.8)
        return Room(
            meshes.join(list(parts)),
            np.repeat(np.array(tints, float), [len(part.vertices) for part in parts], 0),
            np.append(np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts]), -1),
            np.array(materials),
            random_color(rng) * np.float64(log_uniform(rng, 0.3, 4)),
            ambient,
            np.hstack([places, power]),
            to_lamps,
            tuple(round(log_uniform(rng, 150, 700)) for _ in places),
        )


def _looking_at(place: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The world-to-camera matrix of a camera at `place`."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.align_vectors([[0, 0, 1]], [target - place])[0].as_matrix()
    matrix[:3, 3] = -matrix[:3, :3] @ place
    return matrix
