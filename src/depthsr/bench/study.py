"""What one run of the bench is given, and how it runs a method on a scene."""

import inspect
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

import numpy as np

from depthsr import upsampling
from depthsr.bench.baselines.pipeline import Corpus
from depthsr.bench.scenes import Scene
from depthsr.bench.shots import Shot
from depthsr.core.grid import Shape
from depthsr.io.recordings import Recording
from depthsr.sensors import Sensor

Item = TypeVar("Item")
Method = Callable[[np.ndarray, int, np.ndarray | None], np.ndarray]  # samples, scale, guide
SENSORS = {"point": Sensor("point"), "bicubic": Sensor("bicubic"), "noisy": Sensor("area", noise=3)}


@dataclass(frozen=True)
class Plan:
    """How much is run. The defaults are the papers' protocols."""

    name: str = "the papers' protocols"
    corpus: Corpus = Corpus("point")  # what the baselines train on
    blurred_too: bool = True  # repeat Zhou's comparison with a sensor that blurs
    patch_sizes: tuple[int, ...] = (3, 5, 7, 9, 11, 13)
    strides: tuple[int, ...] = (1, 2, 3, 4, 5)
    patches: int = 100_000  # for the edge dictionaries of the studies
    sequences: int = 10
    frames: int = 31
    rounds: tuple[int, ...] = (0, 1, 2, 3, 4, 6, 8, 10, 14)
    rooms: int = 8  # for each kind of camera
    crop: Shape | None = None  # only this much of each scene's middle is used


FULL = Plan()
REDUCED = Plan(
    "a reduced run on the middle 320x240 pixels of each scene",
    blurred_too=False,
    patch_sizes=(5, 9, 13),
    strides=(1, 2, 4),
    patches=10_000,
    sequences=1,
    frames=15,
    rounds=(0, 1, 2, 4, 10),
    rooms=2,
    crop=(240, 320),
)


@dataclass(frozen=True)
class Study:
    scenes: list[Scene]
    plan: Plan
    cache: Path
    own_methods: Mapping[str, Method] = field(default_factory=dict)
    recording: Recording | None = None
    shots: Mapping[str, list[Shot]] = field(default_factory=dict)  # the user's own, if any
    progress: Callable[[int, int], object] = lambda done, total: None

    def crops(self, multiple: int) -> list[Scene]:
        """The scenes as far as the plan looks at them, with sides that `multiple` divides."""
        return [
            (scene.cropped(*self.plan.crop) if self.plan.crop else scene).divisible(multiple) for scene in self.scenes
        ]

    def each(self, items: Collection[Item]) -> Iterator[Item]:
        """`items`, with progress reported."""
        for done, item in enumerate(items):
            self.progress(done, len(items))
            yield item


def built_in(method: upsampling.Method, guided: bool = False) -> Method:
    return lambda samples, scale, guide: upsampling.upsample(
        samples, scale, guide=guide if guided else None, method=method
    )


def load_method(name: str) -> Method:
    """`package.module:function`, called as function(depth, scale), with guide= too if it has that parameter."""
    try:
        function = resolve_name(name)
        guided = "guide" in inspect.signature(function).parameters
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(
            f"cannot load the method {name} ({error}); name a function as package.module:function"
        ) from error

    def method(samples: np.ndarray, scale: int, guide: np.ndarray | None) -> np.ndarray:
        options = {"guide": None if guide is None else guide.copy()} if guided else {}
        try:
            result = np.asarray(function(samples.copy(), scale, **options), np.float32)
        except Exception as error:
            raise RuntimeError(f"{name}(depth, {scale}) failed with {type(error).__name__}: {error}") from error
        if result.shape != (wanted := (len(samples) * scale, samples.shape[1] * scale)):
            raise ValueError(f"{name} gave shape {result.shape} for {samples.shape} at scale {scale}; return {wanted}")
        return result

    return method


def capture(truth: np.ndarray, sensor: str, scale: int) -> list[np.ndarray]:
    """What a sensor sees. An even cell has no centre pixel, so `point` gives a frame from each side of the centre."""
    if sensor == "point":
        return [truth[at::scale, at::scale].copy() for at in (scale // 2, (scale - 1) // 2)]
    shape = len(truth) // scale, truth.shape[1] // scale
    return [np.maximum(SENSORS[sensor].capture(truth, shape, np.random.default_rng(0)), 0.01)]  # 0 would be missing


def enlarge(
    method: Method, scene: Scene, sensor: str, scale: int, guided: bool = False
) -> tuple[list[np.ndarray], float]:
    """The result for each frame that the sensor gives, and the seconds of the quickest, which has nothing to load."""
    results, seconds = [], []
    for samples in capture(scene.whole, sensor, scale):
        start = time.perf_counter()
        results.append(method(samples, scale, scene.color if guided else None))
        seconds.append(time.perf_counter() - start)
    return results, min(seconds)
