"""How inner loops are compiled and spread over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from numba import njit

from depthsr._support.threads import thread_count

Result = TypeVar("Result")

# Every fast-math liberty but those that assume away NaN and infinity.
_compile = partial(njit, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, and keep the result on disk if there is a place for it."""
    try:
        return _compile(function, cache=True)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return _compile(function)


def in_blocks(work: Callable[[int, int], Result], count: int, block: int) -> list[Result]:
    """`work(start, stop)` for consecutive blocks that cover `range(count)`, on as many threads as we may use."""
    starts = range(0, count, block)
    stops = [min(start + block, count) for start in starts]
    if min(thread_count(), len(starts)) <= 1:
        return list(map(work, starts, stops))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, starts, stops))
