"""Camera files: JSON, YAML and XML with named fields, Middlebury's text, a table, a plain matrix, or four numbers."""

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
from depthsr.io.text import parse_matrix, parse_yaml, read_fields, read_json, read_text, split_fields

# A bare matrix that fits neither image is usually for the size at which the device filmed.
_USUAL_SHAPES = (480, 640), (720, 960), (720, 1280), (968, 1296), (1080, 1920), (1440, 1920), (2160, 3840)
_OFF_CENTRE, _USUAL_OFF_CENTRE = 0.1, 0.03  # of a side: how far the principal point may lie from the middle
CAMERA_SUFFIXES = ".json", ".yaml", ".yml", ".xml", ".txt", ".csv"
_LONGEST = 17  # numbers in a list: more than any camera has
_TERMS = "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"
_DISTORTION = re.compile(r"d|coeffs|(camera|lens)?dist(ortion)?(coef\w*|param\w*|vector|matrix)?")
_FISHEYE = re.compile("equi|fisheye|kannala|theta|omni")
_STANDARD_LENS = re.compile(
    r"|none|plumbbob|rationalpolynomial|radtan|radialtangential|(inverse|modified)?brownconrady|(full)?opencv"
    r"|(simple)?(pinhole|radial)|perspective"
)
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

    @classmethod
    def from_corner(cls, intrinsics: Sequence[float], shape: Shape, distortion: tuple[float, ...]) -> "Calibration":
        """From fx, fy, cx and cy for which the first pixel's centre is (0.5, 0.5)."""
        fx, fy, cx, cy = intrinsics
        return cls((fx, fy, cx - 0.5, cy - 0.5), shape, distortion)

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
        for candidates, tolerance in (([shape, photo or shape], _OFF_CENTRE), (usual, _USUAL_OFF_CENTRE)):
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
    """Read a camera's intrinsics, in pixels.

    Args:
        source: A JSON, YAML, XML, CSV or text file, or the text "fx,fy,cx,cy".
        shape: The (height, width) of the images to rescale it for; by default the size that the file states.

    >>> read_camera("60,60,31.5,23.5,64x48", (96, 128)).fx
    120.0
    """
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
        text, suffix = read_text(Path(source), MAX_CAMERA_BYTES), Path(source).suffix.lower()
        if suffix == ".json" or text.lstrip().startswith("{"):
            return from_mapping(json.loads(text), source)
        if suffix in (".yaml", ".yml"):
            return from_mapping(parse_yaml(text), source)
        if suffix == ".xml":
            return from_mapping(_parse_xml(text), source)
        if re.search(r"^\W*cam0\s*=", text, re.MULTILINE):
            return _from_middlebury(text, source)
        if named := _named_numbers(text, source):
            return from_mapping(named, source)
        return Calibration(from_numbers(parse_matrix(text, Path(source)), source))


def read_stated_units(path: Path) -> list[float | None]:
    """The units per metre in one of Open3D's or ORB-SLAM's files, if it has the key. None says that it is unknown."""
    with reading(path, "a camera or settings"):
        if path.suffix.lower() in (".yaml", ".yml"):
            fields = parse_yaml(read_text(path, MAX_CAMERA_BYTES))
            return [check_unit(float(fields[name]), path) for name in fields if name.endswith("DepthMapFactor")]
        fields = read_json(path) if path.suffix.lower() == ".json" else {}
    # Other programs give Open3D's key other meanings.
    if "depth_scale" not in fields or not ("intrinsic_matrix" in fields or path.name == "config.json"):
        return []
    return [None if fields["depth_scale"] is None else check_unit(fields["depth_scale"], path)]


def check_unit(depth_scale: Any, path: Path) -> float:
    if not (isinstance(depth_scale, int | float) and 1 <= depth_scale < math.inf):
        raise Refusal(f"{path} gives the depth_scale {depth_scale}; correct it to the stored units per metre")
    return round_unit(depth_scale)


def round_unit(depth_scale: float) -> float:
    """A unit that passed through float32, as it was meant: 4000 for 3999.99976."""
    return float(f"{depth_scale:.6g}")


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
    """The distortion terms of a model of this name, which must be OpenCV's standard one."""
    name = re.sub(r"^distortion\.|[\W_]", "", model.lower())
    if _FISHEYE.search(name) or (any(terms) and not _STANDARD_LENS.fullmatch(name)):
        kind = "a fisheye lens" if _FISHEYE.search(name) else "a lens model that depthsr lacks"
        raise Refusal(f"{source} describes {kind} ({model}); rectify the images, and give their camera")
    return tuple(map(float, terms))


