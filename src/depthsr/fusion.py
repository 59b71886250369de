"""Fuse a burst of depth frames into one large, clean map."""

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from depthsr._support.threads import limit_opencv
from depthsr.core.camera import Camera
from depthsr.core.color import as_color, white_level
from depthsr.core.depth import as_depth, valid_mask
from depthsr.core.grid import Shape, describe
from depthsr.core.holes import check_max_hole, unfilled
from depthsr.core.inputs import check_burst_inputs
from depthsr.core.limits import check_burst
from depthsr.learned.runtime import Graph, load_graph
from depthsr.learned.settings import SHIPPED, Learned
from depthsr.motion.alignment import Burst
from depthsr.motion.poses import checked_pose, pose_units, relative_pose
from depthsr.photogeometric.settings import Photogeometric
from depthsr.upsampling import in_callers_form

if TYPE_CHECKING:
    from depthsr.photogeometric.coloring import Coloring
    from depthsr.photogeometric.solver import Round

SETTINGS = {
    "learned": Photogeometric.for_network(),
    "photogeometric": Photogeometric(),
    "map-l2": Photogeometric.map_l2(),
    "map-l1": Photogeometric.map_l1(),
}
METHODS = tuple(SETTINGS)


@dataclass(frozen=True, eq=False)
class Fusion:
    """What `fuse` returns, as seen from the reference frame."""

    depth: np.ndarray  # in the frames' unit and dtype
    confidence: np.ndarray  # float32, from 0 to 1; 0 where no frame saw the pixel
    history: tuple["Round", ...]  # the solver's start, then each round
    _enlarge_color: Callable[[], np.ndarray | None] = field(repr=False)

    @cached_property
    def color(self) -> np.ndarray | None:
        """The enlarged colour, with the frames' dtype and channels; None without colours. Computed when first read."""
        return self._enlarge_color()

    def __reduce__(self) -> tuple[Any, ...]:
        """To cross to another process, the colour is computed and the frames stay behind."""
        return Fusion, (self.depth, self.confidence, self.history, partial(copy, self.color))


