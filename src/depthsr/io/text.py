"""Tables of numbers and names, however people separate them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from depthsr.core.limits import MAX_CAMERA_BYTES, MAX_FRAMES, MAX_TEXT_BYTES
from depthsr.io.errors import Refusal

_PUNCTUATION = str.maketrans(dict.fromkeys(";|\"'[]", " ") | {"\N{MINUS SIGN}": "-"})
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_NUMBER = re.compile(r"[-+]?(\.?\d|inf$|nan$)", re.IGNORECASE)


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    if path.stat().st_size > limit:
        raise Refusal(f"{path} is past the limit of {limit:,} bytes for such a file; check that it is the right one")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise Refusal(f"{path} is not plain text; save it as UTF-8")
    return text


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
