"""Frames from a camera, each with its photo and its truth."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from depthsr import sample
from depthsr.core.camera import Camera, fit_camera
from depthsr.core.color import to_rgb8
from depthsr.core.depth import to_float
from depthsr.core.grid import check_aspect, resize
from depthsr.io.cameras import read_camera
from depthsr.io.images import read_color, read_depth
from depthsr.scenes import generate_room
from depthsr.scenes.viewpoints import SKY
from depthsr.sensors.kinds import KINDS

ROOM_SHAPE = 240, 320


class Shot(NamedTuple):
    depth: np.ndarray  # float32, NaN where missing
    photo: np.ndarray  # 8-bit RGB, of the truth's size
    truth: np.ndarray  # NaN where unknown
    camera: Camera | None


def default_shots(rooms: int) -> dict[str, list[Shot]]:
    """A real stereo pair through a real matcher, and `room_shots`."""
    truth, photo = sample.motorcycle()
    real = {f"real stereo x{n}": [Shot(sample.matched(n), photo, truth, sample.CAMERA)] for n in (1, 2)}
    return real | room_shots(rooms)


def room_shots(rooms: int) -> dict[str, list[Shot]]:
    """Generated rooms that nothing is trained on, through each kind of sensor."""
    cases: dict[str, list[Shot]] = {}
    for number in range(rooms):
        view = generate_room(rng := np.random.default_rng([2027, 0, number]), ROOM_SHAPE)
        truth = np.where(view.depth < SKY / 2, view.depth, np.float32(np.nan))
        for name, kind in KINDS.items():
            depth = kind.random(rng, view).capture(view, kind.shape_for(ROOM_SHAPE), rng)
            if not np.isnan(depth).all():
                cases.setdefault(name, []).append(Shot(depth, view.color, truth, view.camera))
    return cases


def read_shots(folder: Path, camera: str | None) -> dict[str, list[Shot]]:
    """Each NAME_truth.* file, with the camera's NAME_depth.* in the same unit, and its NAME_color.*."""
    shots = []
    for path in sorted(folder.glob("*_truth.*")):
        truth = to_float(read_depth(path))
        depth, photo = to_float(read_depth(_partner(path, "depth"))), to_rgb8(read_color(_partner(path, "color")))
        check_aspect(depth.shape, truth.shape, path.name)
        check_aspect(depth.shape, photo.shape, f"the photo of {path.name}")
        if not (depth > 0).any() or (depth < 0).any() or len(depth) > len(truth):
            raise ValueError(f"the depth beside {path} is empty, negative or larger than it; give a camera's own frame")
        shape = truth.shape[0], truth.shape[1]
        lens = fit_camera(read_camera(camera, shape=shape), shape) if camera else None
        shots.append(Shot(depth, resize(photo, shape), truth, lens))
    return {"your frames": shots} if shots else {}


def _partner(truth: Path, part: str) -> Path:
    name = f"{truth.stem.removesuffix('_truth')}_{part}"
    if not (found := sorted(path for path in truth.parent.iterdir() if path.stem == name)):
        raise ValueError(f"{truth} has no {name}.* beside it; give each truth its depth and its colour")
    return found[0]
