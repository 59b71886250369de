"""What the commands show besides their results: notes and progress, both on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

# The library's messages name its arguments, as `name=` or `name=value`. Most become flags by their form.
_FLAGS = {
    "color=False": "--no-guide",
    "color=": "--guide",
    "valid_range=": "--range",
    "see depthsr.register": "--camera, --color-camera and --extrinsics",
}
_ARGUMENT = re.compile(
    r"(?:^|(?<=[ (]))(?:see depthsr\.register|([a-z_]+)=(True|False|[\d.]*\d|\"\w+\")?)(?=[ ,;:)]|\.?$|\. )"
)


def as_flags(message: str) -> str:
    """A message of the library's, with each argument that it names as the command's flag."""

    def flag(found: re.Match[str]) -> str:
        if found[0] in _FLAGS:
            return _FLAGS[found[0]]
        value = "" if found[2] in (None, "True") else " " + found[2].strip('"')
        return f"--{found[1].replace('_', '-')}{value}"

    return _ARGUMENT.sub(flag, message)


def printable(text: object) -> str:
    """`text` without the control characters that a name in a file could use to drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def note(text: object) -> None:
    print(printable(as_flags(str(text))), file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for (done, total). The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@cache
def announce_compiling() -> None:
    """From now on, say so once if Numba compiles rather than loads from its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                note("Compiling for this machine; later runs start at once.")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())
