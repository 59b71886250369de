"""What is done to each frame of a recording: registration where it is needed, then enlargement or fusion."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from depthsr._support.threads import limit_opencv
from depthsr.batch.views import View, known_camera, known_unit
from depthsr.core.depth import restore, to_float, valid_mask, without
from depthsr.core.grid import Shape, describe, output_shape
from depthsr.core.holes import check_max_hole
from depthsr.edge_guided import EdgeGuided
from depthsr.io.recordings import Frame
from depthsr.learned import Learned
from depthsr.upsampling import Method, choose_method, upsample

Render = Callable[[int], View]
Progress = Callable[[int, int], None] | None

# A stream starts afresh at every segment, a little early, so that segments can run in any order and be resumed.
SEGMENT, WARM_UP = 150, 15


@dataclass(frozen=True)
class Job:
    """The settings that all jobs share. Those without a comment are as in `upsample`."""

    scale: float | None = None
    size: Shape | None = None
    fill_holes: bool = False
    disparity: bool = False
    baseline: float | None = None  # of the stereo pair in metres, to turn disparity into points
    ray_length: bool = False  # the values are distances from the camera's centre; the result is depth along its axis
    _: KW_ONLY
    stretch: bool = False
    max_hole: float | None = None
    min_confidence: float | None = None  # pixels of a lower confidence become missing
    with_confidence: bool = False  # `run` sets this where the output needs each result's confidence

    def __post_init__(self) -> None:
        if self.baseline is not None and not (self.disparity and 0 < self.baseline < math.inf):
            raise ValueError(f"baseline= is {self.baseline}; give a length in metres, together with disparity=True")
        if self.disparity and self.ray_length:
            raise ValueError("the values cannot be both disparity and ray lengths; give one of the two")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise ValueError(f"min_confidence= is {self.min_confidence}; give a number from 0 to 1")
        check_max_hole(self.max_hole)

    @property
    def gives_confidence(self) -> bool:
        return True

    @property
    def compiles(self) -> bool:
        """Whether the job runs Numba kernels, which are compiled on their first use."""
        return True

    @property
    def files(self) -> list[Any]:
        """The weights or the dictionary that its method reads."""
        named = (getattr(getattr(self, "method", None), name, None) for name in ("path", "dictionary"))
        return [path for path in named if isinstance(path, str | os.PathLike)]

    def context(self, index: int, count: int) -> range:
        """The frames, out of `count`, that the result for frame `index` depends on."""
        raise NotImplementedError

    def start(self, frames: Sequence[Frame]) -> Render:
        """A function that gives the result for one of `frames`, a context, by its index. Indices must rise."""
        raise NotImplementedError

    def result(self, frames: Sequence[Frame], index: int) -> View:
        """The result for one of a recording's frames."""
        context = self.context(index, len(frames))
        return self.start(frames[context.start : context.stop])(index - context.start)

    def choose_one(self, chosen: range, reference: int | None, count: int) -> tuple[int, range]:
        """Where the `chosen` of `count` frames give one result: the frame whose view it shows, and its context."""
        if len(chosen) > 1:
            raise ValueError(f"there are {len(chosen)} frames; give a folder as the output, or choose one with frames=")
        return chosen[0], self.context(chosen[0], count)

    def one(self, frames: Sequence[Frame], index: int, progress: Progress) -> View:
        """That one result."""
        return self.start(frames)(index)

    def check_geometry(self, frame: Frame, purpose: str, with_camera: bool = True) -> None:
        """Find out before the work, not after it, that the unit or the camera is unknown."""
        if with_camera:
            known_camera(frame.calibration, purpose)
        if not self.disparity:
            known_unit(frame.depth_scale, purpose)

    def prepare(self, frame: Frame) -> tuple[View, Shape]:
        """The frame as the methods take it, and the output's shape."""
        frame = replace(frame)  # The caller's frame must not keep the pixels.
        limit_opencv()
        view = View.of(frame, self.stretch)
        if self.disparity:
            stereo = frame.calibration
            baseline, offset = (stereo.baseline, stereo.disparity_offset) if stereo else (None, 0.0)
            view = replace(view, disparity=True, baseline=self.baseline or baseline, disparity_offset=offset)
        if self.ray_length:
            view = view.along_axis()
        if frame.needs_registration and frame.color is not None:
            # The output shows the colour camera's view; a scale refers to the depth's width.
            (height, width), across = frame.color.shape[:2], frame.depth.shape[1]
            given = self.scale is not None or self.size is not None
            base = max(round(across * height / width), 1), across
            shape = output_shape(base, self.scale, self.size) if given else (height, width)
            return view.registered(frame, shape), shape
        color = view.read_color()
        guide = None if color is None else color.shape
        shape = output_shape(view.depth.shape, self.scale, self.size, guide, self.stretch)
        if self.disparity and view.depth.dtype.kind != "f":
            view = replace(view, depth=_with_headroom(view.depth, shape[1] / view.depth.shape[1]))
        return view, shape

    def _options(self, method: Any) -> dict[str, Any]:
        """The arguments that `upsample`, `Stream` and `fuse` share."""
        options = {"fill_holes": self.fill_holes, "disparity": self.disparity, "stretch": self.stretch}
        return options | {"max_hole": self.max_hole} | ({} if method is None else {"method": method})

    def _finish(self, view: View, depth: np.ndarray, confidence: np.ndarray | None) -> View:
        """`view` with a method's result, from which the doubtful pixels are dropped."""
        if self.min_confidence and confidence is not None:
            doubtful = confidence < self.min_confidence
            depth, confidence = without(depth, doubtful), np.where(doubtful, np.float32(0), confidence)
        return replace(view, depth=depth, confidence=confidence)


