"""COLMAP's sparse model, as text or binary: the camera and the pose of each image."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from depthsr.io.cameras import Calibration
from depthsr.io.errors import Refusal, reading
from depthsr.io.poses import to_poses
from depthsr.io.text import mark_read

# By their numbers: the name, the count of focal lengths, and that of distortion terms, which are in OpenCV's order.
_MODELS = {0: ("SIMPLE_PINHOLE", 1, 0), 1: ("PINHOLE", 2, 0), 2: ("SIMPLE_RADIAL", 1, 1), 3: ("RADIAL", 1, 2)}
_MODELS |= {4: ("OPENCV", 2, 4), 6: ("FULL_OPENCV", 2, 8)}
_POINT_BYTES = 24

Image = tuple[str, int, Sequence[float]]  # name, camera, and qw, qx, qy, qz, tx, ty, tz from the world to the camera


def read_model(folder: Path) -> dict[str, tuple[Calibration, np.ndarray | None]]:
    """Each image's camera and its pose, camera to world, by the image's name."""
    binary = (folder / "cameras.bin").is_file()
    first, second = (mark_read(folder / f"{name}.{'bin' if binary else 'txt'}") for name in ("cameras", "images"))
    with reading(first, "COLMAP's cameras"), first.open("rb") as file:
        cameras = dict(_binary_cameras(file, first) if binary else _text_cameras(file, first))
    with reading(second, "COLMAP's images"), second.open("rb") as file:
        images = list(_binary_images(file) if binary else _text_images(file))
        motions = to_poses([[*row[4:], *row[1:4], row[0]] for _, _, row in images])
        return {
            name: (cameras[camera], None if motion is None else np.linalg.inv(motion))
            for (name, camera, _), motion in zip(images, motions, strict=True)
        }


def _counts(model: int | str, path: Path) -> tuple[int, int]:
    for number, (name, focals, terms) in _MODELS.items():
        if model in (number, name):
            return focals, terms
    raise Refusal(f"{path} has a lens model that depthsr lacks ({model}); give the output of colmap image_undistorter")


def _camera(focals: int, width: int, height: int, numbers: Sequence[float]) -> Calibration:
    intrinsics = numbers[0], *numbers[focals - 1 : focals + 2]
    return Calibration.from_corner(intrinsics, (height, width), tuple(numbers[focals + 2 :]))


def _unpack(file: IO[bytes], layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def _binary_cameras(file: IO[bytes], path: Path) -> Iterator[tuple[int, Calibration]]:
    for _ in range(*_unpack(file, "Q")):
        number, model, width, height = _unpack(file, "IiQQ")
        focals, terms = _counts(model, path)
        yield number, _camera(focals, width, height, _unpack(file, f"{focals + 2 + terms}d"))


def _binary_images(file: IO[bytes]) -> Iterator[Image]:
    for _ in range(*_unpack(file, "Q")):
        _number, *pose, camera = _unpack(file, "I7dI")
        name = b"".join(iter(lambda: _unpack(file, "c")[0], b"\0")).decode()
        file.seek(_POINT_BYTES * _unpack(file, "Q")[0], 1)
        yield name, camera, pose


def _rows(file: IO[bytes]) -> Iterator[str]:
    return filter(None, (line.decode("utf-8-sig").partition("#")[0].strip() for line in file))


def _text_cameras(file: IO[bytes], path: Path) -> Iterator[tuple[int, Calibration]]:
    for number, model, width, height, *numbers in map(str.split, _rows(file)):
        yield int(number), _camera(_counts(model, path)[0], int(width), int(height), [*map(float, numbers)])


def _text_images(file: IO[bytes]) -> Iterator[Image]:
    """Each image's row is followed by one of its points, which may be empty and ends in a whole number."""
    for row in _rows(file):
        if not row.rsplit(None, 1)[-1].lstrip("-").isdecimal():
            _number, *pose, camera, name = row.split(None, 9)
            yield name, int(camera), [*map(float, pose)]
