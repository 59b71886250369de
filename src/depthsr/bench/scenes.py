"""The scenes that methods are scored on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from depthsr import sample
from depthsr.core.color import to_rgb8
from depthsr.core.depth import fill_nearest, to_float
from depthsr.core.grid import check_aspect, describe, resize
from depthsr.io.recordings import Recording, open_recording
from depthsr.scenes import generate_scene
from depthsr.scenes.corpus import to_levels

SMALLEST = 64  # pixels along each side: four samples at x16


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    truth: np.ndarray  # float32 on a scale of 0 to 255, NaN where unknown
    color: np.ndarray | None  # 8-bit RGB of the same size

    def cropped(self, height: int, width: int) -> "Scene":
        box = middle(self.truth.shape, height, width)
        return replace(self, truth=self.truth[box], color=None if self.color is None else self.color[box])

    def divisible(self, multiple: int) -> "Scene":
        """Without the last rows and columns, so that `multiple` divides each side."""
        box = tuple(slice(length - length % multiple) for length in self.truth.shape)
        return replace(self, truth=self.truth[box], color=None if self.color is None else self.color[box])

    @property
    def whole(self) -> np.ndarray:
        """The truth without holes, which is what the simulated sensors see."""
        return np.ascontiguousarray(fill_nearest(self.truth))


def middle(shape: tuple[int, ...], height: int, width: int) -> tuple[slice, slice]:
    top, left = max((shape[0] - height) // 2, 0), max((shape[1] - width) // 2, 0)
    return slice(top, top + height), slice(left, left + width)


def default_scenes() -> list[Scene]:
    """The demo scene, and two generated ones that nothing is trained on."""
    depth, photo = sample.motorcycle()
    generated = [generate_scene(np.random.default_rng([2018, n]), (288, 384)) for n in (1, 2)]
    return [
        Scene("motorcycle", to_levels(1 / depth), photo),
        *(Scene(f"generated {n}", to_levels(1 / scene.depth), scene.color) for n, scene in enumerate(generated, 1)),
    ]


def read_scenes(folder: Path) -> list[Scene]:
    """NAME_depth.* files, each with its NAME_color.* if the folder has colour. 8-bit depth keeps its values."""
    recording, scenes = open_recording(folder), []
    if recording.unpaired:
        raise ValueError(f"{recording.unpaired[0]} has no colour image; give every scene in {folder} one, or none")
    for frame in recording:
        truth = to_float(frame.depth)
        if min(truth.shape) < SMALLEST or np.isnan(truth).all():
            raise ValueError(
                f"{frame.name} is {describe(truth.shape)} with {np.isfinite(truth).sum()} valid pixels; "
                f"a scene needs valid depth of at least {SMALLEST}x{SMALLEST}"
            )
        if (color := frame.color) is not None:
            check_aspect(truth.shape, color.shape, f"the colour of {frame.name}")
            color = resize(to_rgb8(color), truth.shape)
        levels = truth if frame.depth.dtype == np.uint8 else to_levels(truth)
        scenes.append(Scene(frame.name.removesuffix("_depth"), levels, color))
    return scenes


def read_burst(path: Path, camera: str | None, depth_scale: float | None) -> Recording:
    """A recording that the multi-frame methods can fuse as it is."""
    recording = open_recording(path, camera=camera, depth_scale=depth_scale)
    first = recording[0]
    if len(recording) < 2 or first.color is None or not first.registered:
        raise ValueError(f"{path} is no burst of depth with registered colour; give one, such as a TUM recording")
    check_aspect(first.depth.shape, first.color.shape, "the colour")
    return recording
