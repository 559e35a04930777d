"""Opens survey records as any other file, but as a query, so that large ones are streamed."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ppa_lang.errors import DumpError, FileError
from ppa_lang.files.formats.cells import Grid, Sheet
from ppa_lang.files.formats.data_frames import from_frame
from ppa_lang.files.formats.opening import scan_file
from ppa_lang.files.layouts.header_rows import likely_header
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import is_path
from ppa_lang.language.names import Names, fold
from ppa_lang.text import file_label, printable, shown


class RecordFile:
    def __init__(self, source: Any, wanted: Sequence[str], options: ReadOptions) -> None:
        """`wanted` are the names of columns that it must have."""
        self.name, self.options = printable(file_label(source)) if is_path(source) else "the records", options
        self._cells = self._opened(source)
        self.separator = self._cells.separator if isinstance(self._cells, Grid) else None
        if isinstance(self._cells, Grid):
            self._header = _header(self._cells, wanted)
            names = self._cells.names(self._header)
        else:
            names = self._cells.collect_schema().names()
        self._place = {name: self._find(name, names) for name in wanted}

    def scan(self, numeric: Sequence[str]) -> pl.LazyFrame:
        """The columns that are `numeric` may be parsed by the scan, which fails on any that is not plain."""
        if not isinstance(self._cells, Grid):
            return self._cells
        has_points = self.separator != ";" and self.options.decimal != ","
        return self._cells.scan(self._header, {self._place[name] for name in numeric if has_points})

    def column(self, name: str) -> pl.Expr:
        return pl.nth(self._place[name])

    def dtype(self, name: str, scanned: pl.LazyFrame) -> pl.DataType:
        return scanned.collect_schema().dtypes()[self._place[name]]

    def _opened(self, source: Any) -> Grid | pl.LazyFrame:
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            return source.lazy()
        cells = scan_file(source, self.options) if is_path(source) else from_frame(source, self.name)
        if not isinstance(cells, Grid | Sheet | pl.LazyFrame):
            raise FileError(f"{self.name}: it holds a model's answers, and no records")
        return cells.frame.lazy() if isinstance(cells, Sheet) else cells

    def _find(self, name: str, names: list[str]) -> int:
        known = Names(dict.fromkeys(names))
        if (found := known.find(name)) is None:
            raise DumpError(f"{self.name}: {known.complaint(name, 'a column')} `from` names an attribute's column.")
        if names.count(spelling := known.known[found]) > 1:
            raise DumpError(f"{self.name}: two columns are called {shown(spelling)}. Rename one.")
        return names.index(spelling)


def _header(grid: Grid, wanted: Sequence[str]) -> range:
    """The first row that names most of the wanted columns, unless it takes several to name them."""
    singles = [range(row, row + 1) for row in range(len(grid.top))]
    return max(
        [likely_header(grid), *singles], key=lambda rows: len({*map(fold, grid.names(rows))} & {*map(fold, wanted)})
    )
