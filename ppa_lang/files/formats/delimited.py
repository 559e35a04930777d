"""CSV, with commas, semicolons, tabs or bars."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NoReturn

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.errors import FileError
from ppa_lang.files.formats.cells import TOP_ROWS, Grid, too_many_cells
from ppa_lang.text import decode, printable

_SEPARATORS = ",;\t|"
_TOP_BYTES = 2**20
ENCODING_ADVICE = "Save it as UTF-8, or name its encoding: --encoding cp1252 for Windows, or --encoding utf-16."


class Delimited(Grid):
    def __init__(self, content: bytes, name: str) -> None:
        self._content = content = content if b"\n" in content[:_TOP_BYTES] else content.replace(b"\r", b"\n")
        top = content[:_TOP_BYTES].decode(errors="replace")
        stated = re.match(r"sep=(.)\r?\n", top)
        self.separator = (
            stated[1] if stated and stated[1] in _SEPARATORS else max(_SEPARATORS, key=lambda each: _fit(top, each))
        )
        self._widths = [len(row) for row in _rows(top, self.separator)]
        self._width = max(self._widths, default=1)
        schema = {str(index): pl.String for index in range(self._width)}
        cells = pl.scan_csv(
            content, has_header=False, separator=self.separator, schema=schema, missing_columns="insert"
        )
        self.name = name
        super().__init__(name, cells, self._collected(cells.head(TOP_ROWS)))

    def width_of(self, row: int) -> int:
        return self._widths[row] if row < len(self._widths) else self._width

    def read(self, cells: pl.LazyFrame) -> tuple[pl.DataFrame, Ints]:
        frame = self._collected(cells)
        lines = np.arange(1, frame.height + 1, dtype=np.int32)
        if b'"' in self._content and self._content.rstrip(b"\n").count(b"\n") >= frame.height:
            breaks = self.cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
            lines[1:] += np.cumsum(self._collected(breaks).to_series().to_numpy(), dtype=np.int32)[:-1]
        return frame, lines

    def _collected(self, cells: pl.LazyFrame) -> pl.DataFrame:
        try:
            return cells.collect(engine="streaming")
        except pl.exceptions.PolarsError:
            self._refuse()

    def _refuse(self) -> NoReturn:
        """Polars does not say on which line it gave up, so look for it."""
        text = io.StringIO(decode(self._content, self.name, ENCODING_ADVICE), newline="")
        rows, line = csv.reader(text, delimiter=self.separator or ",", strict=True), 0
        try:
            for row in rows:
                if len(row) > self._width:
                    raise too_many_cells(self.name, line + 1, self._width)
                if sum(cell.count('"') for cell in row) % 2:
                    break
                line = rows.line_num
        except csv.Error:
            pass
        cause = "a quote is not closed, or stands in the middle of a cell. Inside a quoted cell, write it twice."
        raise FileError(f"{printable(self.name)}:{line + 1}: {cause}") from None


def _rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), TOP_ROWS))
    except csv.Error:
        # A cell past the module's size limit: the rows before it are enough to go by.
        return rows
    return rows


def _fit(text: str, separator: str) -> int:
    """How many cells lie in rows of one width. A decimal comma gives only two a row, and none in the header."""
    widths = Counter(len(row) for row in _rows(text, separator) if len(row) > 1)
    return max((count * (width - 1) + count * count for width, count in widths.items()), default=0)
