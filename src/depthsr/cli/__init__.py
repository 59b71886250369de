"""The depthsr command: its verbs, and the one place where errors become messages."""

import atexit
import errno
import gc
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from depthsr import __version__
from depthsr.cli.terminal import note

# Each verb's module and function.
_VERBS = {
    "demo": "demo.demo",
    "upsample": "upsample.upsample",
    "fuse": "fuse.fuse",
    "ros": "ros.ros",
    "info": "info.info",
    "eval": "evaluate.evaluate",
    "simulate": "simulate.simulate",
    "export": "export.export",
    "bench": "bench.bench",
    "train dictionary": "train_dictionary.dictionary",
    "train network": "train_network.network",
    "train average": "train_average.average",
}
_REMEDIES = {
    errno.ENOENT: "check the path",
    errno.ENOSPC: "free some space, or write somewhere else",
    errno.EDQUOT: "free some space, or write somewhere else",
    errno.EFBIG: "write somewhere else",
    errno.EACCES: "check its permissions, or use another folder",
    errno.EROFS: "write to another folder",
    errno.EISDIR: "give a file's name",
    errno.EEXIST: "a file stands where a folder is needed",
    errno.ENOTDIR: "a file stands where a folder is needed",
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"depthsr {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn small, noisy depth maps into sharp, large ones. Start with: depthsr demo"""


def _train() -> None:
    """Train a dictionary or a network."""


def build_app(first_word: str = "") -> typer.Typer:
    """The app. If `first_word` is a verb, the other verbs are left out, since they cost start-up time."""
    # Help is plain text, since loading Rich would double the time that it takes.
    group = partial(typer.Typer, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app = group(callback=_root, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
    train = group(callback=_train)
    app.add_typer(train, name="train")
    for verb in [verb for verb in _VERBS if verb.split()[0] == first_word] or _VERBS:
        module, function = _VERBS[verb].split(".")
        command = getattr(import_module(f"depthsr.cli.{module}"), function)
        passes_on = {"allow_extra_args": True, "ignore_unknown_options": True} if verb == "ros" else {}
        (train if verb.startswith("train") else app).command(verb.split()[-1], context_settings=passes_on)(command)
    return app


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in _REMEDIES:
        name = error.filename2 or error.filename
        # A file is written under a hidden name first; its folder is what the user knows.
        name = name and (re.sub(r"(^|[\\/])\.[^\\/]*\.partial.*", "", str(name)) or ".")
        return f"{f'{name}: ' if name else ''}{error.strerror}; {_REMEDIES[error.errno]}"
    if isinstance(error, MemoryError):
        return "out of memory; use a smaller size or fewer frames"
    if isinstance(error, ValueError | TypeError | OSError | ImportError | RuntimeError):
        return " ".join(str(error).split("\n"))
    return f"{type(error).__name__}: {error}; set DEPTHSR_TRACEBACK=1 to see where this happened"


def _repeat_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C is dropped if it lands in a callback from C, as it can while Numba compiles."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: with 0 on success, 1 on an error or a skipped frame, 2 on bad usage, 130 on Ctrl-C."""
    if arguments is None:
        # The process is ours. Loading libraries and exiting both run the collector over objects that are not garbage.
        arguments = sys.argv[1:]
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        sys.unraisablehook = _repeat_interrupt
        if arguments[:1] in (["upsample"], ["fuse"]):  # A job that is told to stop takes its unfinished files along.
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            warnings.filterwarnings("ignore", ".*decompression bomb")  # Pillow's limit is below ours.
            build_app(*arguments[:1])(list(arguments), prog_name="depthsr")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("DEPTHSR_TRACEBACK"):
            raise
        note(f"Error: {explain(error)}")
        sys.exit(1)
