"""ROS's tree of coordinate frames."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from depthsr.io.poses import interpolate, to_poses
from depthsr.io.ros.bag import Bag, frame_id, seconds

_LONGEST_GAP = 2.0  # seconds: a map's link to the odometry is updated seldom
Motions = Sequence[np.ndarray | None]


def transform_numbers(transform: Any) -> list[float]:
    shift, turn = transform.translation, transform.rotation
    return [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w]


class TransformTree:
    """What /tf and /tf_static say. Each link leads from a frame to its parent."""

    def __init__(self, bag: Bag) -> None:
        self._parents: dict[str, str] = {}
        self._samples = defaultdict(list)
        for message in bag.messages([topic for topic, kind in bag.types.items() if kind.lower() == "tfmessage"]):
            for link in message.transforms:
                child = link.child_frame_id.strip("/")
                self._parents[child] = frame_id(link)
                self._samples[child].append([seconds(link), *transform_numbers(link.transform)])
        self._moving = {child for child, rows in self._samples.items() if any(row[1:] != rows[0][1:] for row in rows)}

    def _chain(self, frame: str) -> list[str]:
        """`frame` and its ancestors."""
        chain = [frame]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def _compose(self, children: list[str], times: Sequence[float]) -> Motions:
        motions: Motions = [np.eye(4)] * len(times)
        for child in children:
            rows, moves = self._samples[child], child in self._moving
            links = interpolate(rows, times, _LONGEST_GAP) if moves else to_poses(rows[0][1:]) * len(times)
            motions = [None if a is None or b is None else a @ b for a, b in zip(links, motions, strict=True)]
        return motions

    def poses(self, frame: str, times: Sequence[float]) -> Motions:
        """From `frame` to the root. If nothing on the way moves, the root is the camera's own body, not the world."""
        children = self._chain(frame)[:-1]
        return self._compose(children, times) if self._moving.intersection(children) else [None] * len(times)

    def between(self, source: str, target: str, times: Sequence[float]) -> Motions:
        up, down = self._chain(source), self._chain(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return [None] * len(times)
        rises, falls = (self._compose(chain[: chain.index(common)], times) for chain in (up, down))
        return [None if a is None or b is None else np.linalg.inv(b) @ a for a, b in zip(rises, falls, strict=True)]
