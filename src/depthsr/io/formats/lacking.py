"""Formats that we do not read, each with the way round."""

from pathlib import Path
from typing import IO

from depthsr.io.errors import Refusal

_HDF5 = "HDF5", "save the depth as NPY with h5py: numpy.save('depth.npy', h5py.File(path)['depth'])"
_HEIC = "HEIC", "export the photo as JPEG, and its depth as TIFF or NPY, for example with pillow-heif"
_SVO = "a ZED recording (SVO)", "export its depth as 16-bit PNGs with the ZED SDK's svo_export"
_VIDEO = "a video", "export its frames with: ffmpeg -i VIDEO -start_number 0 frames/%06d.png"
_POINTS = "a point cloud or mesh", "project it to a depth map first, for example with Open3D"
_ARCHIVE = "an archive", "unpack it, and give the folder"
# Suffix: what it is, and what to do.
LACKING = {
    ".mkv": ("Matroska (.mkv), as Azure Kinect records it", "export it with Open3D's azure_kinect_mkv_reader.py"),
    ".sens": ("a ScanNet stream (.sens)", "export it with ScanNet's SensReader, and give that folder"),
    ".oni": ("an OpenNI recording (.oni)", "export its frames as 16-bit PNGs"),
    **dict.fromkeys((".svo", ".svo2"), _SVO),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), _HDF5),
    **dict.fromkeys((".heic", ".heif"), _HEIC),
    **dict.fromkeys((".mp4", ".mov", ".avi", ".webm"), _VIDEO),
    **dict.fromkeys((".ply", ".pcd", ".las", ".laz", ".e57", ".obj", ".glb"), _POINTS),
    **dict.fromkeys((".zip", ".tar", ".gz", ".tgz", ".7z"), _ARCHIVE),
    **dict.fromkeys((".pt", ".pth", ".pkl"), ("a pickle, which could run code", "save the depth with numpy.save")),
}
_SIGNATURES = {b"\x89HDF": _HDF5, b"ftyphei": _HEIC, b"ftypmif1": _HEIC}


def check_not_lacking(path: Path) -> None:
    if path.suffix.lower() in LACKING:
        raise _refusal(path, *LACKING[path.suffix.lower()])


def unknown_format(file: Path | IO[bytes], name: object) -> Refusal:
    """The error for a file that does not start like a picture."""
    start = b""
    if isinstance(file, Path):
        with file.open("rb") as opened:
            start = opened.read(16)
    if known := next((kind for signature, kind in _SIGNATURES.items() if signature in start), None):
        return _refusal(name, *known)
    return Refusal(
        f"{name} is in no format that depthsr reads; save depth as 16-bit PNG, TIFF or NPY, and photos as PNG or JPEG"
    )


def _refusal(name: object, kind: str, remedy: str) -> Refusal:
    return Refusal(f"{name} is {kind}, which depthsr does not read; {remedy}")
