"""One file: a depth map, or a stack of them."""

from pathlib import Path

from depthsr.io.images import read_contents, read_frame
from depthsr.io.recordings.files import file_frames
from depthsr.io.recordings.frame import SINGLE_FILE, Choices, Frame, Recording, Source, numbered


def read(path: Path, choices: Choices) -> Recording:
    contents = read_contents(path, choices.key)
    stack = [
        Frame(f"{path.stem}_{numbered(index)}", Source(read_frame, path, (choices.key, index)))
        for index in range(contents.frames)
    ]
    frames = stack if len(stack) > 1 else file_frames([path], choices.key)
    return Recording(path, SINGLE_FILE, frames, unused=list(contents.unused))
