import numpy as np
import pytest

from depthsr.bursts import simulate_burst
from depthsr.scenes import generate_scene
from depthsr.sensors import Sensor


@pytest.fixture(scope="session")
def scene():
    return generate_scene(np.random.default_rng(3), (192, 256))


@pytest.fixture(scope="session")
def capture(scene):
    """Makes noisy bursts of the scene, at a quarter of its size."""

    def capture(frames=12, **options):
        options.setdefault("sensor", Sensor(blur=0.28, noise=0.01 * float(np.ptp(scene.depth))))
        return simulate_burst(scene.depth, scene.color, (48, 64), np.random.default_rng(0), frames=frames, **options)

    return capture


@pytest.fixture(scope="session")
def error(scene):
    """The mean error of an estimate of the scene, away from the border."""
    return lambda depth: float(np.abs(depth - scene.depth)[8:-8, 8:-8].mean())


@pytest.fixture(scope="session")
def passing_block():
    """Makes frames of a block at 1 m that moves across a wall at 3 m, and their grey photos."""

    def passing_block(speed, noise=0.0):
        rng, depths = np.random.default_rng(0), np.full((8, 32, 64), 3, np.float32)
        for index, depth in enumerate(depths):
            depth[10:22, 4 + speed * index :][:, :10] = 1
        photos = np.where(depths < 2, 200, rng.integers(60, 90, (32, 64))).astype(np.uint8)
        return depths, depths + rng.normal(0, noise, depths.shape).astype(np.float32), photos

    return passing_block
