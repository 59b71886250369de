"""Camera files: Open3D JSON, ROS and OpenCV YAML, Middlebury text, a plain matrix, or four numbers."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from depthsr._support.atomic import replacing
from depthsr.core.camera import Camera
from depthsr.core.grid import ASPECT_TOLERANCE, Shape, describe
from depthsr.core.limits import MAX_CAMERA_BYTES
from depthsr.io.errors import PathLike, Refusal, reading
from depthsr.io.text import parse_matrix, read_text, split_fields

# A bare matrix that fits neither image is usually for the size at which the device filmed.
_USUAL_SHAPES = (480, 640), (720, 960), (720, 1280), (968, 1296), (1080, 1920), (1440, 1920), (2160, 3840)
CAMERA_SUFFIXES = ".json", ".yaml", ".yml", ".txt", ".csv"
_NUMBERS_AND_SIZE = re.compile(r"([-+\d.eE,; ]+?)(?:[,; ]+(\d+)x(\d+))?")


@dataclass(frozen=True)
class Calibration:
    """What a file says of a camera, which may not include the size of its images."""

    intrinsics: tuple[float, ...]  # fx, fy, cx, cy
    shape: Shape | None = None
    distortion: tuple[float, ...] = ()
    baseline: float | None = None  # between the cameras of a stereo pair, in metres
    disparity_offset: float = 0.0  # in focal lengths, so that it holds at any size

    def __post_init__(self) -> None:
        self._at(self.shape or (1, 1))

    @classmethod
    def of(cls, camera: Camera) -> "Calibration":
        return cls((camera.fx, camera.fy, camera.cx, camera.cy), camera.shape, camera.distortion)

    def _at(self, shape: Sequence[int]) -> Camera:
        fx, fy, cx, cy = self.intrinsics
        return Camera(fx, fy, cx, cy, shape[1], shape[0], self.distortion)

    def camera(self, shape: tuple[int, ...], photo: tuple[int, ...] | None = None) -> Camera:
        """The camera for images of `shape`. Without a stated size, it may have been calibrated for the `photo`."""
        own = self.shape or self._recognise(shape, photo)
        if not _same_aspect(own, shape):
            raise Refusal(
                f"the camera is calibrated for {describe(own)} and the image is {describe(shape)}, another aspect "
                "ratio; give the calibration of the mode in which the image was taken"
            )
        return self._at(own).resized(shape)

    def _recognise(self, shape: tuple[int, ...], photo: tuple[int, ...] | None) -> tuple[int, ...]:
        """The size whose middle the principal point marks."""
        cx, cy = self.intrinsics[2:]

        def off_centre(candidate: tuple[int, ...]) -> float:
            return max(abs((cx + 0.5) / candidate[1] - 0.5), abs((cy + 0.5) / candidate[0] - 0.5))

        usual = [turned for size in _USUAL_SHAPES for turned in (size, size[::-1])]
        for candidates, tolerance in (([shape, photo or shape], 0.1), (usual, 0.03)):
            fitting = [size for size in candidates if _same_aspect(size, shape) and off_centre(size) <= tolerance]
            if fitting:
                return min(fitting, key=off_centre)
        raise Refusal(
            f"the camera gives no image size, and its centre ({cx:g}, {cy:g}) is far from the middle of "
            f"{describe(shape)}; give the size that it was calibrated for, as fx,fy,cx,cy,WIDTHxHEIGHT"
        )


def _same_aspect(a: Sequence[int], b: Sequence[int]) -> bool:
    return abs(a[1] * b[0] / (a[0] * b[1]) - 1) <= ASPECT_TOLERANCE + 1 / min(*a[:2], *b[:2])


def read_camera(source: PathLike, shape: tuple[int, ...] | None = None) -> Camera:
    """Read a camera file, or the text "fx,fy,cx,cy", for images of `shape` (by default the file's own size)."""
    calibration = read_calibration(source)
    shape = shape or calibration.shape
    if shape is None:
        raise ValueError(f"{source} gives no image size; pass shape=depth.shape")
    return calibration.camera(shape)


def read_calibration(source: PathLike) -> Calibration:
    with reading(source, "a camera"):
        if typed := _NUMBERS_AND_SIZE.fullmatch(str(source).strip()):
            shape = (int(typed[3]), int(typed[2])) if typed[2] else None
            return Calibration(from_numbers(parse_matrix(typed[1], str(source)), source), shape)
        text = read_text(Path(source), MAX_CAMERA_BYTES)
        if Path(source).suffix.lower() == ".json" or text.lstrip().startswith("{"):
            return _from_mapping(json.loads(text), source)
        if re.search(r"^\s*cam0\s*=", text, re.MULTILINE):
            return _from_middlebury(text, source)
        if Path(source).suffix.lower() in (".yaml", ".yml"):
            import yaml

            # BaseLoader builds only strings, lists and dicts, whatever the tags. OpenCV's first line is not YAML.
            documents = yaml.load_all(re.sub(r"^\s*%YAML.*", "", text), yaml.BaseLoader)
            return _from_mapping(next(documents, {}), source)
        return Calibration(from_numbers(parse_matrix(text, Path(source)), source))


def from_numbers(numbers: Sequence[float] | np.ndarray, source: object) -> tuple[float, ...]:
    """fx, fy, cx, cy from those four, or from a 3x3, 3x4 or 4x4 matrix by rows or by columns."""
    if len(numbers) == 4:
        return tuple(map(float, numbers))
    if len(numbers) in (9, 12, 16):
        matrix = np.reshape(numbers, (-1, 3 if len(numbers) == 9 else 4))[:3, :3]
        for k in (matrix, matrix.T):
            if k[1, 0] == 0 and k[2].tolist() == [0, 0, 1]:
                return float(k[0, 0]), float(k[1, 1]), float(k[0, 2]), float(k[1, 2])
    raise Refusal(
        f"{source} holds {len(numbers)} numbers that are no camera; "
        "give fx,fy,cx,cy, or the matrix with the rows fx 0 cx, 0 fy cy and 0 0 1"
    )


def lens_terms(model: str, terms: Sequence[float], source: object) -> tuple[float, ...]:
    """The distortion terms of a model that ROS or RealSense names."""
    if re.search("equidistant|fisheye|kannala|theta", model, re.IGNORECASE):
        raise Refusal(f"{source} describes a fisheye lens ({model}); rectify the images, and give their camera")
    return tuple(map(float, terms))


def _from_mapping(fields: dict[str, Any], source: object) -> Calibration:
    def first(*names: str) -> Any:
        return next((fields[name] for name in names if name in fields), None)

    def numbers(entry: Any) -> list[float]:
        rows = entry["data"] if isinstance(entry, dict) else entry
        return [float(n) for row in rows[:17] for n in (row[:17] if isinstance(row, list) else [row])]

    fields = fields.get("parameters", [fields])[0]  # Open3D's trajectory
    if isinstance(inner := first("intrinsic", "intrinsics"), dict):
        fields = fields | inner
    matrix = first("intrinsic_matrix", "camera_matrix", "K", "k")
    named = [first("fx", "f_u"), first("fy", "f_v"), first("cx", "ppx", "pp_x"), first("cy", "ppy", "pp_y")]
    if matrix is None and None in named:
        raise Refusal(f"{source} holds no intrinsic_matrix, camera_matrix, or fx, fy, cx and cy; give a camera file")
    width, height = first("width", "image_width", "xres"), first("height", "image_height", "yres")
    terms = numbers(first("distortion_coefficients", "distortion", "coeffs", "D", "d") or [])
    return Calibration(
        from_numbers(numbers(named if matrix is None else matrix), source),
        (int(height), int(width)) if width and height else None,
        lens_terms(str(first("distortion_model", "model")), terms, source),
    )


def _from_middlebury(text: str, source: PathLike) -> Calibration:
    entries = (line.partition("=") for line in text.splitlines())
    fields = {name.strip(): [float(n) for n in split_fields(value)] for name, _, value in entries if value}
    calibration = Calibration(from_numbers(fields["cam0"], source), (int(*fields["height"]), int(*fields["width"])))
    baseline, offset = float(*fields["baseline"]) / 1000, float(*fields.get("doffs", [0])) / calibration.intrinsics[0]
    if not (0 < baseline < math.inf and math.isfinite(offset)):
        raise Refusal(f"{source} has no usable baseline and doffs; give them in millimetres and in pixels")
    return replace(calibration, baseline=baseline, disparity_offset=offset)


def write_camera(path: PathLike, camera: Camera) -> None:
    """Write Open3D's JSON. Open3D ignores the distortion terms."""
    fields = {"width": camera.width, "height": camera.height, "intrinsic_matrix": camera.matrix.T.ravel().tolist()}
    with replacing(path) as partial:
        partial.write_text(json.dumps(fields | ({"distortion": camera.distortion} if camera.distortion else {})) + "\n")
