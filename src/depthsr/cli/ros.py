"""depthsr ros"""

import signal
from typing import Annotated

from typer import Context, Option

from depthsr.cli import options


def ros(
    context: Context,
    topic: Annotated[str, Option(help="The depth images. Their camera_info is beside them.")] = "depth/image_raw",
    color_topic: Annotated[str | None, Option(help="The colour images, if they are to guide.")] = None,
    output_topic: Annotated[str, Option(help="The results. Their camera_info and confidence are beside them.")] = (
        "depthsr/depth/image_raw"
    ),
    scale: Annotated[
        float | None, Option("--scale", "-s", help="How many times larger. [default: the colour's size, else 1]")
    ] = None,
    method: Annotated[str, Option("--method", "-m", help="fast, learned, edge-guided, bicubic or nearest.")] = "fast",
    fill_holes: options.FillHoles = False,
    max_hole: options.MaxHole = None,
    min_confidence: options.MinConfidence = None,
    depth_scale: options.DepthScale = None,
    extrinsics: options.Extrinsics = None,
) -> None:
    """Run a ROS 2 node that cleans a camera's depth. What follows --ros-args goes to ROS."""
    from depthsr._support.extras import require

    require("rclpy", "node", "Outside a sourced ROS 2, the node")
    from depthsr.batch import Upsample
    from depthsr.batch.node import Settings, spin
    from depthsr.io.poses import read_extrinsics

    if context.args[:1] not in ([], ["--ros-args"]):
        context.fail(f"No such option: {context.args[0]}")
    job = Upsample(
        scale or (None if color_topic else 1),
        fill_holes=fill_holes,
        method=method,
        temporal=True,
        max_hole=max_hole,
        min_confidence=min_confidence,
    )
    motion = read_extrinsics(extrinsics) if extrinsics else None
    # ROS stops the node between two frames. A KeyboardInterrupt could land inside a library that is loading.
    signal.signal(signal.SIGINT, lambda *_: None)
    spin(job, Settings(topic, color_topic, output_topic, depth_scale, motion), context.args)
