"""What every format is read into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.errors import FileError
from ppa_lang.files.formats.headers import Parts, joined, name_of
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
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """If the header has several rows, each column's cells in them."""
    parts: dict[str, Parts] = field(default_factory=dict)
    """The same, as they apply to the column."""


class Grid:
    """Rows of text whose header is still to be found: a delimited file, or a workbook's sheet."""

    def __init__(self, name: str, cells: pl.LazyFrame, top: pl.DataFrame, separator: str) -> None:
        self.name, self.cells, self.separator = name, cells, separator
        self.top = [[(cell or "").strip() for cell in row] for row in top.iter_rows()]

    def read(self, cells: pl.LazyFrame) -> tuple[pl.DataFrame, Ints]:
        """All rows of `self.cells`, or of casts of them, and their lines."""
        frame = cells.collect()
        return frame, np.arange(1, frame.height + 1)

    def width_of(self, row: int) -> int:
        return len(self.top[row])

    def parts(self, header: range) -> list[Parts]:
        """Of each column's name, under a header of these rows."""
        return joined(self.top[header.start : header.stop])[: max(map(self.width_of, header))]

    def names(self, header: range) -> list[str]:
        return [name_of(parts) for parts in self.parts(header)]

    def sheet(self, header: range, casts: dict[int, pl.DataType]) -> Sheet:
        columns, parts = self.cells.collect_schema().names(), self.parts(header)
        frame, lines = self.read(self.cells.cast({columns[index]: kind for index, kind in casts.items()}))
        frame, header_line, lines = frame[header.stop :], int(lines[header.start]), lines[header.stop :]
        for column in frame.get_columns()[len(parts) :]:
            if len(stray := (column.cast(pl.String).str.strip_chars() != "").arg_true()):
                raise too_many_cells(self.name, int(lines[stray[0]]), len(parts))
        frame = named(frame.select(columns[: len(parts)]), self.names(header), f"{self.name}:{header_line}")
        if len(header) == 1:
            return Sheet(self.name, frame, lines, header_line, self.separator)
        typed = dict(zip(frame.columns, zip(*self.top[header.start : header.stop])))
        return Sheet(self.name, frame, lines, header_line, self.separator, typed, dict(zip(frame.columns, parts)))

    def scan(self, header: range, numeric: Collection[int]) -> pl.LazyFrame:
        """The rows under the header, for a query that streams. Columns that are `numeric` may come as numbers."""
        return self.cells.slice(header.stop)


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
