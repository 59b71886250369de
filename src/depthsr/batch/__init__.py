"""Many frames, on any Executor."""

from depthsr.batch.jobs import Fuse, Upsample
from depthsr.batch.running import run
from depthsr.batch.tasks import Report

__all__ = ["Fuse", "Report", "Upsample", "run"]
