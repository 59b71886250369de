"""depthsr bench"""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr._support import extras
from depthsr.cli import options
from depthsr.cli.terminal import announce_compiling, printable, progress_bar

# Each part is a module of depthsr.bench, and writes files of its name.
_PARTS = {
    "cameras": "Cameras, beside today's filters",
    "zhou": "Zhou's comparison",
    "zhou-studies": "The edge-guided method, part by part",
    "ghesu": "Ghesu's comparison",
    "today": "Today's protocol",
}


def bench(
    scenes: Annotated[
        Path | None,
        Argument(
            help="A folder of sharp NAME_depth.* with NAME_color.* files; or, for cameras, of a camera's depth "
            "and colour with NAME_truth.*. Without it: the demo scene and generated ones."
        ),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")] = Path("depthsr-bench"),
    full: Annotated[bool, Option("--full", help="Run the papers' protocols, not a reduced version.")] = False,
    only: Annotated[list[str] | None, Option(help=f"Run only this part; may be repeated: {', '.join(_PARTS)}.")] = None,
    method: Annotated[
        list[str] | None,
        Option(help="Add your package.module:function, called with (depth, scale) and guide= if it takes one."),
    ] = None,
    recording: Annotated[Path | None, Option(help="A real RGB-D recording to compare Ghesu's methods on.")] = None,
    camera: Annotated[
        str | None, Option(help="The camera of the recording or of your frames: a file, or fx,fy,cx,cy.")
    ] = None,
    depth_scale: Annotated[float | None, Option(help="The recording's stored units per metre.")] = None,
    cache: Annotated[Path | None, Option(help="Where trained baselines are kept. [default: ~/.cache/depthsr]")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare with today's filters, reproduce both papers' experiments, and add your own method."""
    if unknown := set(only or ()) - set(_PARTS):
        raise ValueError(f"there is no part named {unknown.pop()}; choose from {', '.join(_PARTS)}")
    extras.require("matplotlib", "bench", "depthsr bench")
    from depthsr.batch.ownership import holding, staged
    from depthsr.bench.cache import default_folder
    from depthsr.bench.report import Report
    from depthsr.bench.scenes import default_scenes, read_burst, read_scenes
    from depthsr.bench.shots import read_shots
    from depthsr.bench.study import FULL, REDUCED, Study, enlarge, load_method

    if method:
        sys.path.append(str(Path.cwd()))  # the user's module is most often in the current folder
    shots = read_shots(scenes, camera) if scenes else {}
    # A folder holds either a camera's frames with their truth, or the sharp scenes that the other parts degrade.
    possible = [part for part in _PARTS if scenes is None or (part == "cameras") == bool(shots)]
    if impossible := set(only or ()) - set(possible):
        wanted = "sharp NAME_depth.* files, with no NAME_truth.*" if shots else "NAME_truth.* beside each NAME_depth.*"
        raise ValueError(f"the part {impossible.pop()} needs {wanted}; add or remove those in {scenes}")
    study = Study(
        default_scenes() if scenes is None or shots else read_scenes(scenes),
        FULL if full else REDUCED,
        cache or default_folder(),
        {name: load_method(name) for name in method or ()},
        None if recording is None else read_burst(recording, camera, depth_scale),
        shots,
    )
    # A bad path or a broken method should show before the long work.
    for own in study.own_methods.values():
        enlarge(own, study.crops(4)[0], "bicubic", 4, guided=True)
    with holding(output, overwrite) as folder:

        def claim(part: str, files: list[str]) -> None:
            """A part's new report replaces all of its last one."""
            folder.claim({part: [*files, *(folder.entries[part].files if part in folder.entries else ())]})

        for part in only or possible:
            claim(part, [f"{part}.md", f"{part}.json"])
        announce_compiling()
        for part in only or possible:
            plan = "whole frames" if part == "cameras" else study.plan.name
            report = Report(folder.staging, part, _PARTS[part], plan)
            with progress_bar(_PARTS[part]) as progress:
                import_module(f"depthsr.bench.{part.replace('-', '_')}").run(replace(study, progress=progress), report)
            page, files = report.write().name, sorted(path.name for path in folder.staging.iterdir())
            claim(part, files)
            folder.commit(staged(part, folder.staging, files))
            print(f"{_PARTS[part]}: {printable(output / page)}", flush=True)
