"""Write the reference at the end of api.md from the docstrings and signatures. Run it with `make docs`."""

import inspect
import re
from dataclasses import is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import depthsr
from depthsr import batch, metrics
from depthsr.io import recordings

PAGE = Path(__file__).with_name("api.md")
MARK = "<!-- `make docs` writes the rest of this page from the docstrings. -->\n"
_FIRST = "upsample", "fuse", "Fusion", "Stream"
PUBLIC = {
    **{name: getattr(depthsr, name) for name in (*_FIRST, *sorted(depthsr.__all__, key=str.lower))},
    "Scores": metrics.Scores,
    "Recording": recordings.Recording,
    "Frame": recordings.Frame,
    **{f"batch.{name}": getattr(batch, name) for name in ("run", "Upsample", "Fuse", "Report")},
}


def signature(name: str, function: Any) -> str:
    """The call, without annotations, since the docstring gives shapes and units."""
    parameters = inspect.signature(function).parameters.values()
    plain = [item.replace(annotation=item.empty) for item in parameters if item.name not in ("self", "cls")]
    return f"`{name}{inspect.Signature(plain)}`"


def table(title: str, rows: list[tuple[str, str]]) -> str:
    cells = ((name, " ".join(text.split()).replace("|", "\\|")) for name, text in rows)
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *(f"| `{name}` | {text} |" for name, text in cells)])


def paragraph(text: str) -> str:
    """One paragraph of a docstring in Markdown."""
    title, _, body = text.partition("\n")
    if title == "Args:":
        return table("Argument", re.findall(r"^    (\w+): (.*(?:\n     +.*)*)", body, re.MULTILINE))
    if title == "Returns:":
        return f"**Returns:** {' '.join(body.split())}"
    return f"```pycon\n{text}\n```" if text.startswith(">>>") else text


def described(thing: Any) -> list[str]:
    methods = ", ".join(f'`"{name}"`' for name in getattr(inspect.getmodule(thing), "METHODS", ()))
    return [paragraph(text) for text in inspect.cleandoc(thing.__doc__).replace("`METHODS`", methods).split("\n\n")]


def fields(cls: type) -> list[tuple[str, str]]:
    """Each field of a dataclass that has a comment, beside it or above it."""
    source = "".join(inspect.getsource(base) for base in reversed(cls.__mro__) if is_dataclass(base))
    found = re.findall(r"^(?:    # (.*)\n)?    ([a-z]\w*): [^#\n]*(?:# (.*))?$", source, re.MULTILINE)
    return [(name, above or beside) for above, name, beside in found if above or beside]


def section(name: str, thing: Any) -> list[str]:
    is_settings = is_dataclass(thing) and name not in ("Fusion", "Recording", "Frame", "batch.Report")
    parts = [f"### {name}", *([signature(name, thing)] if is_settings or not is_dataclass(thing) else [])]
    parts += described(thing)
    if not inspect.isclass(thing):
        return parts
    members = {key: item for key, item in vars(thing).items() if key[0] != "_" and not name.startswith("batch.")}
    rows = fields(thing) if is_dataclass(thing) else []
    rows += [(key, item.__doc__) for key, item in members.items() if _is_property(item) and item.__doc__]
    parts += [table("Field", rows)] if rows else []
    for key, item in members.items():
        if isinstance(item, classmethod) or inspect.isfunction(item):
            method = getattr(thing, key)
            parts += [signature(f"{name}.{key}", method), *described(method)] if method.__doc__ else []
    return parts


def _is_property(member: Any) -> bool:
    return isinstance(member, property | cached_property)


def page() -> str:
    parts = [part for name, thing in PUBLIC.items() for part in section(name, thing)]
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
