"""PNG, JPEG, PGM, BMP and WebP through Pillow, with every bit as it is stored."""

import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from depthsr.core.limits import MAX_PIXELS
from depthsr.io.errors import Refusal, check_header, reading
from depthsr.io.formats.lacking import unknown_format

# Pillow opens more, some of them by running other programs.
_FORMATS = "PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP"
_ORIENTATION_TAG = 274


def _open(file: Path | IO[bytes], name: Any) -> ImageFile.ImageFile:
    try:
        image = Image.open(file, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Refusal(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels; crop it") from None
    except UnidentifiedImageError:
        raise unknown_format(file, name) from None
    try:
        check_header(image.size[::-1], name)
    except Refusal:
        image.close()
        raise
    return image


def decode(file: Path | IO[bytes], name: Any) -> np.ndarray:
    """The pixels of a picture as (height, width) or (height, width, channels). `name` is for messages."""
    with _open(file, name) as image:
        if getattr(image, "is_animated", False) and image.format != "MPO":  # A phone's JPEG may append a gain map.
            raise Refusal(f"{name} holds several frames; save one per file, or all as a TIFF or NPY stack")
        if image.format == "PPM" and image.mode in ("L", "I"):
            return _decode_pgm(image)
        if image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image):
            return _decode_16_bit_color(image, file, name)
        if image.mode in ("P", "PA", "1", "CMYK", "YCbCr", "LAB", "HSV"):
            return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        pixels = np.array(image)
        pixels = pixels.astype(np.uint16, copy=False) if image.mode.startswith("I;16") else pixels
        clear = image.info.get("transparency")  # the grey level that a PNG without alpha declares transparent
        return np.ma.masked_equal(pixels, clear) if isinstance(clear, int) else pixels


def _raw_mode(image: ImageFile.ImageFile) -> str:
    arguments = image.tile[0][3] if image.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _decode_pgm(image: ImageFile.ImageFile) -> np.ndarray:
    # Pillow stretches the values unless the file's maximum is that of its type.
    wide, tile = image.mode == "I", image.tile[0]
    if tile.codec_name == "ppm":
        image.tile = [tile._replace(codec_name="raw", args="I;16B" if wide else "L")]
    elif tile.codec_name == "ppm_plain":
        image.tile = [tile._replace(args=("L", 65535 if wide else 255))]
    return np.array(image).astype(np.uint16 if wide else np.uint8)


def _decode_16_bit_color(image: ImageFile.ImageFile, file: Path | IO[bytes], name: Any) -> np.ndarray:
    # Pillow keeps only the high bytes. Told the opposite byte order, it gives the low ones.
    mode = _raw_mode(image)
    swapped = "ARGB" if mode.startswith("LA") else mode[:-1] + ("L" if mode.endswith("B") else "B")
    high = np.array(image).astype(np.uint16) << 8
    with _open(file, name) as again:
        again.tile = [
            tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
            for tile in again.tile
        ]
        low = np.array(again)
    return high[..., 0] | low[..., 0] if mode.startswith("LA") else high | low


def read_shape(path: Path) -> tuple[int, int]:
    """(height, width), from the header alone."""
    with reading(path, "an image"), _open(path, path) as image:
        return image.height, image.width


def may_be_deep_grey(path: Path) -> bool:
    """False if the header shows colour or 8 bits."""
    try:
        with _open(path, path) as image:
            return image.mode[0] in "IF"
    except (OSError, ValueError, SyntaxError):
        return True  # If it is broken, it is reported as a frame.


def orientation(path: Path) -> int:
    """The EXIF orientation of a JPEG or WebP photo: 1 if it is stored upright."""
    with _open(path, path) as image:
        return int(image.getexif().get(_ORIENTATION_TAG, 1)) if image.format in ("JPEG", "MPO", "WEBP") else 1


def write(file: IO[bytes], pixels: np.ndarray, kind: str) -> None:
    # After PNG's filters, run-length coding packs depth as tightly as zlib's default, several times faster.
    Image.fromarray(pixels).save(file, kind, quality=95, compress_level=1, compress_type=zlib.Z_RLE)
