"""A dump that is written again keeps the runs that the new command does not speak of."""

import os

import polars as pl

from ppa_lang.errors import FileError, PpaError
from ppa_lang.files.columns import as_text, numbers
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import parse_numbers
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import read_tables
from ppa_lang.text import StrPath, listed, printable, shown

_OF_A_FIGURE = ("target", "given", "outcome", "value", "sample", "mass")


class EarlierRuns:
    def __init__(self, path: StrPath, new: pl.DataFrame) -> None:
        """Raises `FileError` if the file's rows could not stand beside new ones like these."""
        self._labels = [name for name in new.columns if name not in _OF_A_FIGURE]
        self._rows = new.clear()
        if path != "-" and os.path.isfile(path) and os.path.getsize(path):
            self._rows = self._read(path)

    def beside(self, new: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """All the rows, and how many earlier figures they replace. A run with no answer yet replaces none."""
        if self._rows.is_empty():
            return new, 0
        answered = new.drop_nulls("value").select(self._labels).unique()
        kept = self._rows.join(answered, self._labels, "anti", maintain_order="left")
        new = new.join(kept, self._labels, "anti", maintain_order="left")
        figure = [*self._labels, "target", "given", "outcome", "sample", pl.col("value").round_sig_figs(12)]
        earlier = self._rows.join(answered, self._labels, "semi").drop_nulls("value").select(figure)
        replaced = earlier.join(new.select(figure), earlier.columns, "anti").height
        rows = pl.concat([kept, new], how="diagonal_relaxed")
        return rows.select(name for name in (*self._labels, *_OF_A_FIGURE) if name in rows), replaced

    def _read(self, path: StrPath) -> pl.DataFrame:
        name, advice = printable(os.fspath(path)), "Choose another name for the output; --log can stay the same."
        try:
            table = read_tables([path], ReadOptions(), Vocabulary(None))[0]
        except PpaError:
            raise FileError(f"{name}: it exists, and is no dump of replies. {advice}") from None
        rows = as_text(table.frame)
        own = [name for name in rows.columns if name not in _OF_A_FIGURE]
        if {*own} != {*self._labels} or "sample" not in rows:
            columns = listed([*map(shown, own)]) or "nothing"
            raise FileError(f"{name}: its runs are told apart by {columns}, so the new ones cannot join them. {advice}")
        figures = [each for each in ("value", "mass", "sample") if each in rows]
        rows = rows.with_columns(numbers(parse_numbers(rows[n], table.separator, None).value).alias(n) for n in figures)
        return rows.with_columns(pl.col("sample").cast(pl.Int32))
