"""depthsr info"""

import json
from typing import TYPE_CHECKING, Any

from depthsr.cli import options
from depthsr.cli.terminal import printable

if TYPE_CHECKING:
    from depthsr.io.recordings import Frame, Recording

_SAMPLED = 8  # frames whose pixels are read


def info(
    source: options.Input,
    guide: options.Guide = None,
    no_guide: options.NoGuide = False,
    depth_scale: options.DepthScale = None,
    camera: options.Camera = None,
    key: options.Key = None,
    topic: options.Topic = None,
    color_topic: options.ColorTopic = None,
    as_json: options.Json = False,
) -> None:
    """Say what a file or recording holds."""
    from depthsr.io.cameras import CAMERA_SUFFIXES, read_calibration
    from depthsr.io.recordings import open_recording

    if source.suffix.lower() in CAMERA_SUFFIXES and source.is_file():
        found = read_calibration(source)
        facts = {
            "path": str(source),
            "layout": "camera",
            **dict(zip(("fx", "fy", "cx", "cy"), found.intrinsics, strict=True)),
        }
        facts |= {"size": _size(found.shape), "distortion": found.distortion, "baseline": found.baseline}
    else:
        given: dict[str, Any] = {"depth_scale": depth_scale, "camera": camera, "key": key}
        facts = _facts(
            open_recording(source, color=guide or not no_guide, topic=topic, color_topic=color_topic, **given)
        )
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        for line in _lines(name, value, facts):
            print(f"{name.replace('_', ' '):<14}{printable(line)}")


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
        "range": [min(ends), max(ends)] if ends else None,
        "missing": float(np.mean(missing)),
        "confidence": first.confidence_source is not None,
        **_color_and_cameras(first, notes),
        "paired": sum(frame.color_source is not None for frame in recording.frames),
        "unpaired": recording.unpaired,
        "poses": sum(frame.pose is not None for frame in recording.frames),
        "notes": notes,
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
    from depthsr.cli.files import listing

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
        case "notes", _:
            return value
    return ["yes" if value is True else f"{value:.6g}" if isinstance(value, float) else str(value)]
