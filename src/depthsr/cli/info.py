"""depthsr info"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthsr.cli import options
from depthsr.cli.terminal import as_flags, printable

if TYPE_CHECKING:
    from depthsr.io.recordings import Frame, Recording

_SAMPLED = 8  # frames whose pixels are read


@options.with_groups
def info(source: options.Input, reading: options.Reading, as_json: options.Json = False) -> None:
    """Say what a file or recording holds, and where its unit and camera come from."""
    facts = _camera_facts(source) or _facts(reading.open(source))
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        for line in _lines(name, value, facts):
            print(f"{name.replace('_', ' '):<14}{printable(line)}")


def _camera_facts(source: Path) -> dict[str, Any] | None:
    from depthsr.io.cameras import CAMERA_SUFFIXES, read_calibration

    if source.suffix.lower() not in CAMERA_SUFFIXES or not source.is_file():
        return None
    try:
        found = read_calibration(source)
    except ValueError as error:
        if source.suffix.lower() in (".csv", ".txt") and "lens" not in str(error):
            return None  # It may be a table of depth values.
        raise
    facts = {
        "path": str(source),
        "layout": "camera",
        **dict(zip(("fx", "fy", "cx", "cy"), found.intrinsics, strict=True)),
    }
    return facts | {"size": _size(found.shape), "distortion": found.distortion, "baseline": found.baseline}


def _size(shape: tuple[int, ...] | None) -> str | None:
    from depthsr.core.grid import describe

    return describe(shape) if shape else None


def _facts(recording: "Recording") -> dict[str, Any]:
    import numpy as np

    from depthsr.core.depth import valid_mask

    notes, ends, missing = list(recording.notes), [], []
    first, broken = None, []
    for index in np.unique(np.linspace(0, len(recording) - 1, _SAMPLED).round().astype(int)):
        frame = recording[int(index)]
        try:
            readings = frame.depth[valid_mask(frame.depth)]
        except (ValueError, OSError) as error:
            broken.append(error)
            continue
        first = first or frame
        missing.append(1 - readings.size / frame.depth.size)
        ends += [readings.min().item(), readings.max().item()] if readings.size else []
    if first is None:
        raise broken[0]
    notes += map(str, broken)
    if len(recording) > _SAMPLED:
        notes.append(f"The range and the share missing are those of {len(missing)} evenly spaced frames.")
    start, end = recording.frames[0].time, recording.frames[-1].time
    return {
        "path": str(recording.path),
        "layout": recording.layout,
        "frames": len(recording),
        "seconds": None if start is None or end is None else end - start,
        "size": _size(first.depth.shape),
        "dtype": str(first.depth.dtype),
        "depth_scale": first.depth_scale,
        "unit_from": first.depth_scale and as_flags(recording.unit_origin or f"the convention of {recording.layout}"),
        "range": [min(ends), max(ends)] if ends else None,
        "missing": float(np.mean(missing)),
        "confidence": first.confidence_source is not None,
        **_color_and_cameras(first, notes),
        "camera_from": first.calibration and as_flags(recording.camera_origin or "the frame's metadata"),
        "paired": sum(frame.color_source is not None for frame in recording.frames),
        "unpaired": recording.unpaired,
        "poses": sum(frame.pose is not None for frame in recording.frames),
        "unused": recording.unused,
        "notes": [as_flags(note) for note in notes],
    }


def _color_and_cameras(frame: "Frame", notes: list[str]) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(("color", "registered", "camera", "color_camera", "extrinsics"))
    try:
        if frame.color is not None:
            facts |= {"color": _size(frame.color.shape), "registered": frame.registered}
        facts |= {"camera": frame.camera and vars(frame.camera)}
        facts |= {"color_camera": frame.color_camera and vars(frame.color_camera)}
    except (ValueError, OSError) as error:
        notes.append(str(error))
    return facts | {"extrinsics": None if frame.extrinsics is None else frame.extrinsics.tolist()}


def _lines(name: str, value: Any, facts: dict[str, Any]) -> list[str]:
    """One fact in words. What does not apply gets no line."""
    from depthsr.io.errors import listing

    scale = facts.get("depth_scale")
    match name, value:
        case "depth_scale", None:
            return ["not stated; give --depth-scale, the stored units per metre"]
        case "camera", None:
            return ["not stated; give --camera"]
        case "registered", False:
            return ["no: the colour comes from a second camera"]
        case _ if not value and name != "missing":
            return []
        case "depth_scale", _:
            return [f"{value:g} units per metre"]
        case "range", [low, high]:
            return [f"{low:g} to {high:g}" + (f" ({low / scale:.4g} to {high / scale:.4g} m)" if scale else "")]
        case "missing", _:
            return [f"{value:.1%}"]
        case (("camera" | "color_camera"), _):
            numbers = ", ".join(f"{term} {value[term]:.6g}" for term in ("fx", "fy", "cx", "cy"))
            lens = " ".join(f"{term:.4g}" for term in value["distortion"])
            return [f"{numbers} at {value['width']}x{value['height']}" + (f", distortion {lens}" if lens else "")]
        case "extrinsics", _:
            return [" ".join(f"{entry:9.5f}" for entry in row) for row in value[:3]]
        case "unpaired", _:
            return [f"{len(value)} without colour, left out: {listing(value)}"]
        case "unused", _:
            return [listing(value)]
        case "notes", _:
            return value
    return ["yes" if value is True else f"{value:.6g}" if isinstance(value, float) else str(value)]
