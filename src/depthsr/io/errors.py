"""One kind of error for a broken file, whichever library met it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from depthsr.core.limits import MAX_CHANNELS, check_pixels

PathLike = str | os.PathLike[str]
_LISTED = 10  # names in one message


class Refusal(ValueError):
    """An error whose message already names the file, the cause and the remedy."""


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the file."""
    try:
        yield
    except (Refusal, ImportError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
        cause = " ".join(cause.split())[:200]
        raise Refusal(
            f"{path} cannot be read as {kind} ({cause}); check that it is whole, or export it again"
        ) from error


def check_header(shape: Sequence[int], path: PathLike) -> None:
    """Refuse the (height, width, channels...) that a header claims, before the pixels are allocated."""
    sides = [int(n) for n in shape if n != 1] + [1, 1]
    if len(sides) > 5 or (len(sides) == 5 and sides[2] > MAX_CHANNELS) or min(sides) < 1:
        raise Refusal(f"{path} holds an array of shape {tuple(shape)}; save one map of (height, width) per file")
    try:
        check_pixels(sides, str(path))
        if len(sides) == 5:
            check_pixels((sides[0], sides[1] * sides[2] // 4), f"{path}, counting its {sides[2]} channels,")
    except ValueError as error:
        raise Refusal(str(error)) from None


def check_unpacked(size: int, limit: int, name: object, remedy: str) -> None:
    if size > limit:
        raise Refusal(f"{name} unpacks past the limit of {limit // 2**20} MB for its size; {remedy}")


def choose(candidates: Sequence[str], wanted: str | None, path: PathLike, kind: str, argument: str) -> str:
    """The array, channel or topic that was asked for, or else the only one that there is."""
    if not candidates:
        raise Refusal(f"{path} holds no {kind}; check that it is the right file")
    if wanted is None and len(candidates) > 1:
        raise Refusal(f"{path} holds more than one {kind}: {', '.join(candidates)}; choose with {argument}=")
    if wanted is not None and wanted not in candidates:
        raise Refusal(f"{path} has no {kind} named {wanted}; choose from: {', '.join(candidates)}")
    return wanted or candidates[0]


def listing(names: Sequence[object]) -> str:
    """The first few of `names`, for a message."""
    rest = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(map(str, names[:_LISTED])) + rest
