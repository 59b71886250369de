"""depthsr bench"""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from depthsr._support import extras
from depthsr.cli.terminal import announce_compiling, printable, progress_bar

# Each part is a module of depthsr.bench, and writes files of its name.
_PARTS = {
    "zhou": "Zhou's comparison",
    "zhou-studies": "The edge-guided method, part by part",
    "ghesu": "Ghesu's comparison",
    "today": "Today's protocol",
}


def bench(
    scenes: Annotated[
        Path | None,
        Argument(
            help="A folder of NAME_depth.* with NAME_color.* files. Without it: the demo scene and generated ones."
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
    camera: Annotated[str | None, Option(help="The recording's camera: a file, or fx,fy,cx,cy.")] = None,
    depth_scale: Annotated[float | None, Option(help="The recording's stored units per metre.")] = None,
    cache: Annotated[Path | None, Option(help="Where trained baselines are kept. [default: ~/.cache/depthsr]")] = None,
) -> None:
    """Reproduce both papers' experiments, and put your own method beside them."""
    if unknown := set(only or ()) - set(_PARTS):
        raise ValueError(f"there is no part named {unknown.pop()}; choose from {', '.join(_PARTS)}")
    extras.require("matplotlib", "bench", "depthsr bench")
    from depthsr.bench.cache import default_folder
    from depthsr.bench.report import Report
    from depthsr.bench.scenes import default_scenes, read_burst, read_scenes
    from depthsr.bench.study import FULL, REDUCED, Study, enlarge, load_method

    if method:
        sys.path.append(str(Path.cwd()))  # the user's module is most often in the current folder
    study = Study(
        default_scenes() if scenes is None else read_scenes(scenes),
        FULL if full else REDUCED,
        cache or default_folder(),
        {name: load_method(name) for name in method or ()},
        None if recording is None else read_burst(recording, camera, depth_scale),
    )
    # A bad path or a broken method should show before the long work.
    output.mkdir(parents=True, exist_ok=True)
    for own in study.own_methods.values():
        enlarge(own, study.crops(4)[0], "bicubic", 4, guided=True)
    announce_compiling()
    for part in only or _PARTS:
        report = Report(output, part, _PARTS[part], study.plan.name)
        with progress_bar(_PARTS[part]) as progress:
            import_module(f"depthsr.bench.{part.replace('-', '_')}").run(replace(study, progress=progress), report)
        print(f"{_PARTS[part]}: {printable(report.write())}", flush=True)
