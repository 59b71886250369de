"""One part's results, as Markdown, JSON and pictures."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from depthsr import __version__
from depthsr._support import extras
from depthsr._support.atomic import replacing


def literal(text: str) -> str:
    """`text` as Markdown that shows just that, also inside a table."""
    return re.sub(r"[\\`*_|<>\[\]&$~]", r"\\\g<0>", " ".join(text.split()))


class Report:
    """Writes NAME.md and NAME.json in `folder`, and pictures as NAME-*.png."""

    def __init__(self, folder: Path, name: str, title: str, plan: str) -> None:
        self.folder, self.name = folder, name
        self.blocks = [f"# {title}", f"depthsr {__version__}, {plan}."]
        self.data: dict[str, Any] = {"depthsr": __version__, "plan": plan, "tables": {}}

    def say(self, text: str) -> None:
        self.blocks.append(text)

    def table(
        self,
        title: str,
        columns: Sequence[str],
        rows: Mapping[str, Any],
        digits: int | Sequence[int] = 3,
        note: str = "",
    ) -> None:
        """`rows` gives each row's numbers, with NaN for none. `digits` is for all columns or for each."""
        self.data["tables"][title] = {
            name: {column: float(n) if math.isfinite(n) else None for column, n in zip(columns, row, strict=True)}
            for name, row in rows.items()
        }
        lines = [["", *map(literal, columns)], ["---", *["---:"] * len(columns)]]
        for name, row in rows.items():
            places = np.broadcast_to(digits, len(columns))
            lines.append(
                [literal(name), *("" if math.isnan(n) else f"{n:.{d}f}" for n, d in zip(row, places, strict=True))]
            )
        self.blocks += filter(None, [f"## {title}", note, "\n".join(f"| {' | '.join(line)} |" for line in lines)])

    def path(self, label: str, suffix: str) -> Path:
        return self.folder / f"{self.name}-{label}{suffix}"

    @contextmanager
    def plot(
        self, label: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (5, 4)
    ) -> Iterator[np.ndarray]:
        """Yield a grid of Matplotlib axes, each `size` inches, and add the figure to the report."""
        figures = extras.require("matplotlib.figure", "bench", "depthsr bench")
        with extras.require("matplotlib", "bench", "depthsr bench").rc_context({"text.parse_math": False}):
            figure = figures.Figure((size[0] * columns, size[1] * rows), layout="constrained")
            yield figure.subplots(rows, columns, squeeze=False)
            with replacing(self.path(label, ".png")) as hidden:
                figure.savefig(hidden, dpi=110)
        self.say(f"![{label}]({self.path(label, '.png').name})")

    def error_against_time(self, points: Mapping[str, Sequence[float]], label: str) -> None:
        """Each method's error and milliseconds."""
        with self.plot("error-against-time", size=(7, 4.5)) as axes:
            for name, (error, milliseconds) in points.items():
                axes[0, 0].plot(milliseconds, error, "o")
                axes[0, 0].annotate(name, (milliseconds, error), (0, 6), textcoords="offset points", ha="center")
            axes[0, 0].set(xscale="log", xlabel="ms per frame", ylabel=label, xmargin=0.15, ymargin=0.1)
            axes[0, 0].autoscale()
            axes[0, 0].xaxis.set(major_formatter="{x:g}", minor_formatter="")

    def write(self) -> Path:
        for suffix, text in (".json", json.dumps(self.data, indent=1)), (".md", "\n\n".join(self.blocks)):
            with replacing(self.folder / (self.name + suffix)) as hidden:
                hidden.write_text(text + "\n", "utf-8")
        return self.folder / f"{self.name}.md"
