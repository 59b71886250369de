"""Metadata as text: JSON, YAML, and tables of numbers and names, however people separate them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from depthsr.core.limits import MAX_CAMERA_BYTES, MAX_FRAMES, MAX_TEXT_BYTES
from depthsr.io.errors import Refusal, reading

_PUNCTUATION = str.maketrans(dict.fromkeys(";|\"'[]", " ") | {"\N{MINUS SIGN}": "-"})
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(\.?\d|inf$|nan$)", re.IGNORECASE)
_read: ContextVar[set[Path]] = ContextVar("read")


@contextmanager
def tracking_reads() -> Iterator[set[Path]]:
    """Yield the set of metadata files that the block reads, so that all others can be named as unused."""
    paths: set[Path] = set()
    token = _read.set(paths)
    try:
        yield paths
    finally:
        _read.reset(token)


def mark_read(path: Path) -> Path:
    _read.get(set()).add(path.absolute())
    return path


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    if path.stat().st_size > limit:
        raise Refusal(f"{path} is past the limit of {limit:,} bytes for such a file; check that it is the right one")
    content = mark_read(path).read_bytes()
    # PowerShell and Excel's "Unicode text" write UTF-16.
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise Refusal(f"{path} is not plain text; save it as UTF-8")
    return text


def read_json(path: Path) -> dict[str, Any]:
    """A JSON object. Anything else at the top gives an empty one."""
    with reading(path, "JSON"):
        content = json.loads(read_text(path))
    return content if isinstance(content, dict) else {}


def peek_json(path: Path) -> dict[str, Any]:
    """`read_json`, to tell which program wrote the file. That is no use of it."""
    with tracking_reads():
        return read_json(path)


def parse_yaml(text: str) -> Any:
    """The first document, as strings, lists and dicts, whatever its tags say. OpenCV's first line is not YAML."""
    import yaml

    return next(yaml.load_all(re.sub(r"^\s*%YAML.*", "", text), yaml.BaseLoader), {})


def words(name: str) -> list[str]:
    """The words and numbers of a name, in lower case: depthMap_01 has depth, map and 01."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def split_fields(line: str) -> list[str]:
    """The fields of a line. A comma separates them, unless something else does and it stands inside numbers."""
    fields = line.partition("#")[0].translate(_PUNCTUATION).split()
    if "," not in line:
        return fields
    if len(fields) > 1 and all(_DECIMAL_COMMA.fullmatch(field) for field in fields if "," in field):
        return [field.replace(",", ".") for field in fields]
    return " ".join(fields).replace(",", " ").split()


def table_rows(text: str, path: Path | str) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for messages, and its fields. Comments, empty rows, and titles above the data are left out."""
    if text.count("\n") > 5 * MAX_FRAMES:
        raise Refusal(f"{path} has more rows than a recording of {MAX_FRAMES:,} frames; split the recording")
    started = False
    for number, line in enumerate(text.splitlines(), 1):
        fields = split_fields(line)
        if fields and not started:
            numeric = [bool(_NUMBER.match(field)) for field in fields]
            started = numeric[0] or sum(numeric) > max(len(fields) / 2, 2)
        if fields and started:
            yield f"{path}, line {number}", fields


def to_numbers(fields: list[str], place: str) -> list[float]:
    try:
        return [float(field) for field in fields]
    except ValueError:
        raise Refusal(f"{place} should hold numbers, not {' '.join(fields)[:80]!r}; correct or remove it") from None


def parse_matrix(text: str, path: Path | str) -> np.ndarray:
    """All the numbers in `text`, row after row."""
    rows = [to_numbers(fields, place) for place, fields in table_rows(text, path)]
    if len({len(row) for row in rows}) > 1:
        raise Refusal(f"{path} has rows of unequal length; write a plain matrix, with points for decimals")
    return np.array(rows).ravel()


def read_matrix(path: Path) -> np.ndarray:
    return parse_matrix(read_text(path, MAX_CAMERA_BYTES), path)


def read_rows(path: Path, columns: str) -> np.ndarray:
    """A table of numbers with one column for each word of `columns`."""
    count, rows = len(columns.split()), []
    for place, fields in table_rows(read_text(path), path):
        if len(fields) != count:
            raise Refusal(f"{place} has {len(fields)} fields; each row is: {columns}")
        rows.append(to_numbers(fields, place))
    return np.array(rows).reshape(-1, count)


def read_fields(text: str, separator: str) -> dict[str, list[str]]:
    """The fields of each line `name=1 2 3`, by its name."""
    entries = (line.partition(separator) for line in text.splitlines())
    return {name.strip(): split_fields(value) for name, _, value in entries if value}
