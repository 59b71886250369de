"""Simulated depth cameras."""

from depthsr.sensors.generic import Sensor

__all__ = ["Sensor"]
