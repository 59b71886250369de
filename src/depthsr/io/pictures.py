"""PNG, JPEG, PGM, PFM and TIFF, with every bit as it is stored."""

import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from depthsr.core.limits import MAX_PIXELS
from depthsr.io.errors import Refusal, check_header

# Pillow opens more, some of them by running other programs.
_FORMATS = "PNG", "JPEG", "PPM", "BMP", "TIFF", "WEBP"
_ORIENTATION_TAG = 274


def _open(file: Path | IO[bytes], name: Any) -> ImageFile.ImageFile:
    try:
        image = Image.open(file, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Refusal(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels; crop it") from None
    except UnidentifiedImageError:
        raise ValueError("it does not start like one") from None
    try:
        check_header(image.size[::-1], name)
    except Refusal:
        image.close()
        raise
    return image


def decode(file: Path | IO[bytes], name: Any) -> np.ndarray:
    """The pixels of a picture as (height, width) or (height, width, channels). `name` is for messages."""
    with _open(file, name) as image:
        if image.format == "PPM" and image.mode in ("L", "I"):
            return _decode_pgm(image)
        if image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image):
            return _decode_16_bit_color(image, file, name)
        if image.mode in ("P", "PA", "1", "CMYK", "YCbCr", "LAB", "HSV"):
            return np.array(image.convert("RGB"))
        pixels = np.array(image)
        return pixels.astype(np.uint16, copy=False) if image.mode.startswith("I;16") else pixels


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


def orientation(path: Path) -> int:
    """The EXIF orientation of a JPEG or WebP photo: 1 if it is stored upright."""
    with _open(path, path) as image:
        return int(image.getexif().get(_ORIENTATION_TAG, 1)) if image.format in ("JPEG", "MPO", "WEBP") else 1


def read_tiff(path: Path) -> np.ndarray:
    """tifffile knows every dtype, and Pillow every compression."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page, shape = tiff.pages.first, tiff.series[0].shape
        if shape != page.shape:
            raise Refusal(f"{path} holds a stack of shape {shape}; save one map per file")
        planar = page.axes.startswith("S")
        check_header((*shape[1:], shape[0]) if planar else shape, path)
        decodable = page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in (1, 2)
        if decodable and page.colormap is None:
            return np.moveaxis(page.asarray(), 0, -1) if planar else page.asarray()
    return decode(path, path)


def write_tiff(file: IO[bytes], pixels: np.ndarray) -> None:
    import tifffile

    photometric = "rgb" if pixels.shape[2:] in ((3,), (4,)) else "minisblack"
    tifffile.imwrite(
        file, pixels, photometric=photometric, planarconfig="contig" if pixels.ndim == 3 else None, metadata=None
    )


def write(file: IO[bytes], pixels: np.ndarray, kind: str) -> None:
    # After PNG's filters, run-length coding packs depth as tightly as zlib's default, several times faster.
    Image.fromarray(pixels).save(file, kind, quality=95, compress_level=1, compress_type=zlib.Z_RLE)
