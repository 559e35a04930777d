"""The long layout: one number a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask
from ppa_lang.errors import DumpError
from ppa_lang.files.columns import LABEL
from ppa_lang.files.formats.cells import Sheet
from ppa_lang.files.formats.data_frames import as_labels, as_values
from ppa_lang.files.layouts.roles import Roles
from ppa_lang.language.names import fold, nearest
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.language.spec import Column
from ppa_lang.text import listed, printable, shown

_REQUIRED = ("target", "given", "value")
ERROR_COLUMNS = ("moe", "se")
ABOUT_FIGURES = ("weight", *ERROR_COLUMNS)
"""Columns that say how sure a row's figure is, unless they are named as run columns or ignored."""


class WideCells(NamedTuple):
    """Where the rows of a table stood in a sheet. A `column` counts among the figures of `roles`."""

    sheet: Sheet
    roles: Roles
    row: Ints
    column: Ints


class Published(NamedTuple):
    """What a crosstab says beside its figures."""

    title: str
    own_base: set[str]
    """The questions whose number of respondents differs from the others'."""
    bases: dict[str, float]
    """The others' numbers of respondents, by `given`."""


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
    percent: Mask | bool = False
    """The rows that the spec says are in percent."""
    causes: pl.Series | None = None
    """For each row, what makes it invalid in the terms of its own layout, or null."""
    described: dict[str, Column] = field(default_factory=dict)
    """The columns that the spec has a statement for."""
    is_ours: bool = False
    """Whether it is a repaired dump, which has fractions whatever its input had."""

    def filter(self, kept: pl.Series) -> Table:
        mask = kept.to_numpy()
        return replace(
            self,
            frame=self.frame.filter(kept),
            lines=self.lines[mask],
            wide=None,
            percent=np.broadcast_to(self.percent, mask.shape)[mask],
            causes=None if self.causes is None else self.causes.filter(kept),
        )


def is_long(header: Sequence[str]) -> bool:
    return len({fold(cell) for cell in header} & {"target", "given", "outcome", "value"}) >= 2


def is_standard(header: Sequence[str]) -> bool:
    return {*map(fold, header)} >= {*_REQUIRED}


def renamed(frame: pl.DataFrame, roles: Mapping[str, str]) -> pl.DataFrame:
    """With columns named by their roles. One that had such a name, but has not the role, goes."""
    taken = [each for each in frame if each.name in roles or fold(each.name) not in roles.values()]
    return pl.DataFrame([each.rename(roles.get(each.name, each.name)) for each in taken])


def long_table(sheet: Sheet) -> Table:
    frame = sheet.frame.rename(lambda name: fold(name) if fold(name) in DUMP_COLUMNS else name)
    if absent := [name for name in _REQUIRED if name not in frame]:
        spare = [name for name in frame.columns if name not in DUMP_COLUMNS]
        close = [f" Is {shown(found)} meant to be `{name}`?" for name in absent if (found := nearest(name, spare))]
        raise DumpError(
            f"{printable(sheet.name)}:{sheet.header}: there is no column {listed([*map(shown, absent)], 'or')}. "
            f"The long layout has `target`, `given`, `outcome` and `value`; this has "
            f"{listed([*map(shown, frame.columns)])}.{''.join(close)} "
            f"The spec can say what they hold, as in `column NAME: {absent[0]}`."
        )
    # What repair wrote beside a value says nothing about the estimate.
    is_ours = "elicited" in frame and "change" in frame
    frame = frame.drop("elicited", "change", strict=False)
    text = [name for name, kind in frame.schema.items() if kind == pl.String and name != "value"]
    frame = frame.lazy().cast(dict.fromkeys(text, LABEL)).collect(engine="streaming")
    frame = pl.DataFrame([as_values(column) if column.name == "value" else as_labels(column) for column in frame])
    if "outcome" not in frame:
        frame = frame.with_columns(outcome=pl.lit(None, LABEL))
    table = Table(sheet.name, frame, sheet.lines, sheet.separator, is_ours=is_ours)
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