def fuse(
    depths: Iterable[ArrayLike],
    colors: Iterable[ArrayLike] | None = None,
    scale: float | None = None,
    *,
    size: Shape | None = None,
    reference: int | None = None,
    method: str | Photogeometric | Learned = "learned",
    camera: Camera | None = None,
    poses: Iterable[ArrayLike | None] | None = None,
    depth_scale: float | None = None,
    disparity: bool = False,
    stretch: bool = False,
    fill_holes: bool = False,
    max_hole: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Fusion:
    """Fuse frames of one scene, taken from slightly different places, into one larger depth map.

    Args:
        depths: The frames, each (height, width), as a list or one stacked array, in any unit and dtype.
        colors: One registered image per frame, of the depth's size or larger, with any number of channels last.
        scale: How many times larger the result is. `size`, as (height, width), overrides it. With neither, the result
            takes the colours' size.
        reference: The index of the frame whose view the result shows; the middle one by default.
        method: A name from `METHODS`, `Photogeometric` settings, or `Learned(path)` for a fusion network of your own.
        camera: The intrinsics, for any image size. With them the camera's motion is fitted as a rigid one.
        poses: One 4x4 camera-to-world matrix in metres, or None, per frame. They need only be roughly right.
        depth_scale: Stored units per metre, which ties `poses` to the depth: 1000 for integers by default, else 1.
        disparity: The frames hold disparity in pixels, which grows with the image.
        stretch: The depth covers the whole of the colours, or of `size`, at another aspect ratio.
        fill_holes: Also fill the pixels that no frame saw.
        max_hole: Fill only those of them that lie in holes at most this wide, in the frames' pixels.
        progress: Called with (steps done, steps in all).

    >>> frames = np.random.default_rng(0).normal(1500, 5, (5, 24, 32)).astype(np.uint16)
    >>> fuse(frames, scale=2).depth.shape
    (48, 64)
    """
    # These bring Numba, which is slow to load.
    from depthsr.learned.refinement import refine
    from depthsr.photogeometric.reconstruction import Reconstruction

    limit_opencv()
    check_max_hole(max_hole)
    settings, network = _choose(method)
    frames, pictures, index = _checked_frames(depths, colors, reference)
    inputs, camera = check_burst_inputs(frames, pictures[0].shape if pictures else None, camera, scale, size, stretch)
    motions = _given_motions(poses, camera, frames, index, depth_scale, disparity)
    white, intrinsics = white_level(pictures[index]) if pictures else 1.0, None if camera is None else camera.matrix
    burst = Burst(inputs.values, pictures, index, white, disparity, intrinsics, motions)
    tick = _counter(progress, len(frames) + settings.rounds + 1 + (network is not None))

    reconstruction = Reconstruction(burst, inputs.shape, settings, tick)
    depth = reconstruction.solve()
    if network:
        depth = refine(reconstruction, network)
        tick()
    seen = reconstruction.seen()
    confidence = reconstruction.confidence(depth) * seen
    depth[unfilled(~seen, fill_holes, max_hole and max_hole * inputs.shape[1] / inputs.values.shape[2])] = np.nan
    color = partial(_enlarged_color, reconstruction.coloring, settings.rounds, white)
    return Fusion(in_callers_form(depth, inputs, disparity), confidence, tuple(reconstruction.history), color)


def _choose(method: Any) -> tuple[Photogeometric, Graph | None]:
    """The solver's settings, and the network that refines its result, if any."""
    if isinstance(method, Photogeometric):
        return method, None
    if not isinstance(method, Learned) and not (isinstance(method, str) and method in METHODS):
        raise ValueError(f"method is {method!r}; choose one of {', '.join(METHODS)}, or pass Photogeometric or Learned")
    if isinstance(method, str) and method != "learned":
        return SETTINGS[method], None
    path = SHIPPED / "fusion.onnx" if method in ("learned", Learned()) else method.path  # type: ignore[union-attr]
    return SETTINGS["learned"], load_graph(path, kind="burst")


def _checked_frames(
    depths: Iterable[ArrayLike], colors: Iterable[ArrayLike] | None, reference: int | None
) -> tuple[list[np.ndarray], list[np.ndarray] | None, int]:
    frames = _same_frames(depths, as_depth, "depth")
    pictures = None if colors is None else _same_frames(colors, as_color, "colour")
    _check_count(pictures, len(frames), "colour frame")
    index = _reference_index(reference, len(frames))
    if not valid_mask(frames[index]).any():
        raise ValueError(
            f"the reference, depth frame {index}, has no valid pixel: all are 0, NaN, inf or 65535; "
            "choose another reference, or check the files and their unit"
        )
    return frames, pictures, index


def _same_frames(
    frames: Iterable[ArrayLike], check: Callable[[ArrayLike, str], np.ndarray], kind: str
) -> list[np.ndarray]:
    """Checked copies of the frames, which must all be like the first. A caller may reuse its buffers afterwards."""
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise TypeError(f"the {kind} frames must be a list of arrays or one stacked array, not {type(frames).__name__}")
    if isinstance(frames, np.ndarray) and frames.ndim < 3:
        raise ValueError(f"the {kind} frames have shape {frames.shape}; pass a list of frames, or use upsample for one")
    checked: list[np.ndarray] = []
    for index, frame in enumerate(frames):
        array = check(frame, f"{kind} frame {index}")
        check_burst(len(frames) if isinstance(frames, Sequence | np.ndarray) else index + 1, array.shape)
        first = checked[0] if checked else array
        if array.shape[:2] != first.shape[:2]:
            raise ValueError(
                f"{kind} frame {index} is {describe(array.shape)}, but frame 0 is {describe(first.shape)}; "
                "pass frames of one size"
            )
        if array.shape != first.shape or not _same_unit(array.dtype, first.dtype):
            raise ValueError(
                f"{kind} frame {index} is {array.dtype} of shape {array.shape}, but frame 0 is {first.dtype} of shape "
                f"{first.shape}; pass frames with the same channels, unit and dtype"
            )
        checked.append(array.copy())
    if not checked:
        raise ValueError(f"there are no {kind} frames; pass at least one")
    return checked


def _same_unit(one: np.dtype, other: np.dtype) -> bool:
    """Floats of any width agree, but 8 and 16 bits hold different ranges."""
    return one.kind == other.kind and (one.kind == "f" or one.itemsize == other.itemsize)


def _check_count(items: Sequence[object] | None, count: int, name: str) -> None:
    if items is not None and len(items) != count:
        alone = f"depth frame {len(items)} has no {name}" if len(items) < count else f"{name} {count} has no depth"
        raise ValueError(f"there are {count} depth frames and {len(items)} {name}s, so {alone}; pass one for each")


def _reference_index(reference: Any, count: int) -> int:
    if reference is None:
        return count // 2
    if not isinstance(reference, Integral) or not -count <= int(reference) < count:
        raise ValueError(f"reference is {reference!r}; pass the index of a frame, from 0 to {count - 1}")
    return int(reference) % count


def _given_motions(
    poses: Iterable[ArrayLike | None] | None,
    camera: Camera | None,
    frames: list[np.ndarray],
    reference: int,
    depth_scale: float | None,
    disparity: bool,
) -> list[np.ndarray | None] | None:
    """Each frame's motion to the reference, in the depth's unit. For disparity, only turns count."""
    units = pose_units(frames[0].dtype, depth_scale) * (not disparity)
    if poses is None:
        return None
    if camera is None:
        raise ValueError("poses need intrinsics; pass camera= as well, or leave the poses out")
    known = [checked_pose(pose, f"pose {index}") for index, pose in enumerate(poses)]
    _check_count(known, len(frames), "pose")
    return [relative_pose(pose, known[reference], units) for pose in known]


def _counter(progress: Callable[[int, int], None] | None, total: int) -> Callable[[], None]:
    """A function that any thread may call after each step."""
    done, counting = itertools.count(1), threading.Lock()

    def tick() -> None:
        if progress:
            with counting:
                progress(next(done), total)

    return tick


def _enlarged_color(coloring: "Coloring | None", rounds: int, white: float) -> np.ndarray | None:
    if coloring is None:
        return None
    color, dtype = np.moveaxis(coloring.after(rounds), 0, -1) * white, coloring.frames[0].dtype
    if dtype.kind != "f":
        color = np.rint(color, dtype=np.float64 if dtype.itemsize > 2 else None).clip(
            np.iinfo(dtype).min, np.iinfo(dtype).max
        )
    return np.ascontiguousarray(color[..., 0] if color.shape[2] == 1 else color, dtype)
