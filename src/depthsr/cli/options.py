"""Options that several verbs share."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

Input = Annotated[Path, Argument(metavar="INPUT", help="A depth file, a folder of them, or a recording.")]
Scale = Annotated[float | None, Option("--scale", "-s", help="How many times larger. [default: the guide's size]")]
Size = Annotated[str | None, Option(metavar="WIDTHxHEIGHT", help="The output's size, in place of --scale.")]
Guide = Annotated[Path | None, Option("--guide", "--color", "-g", help="A photo of the scene, or a folder of photos.")]
NoGuide = Annotated[bool, Option("--no-guide", help="Ignore a recording's colour, and keep frames that have none.")]
FillHoles = Annotated[bool, Option("--fill-holes", help="Fill missing pixels too.")]
Preview = Annotated[Path | None, Option(help="Also write a picture that sets the input beside the result.")]
Confidence = Annotated[
    Path | None, Option(help="The sensor's confidence map, or a folder of them: 0 to 1, 0 to 2, or 0 to 255.")
]
DepthScale = Annotated[float | None, Option(help="The input's stored units per metre: 1000 for millimetres.")]
OutputScale = Annotated[float | None, Option(help="The output's stored units per metre. [default: the input's]")]
Disparity = Annotated[bool, Option("--disparity", help="The values are disparity in pixels.")]
Baseline = Annotated[float | None, Option(help="The stereo baseline in metres, to turn disparity into points.")]
RayLength = Annotated[bool, Option("--ray-length", help="The values are distances from the camera's centre.")]
Camera = Annotated[str | None, Option(metavar="FILE|fx,fy,cx,cy", help="The depth camera's intrinsics.")]
ColorCamera = Annotated[str | None, Option(metavar="FILE|fx,fy,cx,cy", help="Those of a separate colour camera.")]
Extrinsics = Annotated[
    Path | None, Option(help="The 4x4 matrix from the depth camera to the colour camera, in metres.")
]
Key = Annotated[str | None, Option(help="The array or channel, in a file that holds several.")]
Topic = Annotated[str | None, Option(help="The depth topic, in a bag that holds several.")]
ColorTopic = Annotated[str | None, Option(help="The colour topic, in a bag that holds several.")]
Mesh = Annotated[bool, Option("--mesh", help="Write a PLY file as a mesh, not as points.")]
Format = Annotated[
    str | None, Option("--format", help="The format of the files in an output folder, such as npy or ply.")
]
Frames = Annotated[str | None, Option(metavar="START:STOP[:STEP]", help="Only these frames, counted from 0.")]
Workers = Annotated[int | None, Option(min=1, help="Processes for a folder of results. [default: one per core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]
Model = Annotated[Path | None, Option(help="A network from `depthsr train network`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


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
