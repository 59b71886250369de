"""A room, and what a camera sees of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from depthsr.core.camera import Camera
from depthsr.core.color import as_color, to_rgb8
from depthsr.core.depth import fill_nearest
from depthsr.core.grid import Shape, resize
from depthsr.scenes import rasterizer
from depthsr.scenes.materials import PLAIN, texture_atlas
from depthsr.scenes.meshes import Mesh, surface

GAMMA = 2.2
ROOM_DISTANCE = 2.5  # metres
SKY = 1e6  # metres: the depth where a ray meets nothing


@dataclass(frozen=True, eq=False)
class Room:
    """Geometry and light, in metres, in a world whose y points down."""

    mesh: Mesh
    tints: np.ndarray  # (vertices, 3): linear reflectance
    material_of: np.ndarray  # (faces + 1,): rows of `materials`; the last entry stands for the sky
    materials: np.ndarray  # rows from `random_material`
    sky: np.ndarray  # its radiance
    ambient: np.ndarray  # (4,): light that falls on a normal n is ambient[:3] @ n + ambient[3]
    lamps: np.ndarray  # (lamps, 4): place and power
    to_lamps: np.ndarray  # (lamps, 4, 4): from the world to each lamp's own camera
    shadow_sides: tuple[int, ...]  # a coarser shadow map gives softer shadows

    def rasterize(self, world_to_camera: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        points = self.mesh.vertices @ world_to_camera[:3, :3].T + world_to_camera[:3, 3]
        return rasterizer.rasterize(points, self.mesh.faces, _intrinsics(camera), *camera.shape)

    @cached_property
    def shading(self) -> tuple[tuple, tuple, tuple]:
        """The `mesh`, `paint` and `light` of `rasterizer.shade`."""
        side = max(self.shadow_sides, default=1)
        shadow_maps = np.zeros((len(self.lamps), side, side), np.float32)
        for shadow_map, matrix, n in zip(shadow_maps, self.to_lamps, self.shadow_sides, strict=True):
            inverse = self.rasterize(matrix, Camera(n / 2, n / 2, (n - 1) / 2, (n - 1) / 2, n, n))[0]
            shadow_map[:] = cv2.resize(inverse, (side, side))
        normals = rasterizer.vertex_normals(self.mesh.vertices, self.mesh.faces)
        return (
            (self.mesh.vertices, self.mesh.faces, normals, self.tints),
            (self.material_of, self.materials, texture_atlas()),
            (self.sky, self.ambient, self.lamps, self.to_lamps, shadow_maps),
        )


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A camera in a room. Its images are rendered when they are first read."""

    room: Room
    camera: Camera
    pose: np.ndarray  # camera to world
    exposure: float = 1.0

    @classmethod
    def of_image(cls, depth: np.ndarray, color: np.ndarray) -> "Viewpoint":
        """Sharp positive depth without holes and its 8-bit photo, as a relief that other viewpoints can see too."""
        height, width = depth.shape
        camera = Camera(width, width, (width - 1) / 2, (height - 1) / 2, width, height)
        mesh = surface(camera.back_project(depth).astype(float))
        radiance = (color / np.float32(255)) ** np.float32(GAMMA)
        paint = radiance.reshape(-1, 3).astype(float), np.zeros(len(mesh.faces) + 1, np.int64), PLAIN[None]
        room = Room(mesh, *paint, np.zeros(3), np.eye(4)[3], np.zeros((0, 4)), np.zeros((0, 4, 4)), ())
        view = cls(room, camera, np.eye(4))
        vars(view).update(depth=depth, radiance=radiance)  # known exactly
        return view

    @classmethod
    def of_frame(cls, values: np.ndarray, color: np.ndarray) -> tuple["Viewpoint", float]:
        """The same for depth in any unit, with NaN holes, and any photo. Also gives the values' units per metre.

        Sensors work in metres, and are drawn to suit the scene, so it is put at the distance of a room.
        """
        if (values < 0).any():
            raise ValueError("the scene has negative depth, which no camera reads; give distances")
        depth = fill_nearest(values)
        units = float(np.median(depth)) / ROOM_DISTANCE
        photo = resize(to_rgb8(as_color(color)), (depth.shape[0], depth.shape[1]))
        return cls.of_image(depth / np.float32(units), np.ascontiguousarray(photo)), units

    @cached_property
    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        return self.room.rasterize(np.linalg.inv(self.pose), self._fine_camera)

    @property
    def _fine_camera(self) -> Camera:
        return self.camera.resized(tuple(rasterizer.SUBPIXELS * side for side in self.camera.shape))

    @cached_property
    def depth(self) -> np.ndarray:
        """float32 metres at each pixel's centre."""
        centres = np.s_[rasterizer.SUBPIXELS // 2 :: rasterizer.SUBPIXELS]
        return 1 / np.maximum(self._samples[0][centres, centres], np.float32(1 / SKY))

    @cached_property
    def radiance(self) -> np.ndarray:
        """Linear float32 RGB, in which 1 saturates the camera."""
        shaded = rasterizer.shade(*self._samples, _intrinsics(self._fine_camera), self.pose, *self.room.shading)
        return shaded * np.float32(self.exposure)

    @cached_property
    def color(self) -> np.ndarray:
        return develop(self.radiance)

    def exposed(self, brightness: float) -> "Viewpoint":
        """The same view, with the exposure that gives it this mean radiance."""
        gain = brightness / max(float(self.radiance.mean()), 1e-9)
        view = replace(self, exposure=self.exposure * gain)
        vars(view).update(depth=self.depth, radiance=self.radiance * np.float32(gain))
        return view

    def moved(self, shift: ArrayLike, turn: ArrayLike = (0, 0, 0), camera: Camera | None = None) -> "Viewpoint":
        """The view after a shift in metres and a rotation vector, both in this camera's frame."""
        motion = np.eye(4)
        motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(np.asarray(turn, float))[0], shift
        return replace(self, pose=self.pose @ motion, camera=camera or self.camera)

    def resized(self, shape: Shape) -> "Viewpoint":
        return self if shape == self.camera.shape else replace(self, camera=self.camera.resized(shape))


def develop(radiance: np.ndarray) -> np.ndarray:
    """Linear light as 8-bit sRGB."""
    return cv2.convertScaleAbs(cv2.pow(np.maximum(radiance, 1e-6), 1 / GAMMA), alpha=255)


def _intrinsics(camera: Camera) -> tuple[float, float, float, float]:
    return camera.fx, camera.fy, camera.cx, camera.cy
