"""Every kind of simulated sensor, by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from depthsr.core.grid import Shape, shrunk
from depthsr.scenes.viewpoints import Viewpoint
from depthsr.sensors.ideal import Ideal
from depthsr.sensors.lidar import ScanningLidar
from depthsr.sensors.phone import Phone
from depthsr.sensors.stereo import Stereo
from depthsr.sensors.structured_light import StructuredLight
from depthsr.sensors.time_of_flight import TimeOfFlight


class Device(Protocol):
    def capture(self, view: Viewpoint, shape: Shape, rng: Generator) -> np.ndarray:
        """One frame of this (height, width), registered to the view: float32 metres, NaN where missing."""


class Kind(NamedTuple):
    random: Callable[[Generator, Viewpoint], Device]  # draws one device that suits the scene
    scale: float  # how much smaller than its photo its depth usually is

    def shape_for(self, photo: Shape, scale: float | None = None) -> Shape:
        return shrunk(photo, scale or self.scale)


KINDS = {
    "stereo": Kind(Stereo.random, 1),
    "active-stereo": Kind(partial(Stereo.random, projector=True), 1),
    "structured-light": Kind(StructuredLight.random, 1),
    "phone": Kind(Phone.random, 4),
    "tof": Kind(TimeOfFlight.random, 2),
    "zones": Kind(partial(TimeOfFlight.random, zones=True), 40),
    "lidar": Kind(ScanningLidar.random, 1),
    "point": Kind(partial(Ideal.random, kernel="point"), 4),
    "bicubic": Kind(partial(Ideal.random, kernel="bicubic"), 4),
    "noisy": Kind(partial(Ideal.random, kernel="area", noisy=True), 4),
}
