"""Depth as text, a row of numbers per line, as spreadsheets, NumPy and pandas save it."""

import csv
import re
from itertools import dropwhile
from pathlib import Path

import numpy as np

from depthsr.io.errors import Refusal
from depthsr.io.text import read_text

_TITLE = re.compile(r"(?!nan\b|inf\b)[^\W\d]", re.IGNORECASE)


def read(path: Path) -> np.ndarray:
    """Integers if every value is written as one, and else floats. An empty cell is missing."""
    text = read_text(path).replace("\N{MINUS SIGN}", "-")
    lines = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    lines = list(dropwhile(lambda line: _TITLE.match(line.strip(" \t,;|\"'")), lines))
    if not lines:
        raise Refusal(f"{path} holds no rows of numbers; give one row of depth values per line")
    separator = next((mark for mark in ";\t|," if mark in lines[0]), None)
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True) if separator else map(str.split, lines))
    if odd := next((n for n, row in enumerate(rows) if len(row) != len(rows[0])), None):
        raise Refusal(
            f"{path} has {len(rows[0])} cells in its first row and {len(rows[odd])} in row {odd + 1}; mend it"
        )
    # Where commas do not separate cells, they are decimal marks.
    cells = [(cell if separator == "," else cell.replace(",", ".")).strip() or "nan" for row in rows for cell in row]
    try:
        values = np.array(cells, float).reshape(len(rows), -1)
    except ValueError as error:
        raise Refusal(f"{path} has a cell that is no number ({error}); correct it") from None
    values = _without_margins(values)
    is_whole = not re.search(r"[.eE]", "".join(cells)) and np.abs(np.nan_to_num(values)).max(initial=0) < 2**31
    if not is_whole:
        return values
    values = np.nan_to_num(values)
    return values.astype(np.uint16 if values.min(initial=0) >= 0 and values.max(initial=0) < 2**16 else np.int32)


def _without_margins(values: np.ndarray) -> np.ndarray:
    """Cut off the cell after a closing separator, and the row and column numbers that pandas writes."""
    values = values[:, :-1] if np.isnan(values[:, -1]).all() else values
    if np.isnan(values[0, :1]).all() and _counts(values[0, 1:]) and _counts(values[1:, 0]):
        return values[1:, 1:]
    return values[1:] if _counts(values[0]) else values


def _counts(cells: np.ndarray) -> bool:
    return len(cells) > 1 and np.array_equal(cells, np.arange(len(cells)))
