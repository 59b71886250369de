"""Whatever a device saved, as one sequence of frames. Each layout has a file here, and a line in `layouts.py`."""

from depthsr.io.recordings.frame import Frame, Recording
from depthsr.io.recordings.opening import open_recording

__all__ = ["Frame", "Recording", "open_recording"]
