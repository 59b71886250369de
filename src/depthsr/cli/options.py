"""Options that several verbs share, singly or in groups."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from depthsr.io.recordings import Recording

Input = Annotated[Path, Argument(metavar="INPUT", help="A depth file, a folder of them, or a recording.")]
Method = Annotated[
    str | None, Option("--method", "-m", help="learned, fast, edge-guided, bicubic or nearest. [default: learned]")
]
FillHoles = Annotated[bool, Option("--fill-holes", help="Fill missing pixels too.")]
MaxHole = Annotated[float | None, Option(min=0, help="Fill only the holes up to this width, in the input's pixels.")]
MinConfidence = Annotated[float | None, Option(min=0, max=1, help="Drop the pixels whose confidence is lower.")]
DepthScale = Annotated[float | None, Option(help="The input's stored units per metre: 1000 for millimetres.")]
Camera = Annotated[str | None, Option(metavar="FILE|fx,fy,cx,cy", help="The depth camera's intrinsics.")]
Extrinsics = Annotated[
    Path | None, Option(help="The 4x4 matrix from the depth camera to the colour camera, in metres.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="In a folder, replace any file, and mix results of other settings.")
]
Key = Annotated[str | None, Option(help="The array or channel, in a file that holds several.")]
Model = Annotated[Path | None, Option(help="A network from `depthsr train network`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Enlarging:
    """What every method is told."""

    scale: Annotated[
        float | None, Option("--scale", "-s", help="How many times larger. [default: the guide's size]")
    ] = None
    size: Annotated[str | None, Option(metavar="WIDTHxHEIGHT", help="The output's size, in place of --scale.")] = None
    fill_holes: FillHoles = False
    max_hole: MaxHole = None
    min_confidence: MinConfidence = None
    stretch: Annotated[bool, Option("--stretch", help="The depth covers the whole guide, at another aspect ratio.")] = (
        False
    )
    disparity: Annotated[bool, Option("--disparity", help="The values are disparity in pixels.")] = False
    baseline: Annotated[float | None, Option(help="The stereo baseline in metres, to turn disparity into points.")] = (
        None
    )
    ray_length: Annotated[bool, Option("--ray-length", help="The values are distances from the camera's centre.")] = (
        False
    )

    def fields(self) -> dict[str, Any]:
        """As a job takes them."""
        return vars(self) | {"size": parse_size(self.size)}


@dataclass(frozen=True)
class Reading:
    """What replaces or completes what a recording says."""

    guide: Annotated[
        Path | None, Option("--guide", "--color", "-g", help="A photo of the scene, or a folder of photos.")
    ] = None
    no_guide: Annotated[
        bool, Option("--no-guide", help="Ignore a recording's colour, and keep frames that have none.")
    ] = False
    confidence: Annotated[
        Path | None, Option(help="The sensor's confidence map, or a folder of them: 0 to 1, 0 to 2, or 0 to 255.")
    ] = None
    confidence_range: Annotated[
        str | None, Option(metavar="WORST:BEST", help="The ends of the sensor's confidence: 100:1 for ZED.")
    ] = None
    depth_scale: DepthScale = None
    invalid: Annotated[list[float] | None, Option(help="A stored value that means no data; may be repeated.")] = None
    valid_range: Annotated[
        str | None, Option("--range", metavar="MIN:MAX", help="Stored values outside these are missing.")
    ] = None
    camera: Camera = None
    color_camera: Annotated[
        str | None, Option(metavar="FILE|fx,fy,cx,cy", help="Those of a separate colour camera.")
    ] = None
    extrinsics: Extrinsics = None
    key: Key = None
    topic: Annotated[str | None, Option(help="The depth topic, in a bag that holds several.")] = None
    color_topic: Annotated[str | None, Option(help="The colour topic, in a bag that holds several.")] = None

    def open(self, path: Path) -> "Recording":
        from depthsr.io.recordings import open_recording

        if self.guide and self.no_guide:
            raise ValueError("--guide and --no-guide contradict each other; give one")
        arguments = {name: value for name, value in vars(self).items() if name not in ("guide", "no_guide")}
        arguments["confidence_range"] = _parse_range(self.confidence_range, "--confidence-range")
        arguments["valid_range"] = _parse_range(self.valid_range, "--range")
        return open_recording(path, color=self.guide or not self.no_guide, **arguments)


@dataclass(frozen=True)
class Writing:
    """Where results go, and in what form."""

    output: Annotated[
        Path, Option("--output", "-o", help="A file for one result, a bag, or a folder. A suffix picks the format.")
    ]
    preview: Annotated[Path | None, Option(help="Also write a picture that sets the input beside the result.")] = None
    confidence_output: Annotated[
        Path | None, Option(help="Also write the confidence: 0 to 1, or to 255 in PNG. For many frames, OUTPUT/NAME.")
    ] = None
    output_scale: Annotated[
        float | None, Option(help="The output's stored units per metre. [default: the input's]")
    ] = None
    mesh: Annotated[bool, Option("--mesh", help="Write a PLY file as a mesh, not as points.")] = False
    layout: Annotated[str | None, Option(help="Of an output folder: open3d, nerfstudio or ros2.")] = None
    format: Annotated[
        str | None, Option("--format", help="The format of the files in an output folder, such as npy or ply.")
    ] = None
    overwrite: Overwrite = False
    frames: Annotated[str | None, Option(metavar="START:STOP[:STEP]", help="Only these frames, counted from 0.")] = None
    workers: Annotated[int | None, Option(min=1, help="Processes for many frames. [default: one per core]")] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")] = None


def with_groups(verb: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of an argument that is a group as an option of its own."""
    own = inspect.signature(verb).parameters
    groups: dict[str, Any] = {name: item.annotation for name, item in own.items() if is_dataclass(item.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(verb)
    def flattened(**values: Any) -> None:
        grouped = {name: groups[name](**{field: values.pop(field) for field in members[name]}) for name in groups}
        verb(**grouped, **values)

    items = [item for name in own for item in (members[name].values() if name in groups else [own[name]])]
    flattened.__signature__ = inspect.Signature([item.replace(kind=item.KEYWORD_ONLY) for item in items])  # type: ignore[attr-defined]
    flattened.__annotations__ = {item.name: item.annotation for item in items}
    return flattened


def parse_size(text: str | None) -> tuple[int, int] | None:
    """(height, width) from WIDTHxHEIGHT."""
    if text is None:
        return None
    if not (size := re.fullmatch(r"([1-9]\d*)[xX×]([1-9]\d*)", text.strip())):
        raise BadParameter(f"{text!r} is no size; give WIDTHxHEIGHT, such as 1920x1440", param_hint="--size")
    return int(size[2]), int(size[1])


def parse_frames(text: str | None) -> slice:
    """A slice as Python writes it, or one frame."""
    if text is None:
        return slice(None)
    if re.fullmatch(r"-?\d+", text):
        return slice(int(text), int(text) + 1 or None)
    if not (parts := re.fullmatch(r"(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?", text)):
        raise BadParameter(f"{text!r} names no frames; give N, START:STOP or START:STOP:STEP", param_hint="--frames")
    return slice(*(part and int(part) for part in parts.groups()))


def _parse_range(text: str | None, flag: str) -> tuple[float, float] | None:
    """Two numbers around a colon. One that is left out is infinite."""
    if text is None:
        return None
    try:
        first, second = text.split(":")
        return float(first or -math.inf), float(second or math.inf)
    except ValueError:
        raise BadParameter(f"{text!r} is no range; give two numbers, such as 300:5000", param_hint=flag) from None
