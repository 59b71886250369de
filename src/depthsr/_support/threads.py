"""How many threads this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def thread_count() -> int:
    """The cores in the process's CPU affinity, capped by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked)) if asked.isdigit() and int(asked) > 0 else cores


@contextmanager
def threads_per_worker(count: int) -> Iterator[None]:
    """Limit the processes that start inside this. NumPy reads its limit on import, ahead of any initialiser."""
    before = dict(os.environ)
    os.environ["OMP_NUM_THREADS"] = str(count)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def limit_opencv() -> None:
    """OpenCV follows the CPU affinity, but not OMP_NUM_THREADS. A lower count that the program chose stays."""
    import cv2

    if cv2.getNumThreads() > thread_count():
        cv2.setNumThreads(thread_count())
