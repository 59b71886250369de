"""The largest input that we take. Each check runs before the memory is allocated."""

from collections.abc import Sequence

MAX_PIXELS = 2**27  # 134 megapixels: four 8K frames
MAX_CHANNELS = 64


def check_pixels(shape: Sequence[int], name: str) -> None:
    """Refuse an image whose (height, width) is past the limit."""
    height, width = int(shape[0]), int(shape[1])
    if height * width > MAX_PIXELS:
        raise ValueError(
            f"{name} is {width}x{height}, past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "crop it or use a smaller size"
        )


MAX_BURST_PIXELS = 2**28  # in all the frames that are fused at once: 870 frames of 640x480


def check_burst(count: int, shape: Sequence[int]) -> None:
    """Refuse `count` frames of this (height, width) if they are past the limit together."""
    if count * int(shape[0]) * int(shape[1]) > MAX_BURST_PIXELS:
        raise ValueError(
            f"{count} frames of {shape[1]}x{shape[0]} are past the limit of {MAX_BURST_PIXELS // 10**6} megapixels "
            "in one burst; use fewer frames"
        )


MAX_FRAMES = 2_000_000  # in one recording: 18 hours at 30 frames a second
MAX_TEXT_BYTES = 2**28  # an index or pose file
MAX_CAMERA_BYTES = 2**18  # a camera or matrix file
MAX_DICTIONARY_BYTES = 2**26  # an edge dictionary, unpacked
MAX_MEMBER_BYTES = 2**26  # one unpacked member of a Record3D archive
MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO = 50 * 2**20, 50


def unpacked_limit(packed: int) -> int:
    """The memory that `packed` bytes may take once unpacked, where no image's size accounts for it."""
    return max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed)
