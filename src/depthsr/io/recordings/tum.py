"""TUM RGB-D, and ICL-NUIM in the same layout: lists of stamped files, and a stamped trajectory."""

import re
from pathlib import Path

from depthsr.io.cameras import Calibration
from depthsr.io.errors import Refusal
from depthsr.io.images import read_color, read_depth
from depthsr.io.poses import Track
from depthsr.io.recordings.folders import PRIMESENSE, assume_camera, find_cameras
from depthsr.io.recordings.frame import Frame, Recording, Source
from depthsr.io.recordings.pairing import pair_by_time
from depthsr.io.text import read_text, table_rows, to_numbers

INDEX_FILES = "depth.txt", "associations.txt"
_UNITS_PER_METRE = 5000.0
_ICL_RATE = 30  # frames a second; its stamps are frame numbers
_ICL_CAMERA = Calibration((481.2, -480.0, 319.5, 239.5), (480, 640))
_FREIBURG3_CAMERA = Calibration((535.4, 539.2, 320.1, 247.6), (480, 640))

Listing = list[tuple[float, Path]]


def open_tum(folder: Path) -> Recording:
    notes: list[str] = []
    texts = {name: read_text(folder / name) for name in (*INDEX_FILES, "rgb.txt") if (folder / name).is_file()}
    depths, listed = _present(folder, texts, "depth.txt", is_depth=True)
    colors, _ = _present(folder, texts, "rgb.txt", is_depth=False)
    if not depths:
        raise Refusal(f"none of the depth files that {folder} lists is there; check the paths in its depth.txt")
    if len(depths) < listed:
        notes.append(f"{len(depths)} of the {listed} depth frames that are listed are present.")

    is_icl = all(re.fullmatch(r"\d{1,6}", file.stem) and int(file.stem) == time for time, file in depths)
    pairs = pair_by_time([time for time, _ in depths], [time for time, _ in colors])
    track, cameras = _read_track(folder), find_cameras(folder, notes)
    frames = [
        Frame(
            file.stem,
            Source(read_depth, file),
            Source(read_color, colors[pairs[index]][1]) if index in pairs else None,
            depth_scale=_UNITS_PER_METRE,
            pose=track.at(time),
            time=time / _ICL_RATE if is_icl else time,
            **cameras,
        )
        for index, (time, file) in enumerate(depths)
    ]
    if colors and not pairs:
        notes.append("No colour frame is within 20 ms of a depth frame, so colour is not used.")
    if "calibration" not in cameras:
        if is_icl:
            frames = assume_camera(frames, _ICL_CAMERA, "ICL-NUIM's", notes)
        elif "freiburg3" in folder.name + texts.get("depth.txt", "")[:1000]:
            frames = assume_camera(frames, _FREIBURG3_CAMERA, "that of TUM's freiburg3", notes)
        else:
            frames = assume_camera(frames, PRIMESENSE, "the one that TUM recommends", notes)
    return Recording(folder, "ICL-NUIM" if is_icl else "TUM RGB-D", frames, notes=notes)


def _present(folder: Path, texts: dict[str, str], own_list: str, is_depth: bool) -> tuple[Listing, int]:
    """The files of one stream that exist, by time, and how many are listed. Its own list comes first."""
    for name in (own_list, "associations.txt"):
        listed = {}
        for place, fields in table_rows(texts.get(name, ""), folder / name):
            if len(fields) != (2 if name == own_list else 4):
                raise Refusal(f"{place} has {len(fields)} fields; each entry is a time and a path without spaces")
            for time, path in zip(to_numbers(fields[::2], place), fields[1::2], strict=True):
                if name == own_list or ("depth" in path.lower()) == is_depth:
                    listed[path.replace("\\", "/")] = time
        files = ((time, folder / path) for path, time in listed.items())
        if present := sorted(entry for entry in files if entry[1].is_file()):
            return present, len(listed)
    return [], 0


def _read_track(folder: Path) -> Track:
    rows = []
    for path in [*folder.glob("groundtruth.txt"), *sorted(folder.glob("[!.]*.gt.freiburg"))][:1]:
        for place, fields in table_rows(read_text(path), path):
            if len(fields) != 8:
                raise Refusal(f"{place} has {len(fields)} fields; each pose is: time tx ty tz qx qy qz qw")
            rows.append(to_numbers(fields, place))
    return Track(rows)
