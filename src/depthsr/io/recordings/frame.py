"""Frames and recordings. They hold where pixels are, not the pixels, so they are cheap to keep and to send."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from depthsr.core.camera import Camera
from depthsr.core.depth import without
from depthsr.io.cameras import Calibration
from depthsr.io.images import read_color

PLAIN, SINGLE_FILE = "folder", "file"  # the layouts of loose files
JOURNAL = ".depthsr-journal"  # It marks a folder of results.


@dataclass(frozen=True)
class Choices:
    """What to take from a recording that holds several things."""

    key: str | None
    topic: str | None
    color_topic: str | None
    color: bool


@dataclass(frozen=True, slots=True)
class Source:
    """An image that `read(path, *place)` loads."""

    read: Callable[..., np.ndarray]
    path: Path
    place: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Frame:
    """One depth map and what belongs to it. Each image loads when it is first read; what is unknown is None."""

    name: str  # of its output files
    depth_source: Source
    color_source: Source | None = None
    confidence_source: Source | None = None
    depth_scale: float | None = None  # stored units per metre
    calibration: Calibration | None = None
    color_calibration: Calibration | None = None
    registered: bool = True  # whether the depth and the colour show the same view
    extrinsics: np.ndarray | None = None  # if they do not: from the depth camera to the colour camera, 4x4, in metres
    pose: np.ndarray | None = None  # the depth camera to the world, 4x4, in metres
    time: float | None = None  # in seconds
    _: KW_ONLY
    invalid: tuple[float, ...] = ()  # stored values that mean no data
    valid_range: tuple[float, float] | None = None  # of the stored values
    _loaded: dict[Source, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.depth_source, self.color_source, self.confidence_source) if source]

    @property
    def needs_registration(self) -> bool:
        """Whether the colour comes from a second camera, into whose view the depth can be moved."""
        return self.extrinsics is not None and all((self.color_source, self.calibration, self.color_calibration))

    @property
    def has_guide(self) -> bool:
        return self.color_source is not None and (self.registered or self.needs_registration)

    def _load(self, source: Source, *more: Any) -> np.ndarray:
        if source not in self._loaded:
            self._loaded[source] = source.read(source.path, *source.place, *more)
        return self._loaded[source]

    @cached_property
    def depth(self) -> np.ndarray:
        """Values and dtype as stored. What the caller declared to be no reading is 0 or NaN."""
        depth = self.depth_source.read(self.depth_source.path, *self.depth_source.place)
        with np.errstate(over="ignore"):
            missing = [depth == code for code in self.invalid]
            missing += [depth < self.valid_range[0], depth > self.valid_range[1]] if self.valid_range else []
        return without(depth, np.any(missing, axis=0)) if missing else depth

    @property
    def color(self) -> np.ndarray | None:
        """RGB, (height, width, channels), of any size."""
        if self.color_source is None:
            return None
        may_be_turned = self.color_source.read is read_color and self.registered
        return self._load(self.color_source, *([self.depth] if may_be_turned else []))

    @property
    def confidence(self) -> np.ndarray | None:
        """From 0 to 1, of the depth's size."""
        return self._load(self.confidence_source) if self.confidence_source else None

    @property
    def camera(self) -> Camera | None:
        """The depth camera, for the depth's size."""
        if self.calibration is None:
            return None
        photo = self.color if self.registered and self.calibration.shape is None else None
        return self.calibration.camera(self.depth.shape, None if photo is None else photo.shape)

    @property
    def color_camera(self) -> Camera | None:
        """The colour camera, for the colour's size."""
        if self.color is None:
            return None
        if self.color_calibration:
            return self.color_calibration.camera(self.color.shape)
        camera = self.camera if self.registered else None
        return camera and camera.resized(self.color.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Sequence[Frame]):
    """A sequence of frames, which takes indices and slices. Each access gives a fresh Frame, so it holds no pixels."""

    path: Path
    layout: str  # such as "TUM RGB-D"
    frames: list[Frame]
    unpaired: list[str] = field(default_factory=list)  # names of depth frames left out for want of a colour frame
    notes: list[str] = field(default_factory=list)  # what was assumed or left out
    _: KW_ONLY
    unused: list[str] = field(default_factory=list)  # the files, arrays and topics that were not read
    files: frozenset[Path] = frozenset()  # all the files that are read
    unit_origin: str = ""  # where the unit was read, if not from the layout's convention
    camera_origin: str = ""  # where the camera was read
    poses_in_stored_units: bool = False  # COLMAP's are, until the unit is given; all others are in metres

    def with_unit(self, depth_scale: float | None, origin: str = "") -> "Recording":
        return replace(self, frames=[replace(f, depth_scale=depth_scale) for f in self.frames], unit_origin=origin)

    @property
    def has_layout(self) -> bool:
        """Whether this is a device's or a data set's recording, rather than loose files."""
        return self.layout not in (PLAIN, SINGLE_FILE)

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Frame]:
        return map(replace, self.frames)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> "Recording": ...
    def __getitem__(self, index: int | slice) -> "Frame | Recording":
        return replace(self, frames=self.frames[index]) if isinstance(index, slice) else replace(self.frames[index])

    def __repr__(self) -> str:
        return f"<Recording: {len(self)} frames, {self.layout}, {self.path}>"


def numbered(index: int) -> str:
    """The name of a frame that has no file of its own."""
    return f"{index:06d}"
