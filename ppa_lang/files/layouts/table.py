"""The long layout: one number a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.language.names import fold, nearest
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.text import listed, printable, shown

_REQUIRED = ("target", "given", "value")
ERROR_COLUMNS = ("moe", "se")
ABOUT_FIGURES = ("weight", *ERROR_COLUMNS)
"""Columns that say how sure a row's figure is, unless they are named as run columns or ignored."""


class WideCells(NamedTuple):
    """Where the rows of a table stood in a wide sheet."""

    frame: pl.DataFrame
    columns: list[str]
    row: Ints
    column: Ints


@dataclass(frozen=True)
class Published:
    """What a crosstab says beside its figures."""

    title: str = ""
    own_base: set[str] = field(default_factory=set)
    """The questions whose number of respondents differs from the others'."""


@dataclass(frozen=True)
class Table:
    """`target`, `given`, `outcome` and other columns of labels, and `value`, with the line that each row is from."""

    name: str
    frame: pl.DataFrame
    lines: Ints
    separator: str | None = None
    wide: WideCells | None = None
    published: Published | None = None
    unused: tuple[str, ...] = ()
    """Columns of a wide sheet that hold numbers, but are no target's."""

    def filter(self, kept: pl.Series) -> Table:
        return replace(self, frame=self.frame.filter(kept), lines=self.lines[kept.to_numpy()], wide=None)


def is_long(header: Sequence[str]) -> bool:
    return len({fold(cell) for cell in header} & {"target", "given", "outcome", "value"}) >= 2


def long_table(sheet: Sheet) -> Table:
    frame = sheet.frame.rename(lambda name: fold(name) if fold(name) in DUMP_COLUMNS else name)
    if absent := [name for name in _REQUIRED if name not in frame]:
        spare = [name for name in frame.columns if name not in DUMP_COLUMNS]
        close = [f" Is {shown(found)} meant to be `{name}`?" for name in absent if (found := nearest(name, spare))]
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: there is no column {listed([*map(shown, absent)], 'or')}. "
            f"The long layout has `target`, `given`, `outcome` and `value`; this has "
            f"{listed([*map(shown, frame.columns)])}." + "".join(close)
        )
    # What repair wrote beside a value says nothing about the estimate.
    frame = frame.drop("elicited", "change", strict=False)
    text = [name for name, kind in frame.schema.items() if kind == pl.String and name != "value"]
    frame = frame.lazy().cast(dict.fromkeys(text, LABEL)).collect(engine="streaming")
    frame = pl.DataFrame([as_values(column) if column.name == "value" else as_labels(column) for column in frame])
    if "outcome" not in frame:
        frame = frame.with_columns(outcome=pl.lit(None, LABEL))
    table = Table(sheet.name, frame, sheet.lines, sheet.separator)
    if not frame["target"].has_nulls():
        return table
    return table.filter(
        frame.select(pl.any_horizontal(pl.all().cast(pl.String).fill_null("").str.strip_chars() != "")).to_series()
    )


Row = tuple[int, str, str, str, str | None]
"""Line, target, given, outcome and value."""


def table_of(name: str, rows: Sequence[Row], separator: str | None = None, **others: Sequence[str]) -> Table:
    schema = {"line": pl.Int64, **dict.fromkeys(["target", "given", "outcome", "value"], pl.String)}
    frame = pl.DataFrame(rows, schema, orient="row").with_columns(
        pl.Series(key, column, pl.String) for key, column in others.items()
    )
    return long_table(Sheet(name, frame.drop("line"), np.asarray(frame["line"]), separator=separator))
