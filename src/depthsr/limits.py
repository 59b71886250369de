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
