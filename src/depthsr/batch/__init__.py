"""Many frames, on any Executor."""

from depthsr.batch.jobs import Fuse, Upsample
from depthsr.batch.running import Report, run

__all__ = ["Fuse", "Report", "Upsample", "run"]
