"""What is done to each frame of a recording: registration where it is needed, then enlargement or fusion."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from depthsr._support.threads import limit_opencv
from depthsr.core.depth import restore, to_float, valid_mask
from depthsr.core.grid import Shape, describe, output_shape
from depthsr.edge_guided import EdgeGuided
from depthsr.io.recordings import Frame
from depthsr.io.views import View
from depthsr.upsampling import Method, choose_method, upsample

Render = Callable[[int], View]

# A stream starts afresh at every stretch, a little early, so that stretches can run in any order and be resumed.
STRETCH, WARM_UP = 150, 15


@dataclass(frozen=True)
class Job:
    """The settings that all jobs share. `scale`, `size`, `fill_holes` and `disparity` are as in `upsample`."""

    scale: float | None = None
    size: Shape | None = None
    fill_holes: bool = False
    disparity: bool = False
    baseline: float | None = None  # of the stereo pair in metres, to turn disparity into points
    ray_length: bool = False  # the values are distances from the camera's centre; the result is depth along its axis

    def __post_init__(self) -> None:
        if self.baseline is not None and not (self.disparity and 0 < self.baseline < math.inf):
            raise ValueError(f"the baseline is {self.baseline}; give a length in metres, together with --disparity")
        if self.disparity and self.ray_length:
            raise ValueError("the values cannot be both disparity and ray lengths; give one of the two")

    @property
    def compiles(self) -> bool:
        """Whether the job runs Numba kernels, which are compiled on their first use."""
        return True

    def context(self, index: int, count: int) -> range:
        """The frames, out of `count`, that the result for frame `index` depends on."""
        return range(index, index + 1)

    def start(self, frames: Sequence[Frame]) -> Render:
        """A function that gives the result for one of `frames`, a context, by its index. Indices must rise."""
        raise NotImplementedError

    def result(self, frames: Sequence[Frame], index: int) -> View:
        """The result for one of a recording's frames."""
        context = self.context(index, len(frames))
        return self.start(frames[context.start : context.stop])(index - context.start)

    def prepare(self, frame: Frame) -> tuple[View, Shape]:
        """The frame as the methods take it, and the output's shape."""
        frame = replace(frame)  # The caller's frame must not keep the pixels.
        limit_opencv()
        view = View.of(frame)
        if self.disparity:
            stereo = frame.calibration
            baseline, offset = (stereo.baseline, stereo.disparity_offset) if stereo else (None, 0.0)
            view = replace(view, disparity=True, baseline=self.baseline or baseline, disparity_offset=offset)
        if self.ray_length:
            view = view.along_axis()
        if frame.extrinsics is not None and frame.color is not None and frame.calibration and frame.color_calibration:
            # The output shows the colour camera's view; a scale refers to the depth's width.
            (height, width), across = frame.color.shape[:2], frame.depth.shape[1]
            given = self.scale is not None or self.size is not None
            base = max(round(across * height / width), 1), across
            shape = output_shape(base, self.scale, self.size) if given else (height, width)
            return view.registered(frame, shape), shape
        color = view.read_color()
        shape = output_shape(view.depth.shape, self.scale, self.size, None if color is None else color.shape)
        if self.disparity and view.depth.dtype.kind != "f":
            view = replace(view, depth=_with_headroom(view.depth, shape[1] / view.depth.shape[1]))
        return view, shape


def _with_headroom(disparity: np.ndarray, growth: float) -> np.ndarray:
    """`disparity` in an integer type that also holds its enlarged values."""
    values = to_float(disparity)
    needed = np.min_scalar_type(int(np.nanmax(np.abs(values), initial=0) * growth) + 1)
    return restore(values, np.promote_types(disparity.dtype, needed))


def _check_readings(view: View) -> None:
    if not valid_mask(view.depth).any():
        raise ValueError(f"{view.name} has no valid pixel: each is 0, NaN, inf or 65535; check the file")


@dataclass(frozen=True)
class Upsample(Job):
    """Enlarge each frame on its own, or with `temporal` through a `Stream`."""

    method: Method | None = None  # by default that of `upsample`, or of `Stream`
    device: str = "cpu"
    temporal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        choose_method(self.method or "learned", self.device)

    @property
    def compiles(self) -> bool:
        return isinstance(choose_method(self.method or "learned"), EdgeGuided)

    def context(self, index: int, count: int) -> range:
        first = index - index % STRETCH
        return range(max(first - WARM_UP, 0), min(first + STRETCH, count)) if self.temporal else range(index, index + 1)

    def start(self, frames: Sequence[Frame]) -> Render:
        options: dict[str, Any] = {"fill_holes": self.fill_holes, "disparity": self.disparity, "device": self.device}
        options |= {} if self.method is None else {"method": self.method}
        if self.temporal:
            return self._start_stream(frames, options)

        def render(index: int) -> View:
            view, shape = self.prepare(frames[index])
            _check_readings(view)
            big = upsample(view.depth, guide=view.read_color(), size=shape, confidence=view.confidence, **options)
            return replace(view, depth=big, confidence=None)

        return render

    def _start_stream(self, frames: Sequence[Frame], options: dict[str, Any]) -> Render:
        from depthsr.streaming import Stream

        stream: Stream | None = None
        pushed = 0

        def push(frame: Frame) -> View:
            nonlocal stream
            view, shape = self.prepare(frame)
            stream = stream or Stream(size=shape, **options)
            return replace(view, depth=stream.push(view.depth, view.read_color(), view.confidence), confidence=None)

        def render(index: int) -> View:
            nonlocal pushed
            earlier, pushed = frames[pushed:index], index + 1
            for frame in earlier:
                _unless_broken(push, frame)
            return push(frames[index])

        return render


@dataclass(frozen=True)
class Fuse(Job):
    """Fuse each frame with its neighbours, `window` frames in all."""

    method: Any = None  # by default that of `fuse`
    window: int = 7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window < 1:
            raise ValueError(f"the window is {self.window}; give 1 frame or more")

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
            return self.fuse([*before, own, *usable(frames[index + 1 :])], len(before), shape)

        return render

    def fuse(
        self, views: Sequence[View], reference: int, shape: Shape, progress: Callable[[int, int], None] | None = None
    ) -> View:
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
            disparity=self.disparity,
            fill_holes=self.fill_holes,
            progress=progress,
            **({} if self.method is None else {"method": self.method}),
        )
        return replace(own, depth=fusion.depth, read_color=lambda: fusion.color, confidence=fusion.confidence)


def _sizes(view: View) -> str:
    color = view.read_color()
    return describe(view.depth.shape) + ("" if color is None else f" with {describe(color.shape)} colour")


def _unless_broken(work: Callable[[Frame], Any], frame: Frame) -> Any:
    """A broken neighbour is done without; it is reported when its own result is asked for."""
    try:
        return work(frame)
    except (ValueError, OSError):
        return None
