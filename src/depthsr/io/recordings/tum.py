"""Lists of stamped files and a stamped trajectory: TUM RGB-D, ICL-NUIM, and data sets that copy their layout."""

import re
from pathlib import Path

from depthsr.io.cameras import Calibration
from depthsr.io.errors import Refusal
from depthsr.io.images import read_color, read_depth
from depthsr.io.poses import interpolate
from depthsr.io.recordings.files import with_usual_camera
from depthsr.io.recordings.frame import Choices, Frame, Recording, Source
from depthsr.io.recordings.pairing import pair_by_time
from depthsr.io.recordings.sidecars import PRIMESENSE, with_sidecars
from depthsr.io.text import read_rows, read_text, table_rows, to_numbers

_UNITS_PER_METRE = 5000.0
_ICL_RATE = 30  # frames a second; its stamps are frame numbers
_ICL_CAMERA = Calibration((481.2, -480.0, 319.5, 239.5), (480, 640))
_FREIBURG3_CAMERA = Calibration((535.4, 539.2, 320.1, 247.6), (480, 640))
_BOTH = "associations.txt"

Listing = list[tuple[float, Path]]


def read(folder: Path, _: Choices) -> Recording:
    depths, listed, index = _present(folder, ("aligned_depth.txt", "depth.txt", _BOTH), is_depth=True)
    colors, _count, color_index = _present(folder, ("rgb.txt", "color.txt", _BOTH), is_depth=False)
    if not depths:
        raise Refusal(f"none of the depth files that {folder} lists is there; check the paths in its depth.txt")
    notes = [f"{len(depths)} of the {listed} depth frames that are listed are present."] * (len(depths) < listed)
    times = [time for time, _file in depths]
    pairs = pair_by_time(times, [time for time, _file in colors])
    if colors and not pairs:
        notes.append("No colour frame is within 20 ms of a depth frame, so colour is not used.")
    tracks = [*folder.glob("groundtruth.txt"), *sorted(folder.glob("[!.]*.gt.freiburg"))][:1]
    poses = interpolate([read_rows(path, "time tx ty tz qx qy qz qw") for path in tracks], times)

    # Lists alone prove nothing: OpenLORIS and many a user's recorder write them, in millimetres.
    title = folder.name + read_text(folder / index)[:1000]
    title += read_text(folder / "depth.txt")[:1000] if (folder / "depth.txt").is_file() else ""
    has_all_files = bool(tracks) and index != "aligned_depth.txt" and color_index in ("rgb.txt", _BOTH)
    is_tum = ("rgbd_dataset_freiburg" in title or has_all_files) and depths[0][1].suffix == ".png"
    is_icl = is_tum and all(re.fullmatch(r"\d{1,6}", file.stem) and int(file.stem) == time for time, file in depths)
    frames = [
        Frame(
            file.stem,
            Source(read_depth, file),
            Source(read_color, colors[pairs[at]][1]) if at in pairs else None,
            registered=index == "aligned_depth.txt" or not (folder / "trans_matrix.yaml").exists(),  # OpenLORIS's rig
            pose=poses[at],
            time=time / _ICL_RATE if is_icl else time,
        )
        for at, (time, file) in enumerate(depths)
    ]
    layout = "ICL-NUIM" if is_icl else "TUM RGB-D" if is_tum else "stamped lists"
    recording = Recording(folder, layout, frames, notes=notes)
    recording = with_sidecars(recording.with_unit(_UNITS_PER_METRE) if is_tum else recording)
    if recording.camera_origin or not is_tum:
        return recording
    if is_icl:
        return with_usual_camera(recording, _ICL_CAMERA, "ICL-NUIM's")
    if "freiburg3" in title:
        return with_usual_camera(recording, _FREIBURG3_CAMERA, "that of TUM's freiburg3")
    return with_usual_camera(recording, PRIMESENSE, "the one that TUM recommends")


def _present(folder: Path, indices: tuple[str, ...], is_depth: bool) -> tuple[Listing, int, str]:
    """From the first index that names any: one stream's files by time, how many are listed, and the index's name."""
    for name in filter(lambda name: (folder / name).is_file(), indices):
        listed = {}
        for place, fields in table_rows(read_text(folder / name), folder / name):
            if len(fields) != (4 if name == _BOTH else 2):
                raise Refusal(f"{place} has {len(fields)} fields; each entry is a time and a path without spaces")
            for time, path in zip(to_numbers(fields[::2], place), fields[1::2], strict=True):
                if name != _BOTH or ("depth" in path.lower()) == is_depth:
                    listed[path.replace("\\", "/")] = time
        files = ((time, folder / path) for path, time in listed.items())
        if present := sorted(entry for entry in files if entry[1].is_file()):
            return present, len(listed), name
    return [], 0, ""
