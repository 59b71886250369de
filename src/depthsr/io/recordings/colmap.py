"""A COLMAP workspace: stereo/depth_maps/, images/ and sparse/. Its depth and poses share a scale that is not metric."""

from pathlib import Path

from depthsr.io.formats.colmap_model import read_model
from depthsr.io.images import read_color, read_depth
from depthsr.io.recordings.files import subfolder
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.recordings.pairing import file_order


def read(folder: Path, _: Choices) -> Recording:
    home = subfolder(folder, "stereo/depth_maps", "depth_maps") or folder
    above = home.parents[:2] if home.name == "depth_maps" else []
    workspace = next((path for path in above if subfolder(path, "images", "sparse")), folder)
    # The geometric map is the photometric one, filtered by what the other views see.
    maps = {
        file.relative_to(home).as_posix().removesuffix(f".{kind}.bin"): file
        for kind in ("photometric", "geometric")
        for file in home.rglob(f"[!.]*.{kind}.bin")
    }
    model = next((file.parent for file in sorted(workspace.glob("sparse/**/cameras.*"))), None)
    views = read_model(model) if model else {}
    frames = []
    for image in sorted(maps, key=file_order):
        photo, (calibration, pose) = workspace / "images" / image, views.get(image, (None, None))
        name = (image.rpartition(".")[0] or image).replace("/", "_")
        color = Source(read_color, photo) if photo.is_file() else None
        frames.append(Frame(name, Source(read_depth, maps[image]), color, calibration=calibration, pose=pose))
    return Recording(folder, "COLMAP", frames, camera_origin="sparse/", poses_in_stored_units=True)
