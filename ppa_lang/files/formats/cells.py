"""What every format is read into."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.errors import FileError
from ppa_lang.language.names import fold
from ppa_lang.text import printable, shown

TOP_ROWS = 60
"""A header is looked for in this many rows."""


@dataclass(frozen=True)
class Sheet:
    """Named columns, with the line that each row starts on."""

    name: str
    frame: pl.DataFrame
    lines: Ints
    header: int = 1
    separator: str | None = None


class Grid:
    """Rows of text whose header is still to be found: a delimited file, or a workbook's sheet."""

    separator: str | None = None

    def __init__(self, name: str, cells: pl.LazyFrame, top: pl.DataFrame) -> None:
        self.name, self.cells = name, cells
        self.top = [[(cell or "").strip() for cell in row] for row in top.iter_rows()]

    def read(self, cells: pl.LazyFrame) -> tuple[pl.DataFrame, Ints]:
        """All rows of `self.cells`, or of casts of them, and their lines."""
        frame = cells.collect()
        return frame, np.arange(1, frame.height + 1)

    def width_of(self, row: int) -> int:
        return len(self.top[row])

    def sheet(self, header: int, casts: dict[int, pl.DataType]) -> Sheet:
        columns, width = self.cells.collect_schema().names(), self.width_of(header)
        frame, lines = self.read(self.cells.cast({columns[index]: kind for index, kind in casts.items()}))
        frame, header_line, lines = frame[header + 1 :], int(lines[header]), lines[header + 1 :]
        for column in frame.get_columns()[width:]:
            if len(stray := (column.cast(pl.String).str.strip_chars() != "").arg_true()):
                raise too_many_cells(self.name, int(lines[stray[0]]), width)
        frame = named(frame.select(columns[:width]), self.top[header][:width], f"{self.name}:{header_line}")
        return Sheet(self.name, frame, lines, header_line, self.separator)


def too_many_cells(name: str, line: int, width: int) -> FileError:
    advice = "Quote a cell that holds the separator; between commas, write 0.5 and not 0,5."
    return FileError(f"{printable(name)}:{line}: more cells than the header's {width}. {advice}")


def named(frame: pl.DataFrame, header: Sequence[str], place: str) -> pl.DataFrame:
    names = [cell.strip() or f"column {index + 1}" for index, cell in enumerate(header)]
    seen: set[str] = set()
    for name in names:
        if fold(name) in seen:
            raise FileError(f"{printable(place)}: two columns are called {shown(name)}. Rename or remove one.")
        seen.add(fold(name))
    return frame.rename(dict(zip(frame.columns, names)))
