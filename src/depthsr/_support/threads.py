"""How many threads this process may use."""

import os
from collections.abc import Callable
from typing import TypeVar

First = TypeVar("First")
Second = TypeVar("Second")


def thread_count() -> int:
    """The cores in the process's CPU affinity, capped by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked)) if asked.isdigit() and int(asked) > 0 else cores


def side_by_side(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """The results of both, from two threads if we may use two."""
    from concurrent.futures import ThreadPoolExecutor

    if thread_count() == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(second)
        return first(), later.result()


def limit_opencv() -> None:
    """OpenCV follows the CPU affinity, but not OMP_NUM_THREADS. A lower count that the program chose stays."""
    import cv2

    if cv2.getNumThreads() > thread_count():
        cv2.setNumThreads(thread_count())