def _with_headroom(disparity: np.ndarray, growth: float) -> np.ndarray:
    """`disparity` in an integer type that also holds its enlarged values."""
    values = to_float(disparity)
    needed = np.min_scalar_type(int(np.nanmax(np.abs(values), initial=0) * growth) + 1)
    return restore(values, np.promote_types(disparity.dtype, needed))


def _check_readings(view: View) -> None:
    if not valid_mask(view.depth).any():
        raise ValueError(
            f"{view.name} has no valid pixel: each is 0, NaN, inf or 65535, or is declared missing; "
            "check the file, and any invalid= or valid_range=, which are in its stored units"
        )


@dataclass(frozen=True)
class Upsample(Job):
    """The job that enlarges each frame on its own, or with `temporal` through a `Stream`.

    Settings without a note are those of `upsample`.

    >>> Upsample(scale=4, method="fast").context(7, count=100)
    range(7, 8)
    """

    method: Method | None = None  # by default that of `upsample`, or of `Stream`
    device: str = "cpu"
    temporal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        choose_method(self.method or "learned", self.device, self._needs_confidence)

    @property
    def gives_confidence(self) -> bool:
        return isinstance(choose_method(self.method or "learned"), Learned)

    @property
    def _needs_confidence(self) -> bool:
        return self.with_confidence or self.min_confidence is not None

    @property
    def compiles(self) -> bool:
        return self.temporal or isinstance(choose_method(self.method or "learned"), EdgeGuided)

    def context(self, index: int, count: int) -> range:
        first = index - index % SEGMENT
        return range(max(first - WARM_UP, 0), min(first + SEGMENT, count)) if self.temporal else range(index, index + 1)

    def start(self, frames: Sequence[Frame]) -> Render:
        enlarge, pushed = self.streaming() if self.temporal else self._enlarge, 0

        def render(index: int) -> View:
            nonlocal pushed
            earlier, pushed = frames[pushed:index], index + 1
            for frame in earlier:
                _unless_broken(enlarge, frame)
            return enlarge(frames[index])

        return render

    def _enlarge(self, frame: Frame) -> View:
        view, shape = self.prepare(frame)
        _check_readings(view)
        big = upsample(view.depth, guide=view.read_color(), confidence=view.confidence, **self._arguments(shape))
        return self._finish(view, *self._paired(big))

    def _arguments(self, shape: Shape) -> dict[str, Any]:
        own = {"size": shape, "device": self.device, "return_confidence": self._needs_confidence}
        return self._options(self.method) | own

    def _paired(self, result: Any) -> tuple[np.ndarray, np.ndarray | None]:
        return result if self._needs_confidence else (result, None)

    def streaming(self) -> Callable[[Frame], View]:
        """A function that takes a camera's frames in their order. It starts afresh when their size changes."""
        from depthsr.streaming import Stream

        stream: Stream | None = None
        mode = None

        def push(frame: Frame) -> View:
            nonlocal stream, mode
            view, shape = self.prepare(frame)
            camera = view.read_camera()  # A live camera's may come after its first frame.
            now = view.depth.shape, shape, camera is None, view.depth_scale
            if stream is None or now != mode:
                stream, mode = Stream(camera=camera, depth_scale=view.depth_scale, **self._arguments(shape)), now
            pose = view.pose if camera and view.depth_scale else None
            return self._finish(view, *self._paired(stream.push(view.depth, view.read_color(), view.confidence, pose)))

        return push