def from_mapping(mapping: dict[str, Any], source: object) -> Calibration:
    """A camera from named fields, however their names are spelled."""
    fields = _flattened(mapping)

    def first(names: str) -> Any:
        return next((fields[name] for name in names.split() if name in fields), None)

    matrix = first("intrinsicmatrix cameramatrix camk k intrinsics")
    named = [first("fx fu"), first("fy fv"), first("cx ppx"), first("cy ppy")]
    if None in named and (matrix is None or isinstance(matrix, str)):
        raise Refusal(f"{source} holds no intrinsic_matrix, camera_matrix, or fx, fy, cx and cy; give a camera file")
    size = first("resolution imagesize")
    width, height = first("width imagewidth xres w"), first("height imageheight yres h")
    width, height = _numbers(size) if width is None and isinstance(size, list | dict) else (width, height)
    listed = [value for name, value in fields.items() if _DISTORTION.fullmatch(name) and isinstance(value, list | dict)]
    terms = _numbers(listed[0]) if listed else np.trim_zeros([float(first(name) or 0) for name in _TERMS], "b")
    for model in [first(name) for name in ("distortionmodel", "cameramodel", "model", "cameratype", "modeltype")]:
        lens_terms(str(model or ""), terms, source)
    if any(name in ("xi", "alpha") or "fisheye" in name for name in fields if _is_set(fields[name])):
        raise Refusal(f"{source} describes a fisheye lens; rectify the images, and give their camera")
    shape = (int(float(height)), int(float(width))) if width and height else None
    return Calibration(from_numbers(_numbers(matrix if None in named else named), source), shape, tuple(terms))


def _flattened(mapping: dict[str, Any]) -> dict[str, Any]:
    """Fields by their plain names, with those of the groups that may wrap a camera: Camera.fx and f_x are fx."""
    fields = {re.sub(r"^camera1?\.|[\W_]", "", name.lower()): value for name, value in mapping.items()}
    for name in ("parameters", "camera", "cam0", "intrinsic", "intrinsics", "distortion", "distortionparameters"):
        inner = fields.get(name)
        inner = inner[0] if name == "parameters" and isinstance(inner, list) else inner  # Open3D's trajectory
        if isinstance(inner, dict) and "data" not in inner:
            fields = {other: value for other, value in fields.items() if other != name} | _flattened(inner)
    return fields


def _is_set(value: Any) -> bool:
    return str(value).lower() not in ("0", "0.", "0.0", "false", "none", "")


def _numbers(entry: Any) -> list[float]:
    rows = entry["data"] if isinstance(entry, dict) else entry
    rows = rows.split() if isinstance(rows, str) else rows
    # YAML's aliases can repeat a list many times over.
    return [float(n) for row in rows[:_LONGEST] for n in (row[:_LONGEST] if isinstance(row, list) else [row])]


def _parse_xml(text: str) -> dict[str, Any]:
    """The fields of OpenCV's XML, as its YAML would give them."""
    from xml.etree import ElementTree

    def value(element: ElementTree.Element) -> Any:
        entries = (element.text or "").split()
        return {child.tag: value(child) for child in element} or (entries[0] if len(entries) == 1 else entries)

    return value(ElementTree.fromstring(text.strip()))


def _named_numbers(text: str, source: PathLike) -> dict[str, str]:
    """The fields of a table whose header names its columns, or of lines that each hold a name and its value."""
    rows = [fields for line in text.splitlines() if (fields := split_fields(re.sub(r"[#=:]|\(\w+\)", " ", line)))]
    for at, names in enumerate(rows):
        if {"fx", "fy"} <= _flattened(dict.fromkeys(names)).keys():
            if all(_NUMBERS_AND_SIZE.fullmatch(field) for field in names[1::2]):
                return dict(zip(names[::2], names[1::2], strict=True))
            if len({*map(tuple, rows[at + 1 :])}) != 1 or len(rows[at + 1]) != len(names):
                raise Refusal(f"{source} must have one row under its header, with a value for: {', '.join(names)}")
            return dict(zip(names, rows[at + 1], strict=True))
    pairs = {row[0]: row[1] for row in rows if len(row) == 2}
    return pairs if "fx" in _flattened(pairs) else {}


def _from_middlebury(text: str, source: PathLike) -> Calibration:
    fields = {name: [float(n) for n in values] for name, values in read_fields(text, "=").items()}
    calibration = Calibration(from_numbers(fields["cam0"], source), (int(*fields["height"]), int(*fields["width"])))
    baseline, offset = float(*fields["baseline"]) / 1000, float(*fields.get("doffs", [0])) / calibration.intrinsics[0]
    if not (0 < baseline < math.inf and math.isfinite(offset)):
        raise Refusal(f"{source} has no usable baseline and doffs; give them in millimetres and in pixels")
    return replace(calibration, baseline=baseline, disparity_offset=offset)


def _to_open3d(camera: Camera) -> dict[str, Any]:
    fields = {"width": camera.width, "height": camera.height, "intrinsic_matrix": camera.matrix.T.ravel().tolist()}
    return fields | ({"distortion": camera.distortion} if camera.distortion else {})


def write_camera(path: PathLike, camera: Camera) -> None:
    """Write Open3D's JSON. Open3D ignores the distortion terms."""
    with replacing(path) as partial:
        partial.write_text(json.dumps(_to_open3d(camera)) + "\n")


def write_views(path: Path, cameras: Sequence[Camera], poses: Sequence[np.ndarray | None]) -> None:
    """Write Open3D's PinholeCameraTrajectory, which has a camera for each frame."""
    version = {"version_major": 1, "version_minor": 0}
    views = [
        {"class_name": "PinholeCameraParameters", **version, "intrinsic": _to_open3d(camera)}
        | ({} if pose is None else {"extrinsic": np.linalg.inv(pose).T.ravel().tolist()})
        for camera, pose in zip(cameras, poses, strict=True)
    ]
    with replacing(path) as partial:
        partial.write_text(json.dumps({"class_name": "PinholeCameraTrajectory", **version, "parameters": views}) + "\n")
