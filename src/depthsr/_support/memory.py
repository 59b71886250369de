"""Spare the page faults of a loop that allocates the same arrays for every frame."""

import numpy as np


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc keeps smaller ones for reuse. Elsewhere this does nothing."""
    np.empty(30 * 2**20, np.uint8)