@dataclass(frozen=True)
class Fuse(Job):
    """The job that fuses each frame with its neighbours, `window` frames in all.

    Settings without a note are those of `fuse`.

    >>> Fuse(scale=2, window=5).context(7, count=100)
    range(5, 10)
    """

    method: Any = None  # by default that of `fuse`
    window: int = 7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window < 1:
            raise ValueError(f"window= is {self.window}; give 1 frame or more")

    def context(self, index: int, count: int) -> range:
        first = max(min(index - self.window // 2, count - self.window), 0)
        return range(first, min(first + self.window, count))

    def start(self, frames: Sequence[Frame]) -> Render:
        def render(index: int) -> View:
            own, shape = self.prepare(frames[index])

            def usable(others: Sequence[Frame]) -> list[View]:
                prepared = (_unless_broken(self.prepare, frame) for frame in others)
                return [view for view, _ in filter(None, prepared) if _sizes(view) == _sizes(own)]

            before = usable(frames[:index])
            return self._fuse([*before, own, *usable(frames[index + 1 :])], len(before), shape)

        return render

    def choose_one(self, chosen: range, reference: int | None, count: int) -> tuple[int, range]:
        index = chosen[len(chosen) // 2] if reference is None else reference + count * (reference < 0)
        if index not in chosen:
            raise ValueError(f"reference= is {reference}; give one of the frames {chosen[0]} to {chosen[-1]}")
        context = self.context(chosen.index(index), len(chosen))
        return index, chosen[context.start : context.stop]

    def one(self, frames: Sequence[Frame], index: int, progress: Progress) -> View:
        """No other result would report a broken frame, so here it is an error."""
        prepared = [self.prepare(frame) for frame in frames]
        return self._fuse([view for view, _ in prepared], index, prepared[index][1], progress)

    def _fuse(self, views: Sequence[View], reference: int, shape: Shape, progress: Progress = None) -> View:
        from depthsr.fusion import fuse

        own = views[reference]
        _check_readings(own)
        if odd := next((view for view in views if _sizes(view) != _sizes(own)), None):
            raise ValueError(f"{odd.name} is {_sizes(odd)}, but {own.name} is {_sizes(own)}; give frames of one size")
        camera = own.read_camera()
        colors: list[Any] = [view.read_color() for view in views]
        fusion = fuse(
            [view.depth if view.confidence is None else np.where(view.confidence > 0, view.depth, 0) for view in views],
            None if colors[reference] is None else colors,
            size=shape,
            reference=reference,
            camera=camera,
            poses=[view.pose for view in views] if camera and own.depth_scale else None,
            depth_scale=own.depth_scale,
            progress=progress,
            **self._options(self.method),
        )
        return self._finish(replace(own, read_color=lambda: fusion.color), fusion.depth, fusion.confidence)


def _sizes(view: View) -> str:
    color = view.read_color()
    return describe(view.depth.shape) + ("" if color is None else f" with {describe(color.shape)} colour")


def _unless_broken(work: Callable[[Frame], Any], frame: Frame) -> Any:
    """A broken neighbour is done without; it is reported when its own result is asked for."""
    try:
        return work(frame)
    except (ValueError, OSError):
        return None
