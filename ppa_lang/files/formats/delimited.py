"""CSV, with commas, semicolons, tabs or bars."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import Any, NoReturn

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.audience import option
from ppa_lang.errors import FileError
from ppa_lang.files.formats.cells import TOP_ROWS, Grid, too_many_cells
from ppa_lang.text import StrPath, decode, printable

_SEPARATORS = ",;\t|"
TOP_BYTES = 2**20


def encoding_advice() -> str:
    windows, wide = option("encoding", "cp1252"), option("encoding", "utf-16")
    return f"Save it as UTF-8, or name its encoding: {windows} for Windows, or {wide}."


class Delimited(Grid):
    def __init__(self, content: bytes, name: str, path: StrPath | None = None) -> None:
        """With a `path`, the content is only the file's start, and the file is scanned where it lies."""
        self._content = content = content if b"\n" in content[:TOP_BYTES] else content.replace(b"\r", b"\n")
        top = content[:TOP_BYTES].decode(errors="replace")
        stated = re.match(r"sep=(.)\r?\n", top)
        separator = (
            stated[1] if stated and stated[1] in _SEPARATORS else max(_SEPARATORS, key=lambda each: _fit(top, each))
        )
        self._widths = [len(row) for row in _rows(top, separator)]
        self._width = max(self._widths, default=1)
        self.name, self.separator, self._source = name, separator, os.fspath(path) if path else content
        cells = self._scan(content, 0, ())
        super().__init__(name, cells, self._collected(cells.head(TOP_ROWS)), separator)

    def _scan(self, source: str | bytes, skipped: int, numeric: Collection[int]) -> pl.LazyFrame:
        schema = {str(index): pl.Float64 if index in numeric else pl.String for index in range(self._width)}
        options: dict[str, Any] = {"has_header": False, "missing_columns": "insert", "glob": False}
        return pl.scan_csv(source, separator=self.separator, schema=schema, skip_rows=skipped, **options)

    def scan(self, header: range, numeric: Collection[int]) -> pl.LazyFrame:
        return self._scan(self._source, header.stop, numeric)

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
        text = io.StringIO(decode(self._content, self.name, encoding_advice), newline="")
        rows, line = csv.reader(text, delimiter=self.separator, strict=True), 0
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
