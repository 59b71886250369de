"""ROS's tree of coordinate frames."""

from collections import defaultdict
from typing import Any

import numpy as np

from depthsr.io.poses import Track, to_pose
from depthsr.io.recordings.bag import Bag, seconds


def transform_numbers(transform: Any) -> list[float]:
    shift, turn = transform.translation, transform.rotation
    return [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w]


class TransformTree:
    """What /tf and /tf_static say. Each link leads from a frame to its parent."""

    def __init__(self, bag: Bag) -> None:
        self._parents: dict[str, str] = {}
        samples = defaultdict(list)
        for _, _, message in bag.messages([topic for topic, kind in bag.types.items() if kind.lower() == "tfmessage"]):
            for link in message.transforms:
                child = link.child_frame_id.strip("/")
                self._parents[child] = link.header.frame_id.strip("/")
                samples[child].append([seconds(link), *transform_numbers(link.transform)])
        self._moving = {child for child, rows in samples.items() if any(row[1:] != rows[0][1:] for row in rows)}
        self._fixed = {child: to_pose(rows[0][1:]) for child, rows in samples.items()}
        self._tracks = {child: Track(samples[child], longest_gap=2.0) for child in self._moving}

    def _chain(self, frame: str) -> list[str]:
        """`frame` and its ancestors."""
        chain = [frame]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def _compose(self, children: list[str], time: float) -> np.ndarray | None:
        motion = np.eye(4)
        for child in children:
            link = self._tracks[child].at(time) if child in self._moving else self._fixed[child]
            if link is None:
                return None
            motion = link @ motion
        return motion

    def pose(self, frame: str, time: float) -> np.ndarray | None:
        """From `frame` to the root. If nothing on the way moves, the root is the camera's own body, not the world."""
        children = self._chain(frame)[:-1]
        return self._compose(children, time) if self._moving.intersection(children) else None

    def between(self, source: str, target: str, time: float) -> np.ndarray | None:
        up, down = self._chain(source), self._chain(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return None
        rise, fall = (self._compose(chain[: chain.index(common)], time) for chain in (up, down))
        return None if rise is None or fall is None else np.linalg.inv(fall) @ rise
