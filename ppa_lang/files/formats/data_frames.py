"""Data frames of any library, and their typed columns."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from ppa_arrays.grouping import number
from ppa_lang.errors import DumpError, OptionError
from ppa_lang.files.columns import LABEL, relabelled, texts
from ppa_lang.files.formats.cells import Sheet, named
from ppa_lang.files.formats.headers import Parts, name_of
from ppa_lang.files.spreadsheet import unguarded
from ppa_lang.text import printable

_TIDIED = unguarded(pl.first().str.strip_chars().str.normalize("NFC"))


def from_frame(source: Any, name: str) -> Sheet:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, list | tuple):
        frame = _from_dicts(source, name)
        parts: list[Parts] = [(each,) for each in frame.columns]
    elif hasattr(source, "reset_index") and hasattr(source, "columns"):
        source = source.reset_index([level for level in source.index.names if level and level not in source.columns])
        frame = pl.DataFrame({str(index): _from_pandas(column) for index, (_, column) in enumerate(source.items())})
        levels = [column if isinstance(column, tuple) else (column,) for column in source.columns]
        parts = [tuple(filter(None, map(str, each))) for each in levels]
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        frame = pl.DataFrame(source)
        parts = [(each,) for each in frame.columns]
    else:
        raise OptionError(f"a table must be a path, a data frame or a list of dicts, not {type(source).__name__}")
    frame = named(frame, [*map(name_of, parts)], name)
    return Sheet(name, frame, np.arange(frame.height), parts=dict(zip(frame.columns, parts)))


def _from_dicts(rows: Sequence[Any], name: str) -> pl.DataFrame:
    """Every cell becomes text, as in a file, so one column may hold both 0.3 and "30%"."""
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise DumpError(f"{printable(name)}:{index}: each row must be a dict, not {type(row).__name__}")
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [pl.Series(str(key), [_cell_text(row.get(key)) for row in rows], pl.String) for key in keys]
    return pl.DataFrame(columns)


def _cell_text(cell: object) -> str | None:
    """pandas gives NaN, NA or NaT for a blank cell, and 3.0 for the outcome 3 in a column that has a blank."""
    if isinstance(cell, float):
        return None if math.isnan(cell) else str(cell).removesuffix(".0")
    return None if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def _from_pandas(column: Any) -> pl.Series:
    """Without `polars.from_pandas`, which needs pyarrow for text."""
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(na_value=np.nan), nan_to_null=True)
    codes, labels = (column.map(str, na_action="ignore") if column.dtype == object else column).factorize()
    return texts([str(label) for label in labels], codes)


def as_values(column: pl.Series) -> pl.Series:
    """Numbers, or text still to be read as numbers."""
    if not column.dtype.is_numeric():
        return _as_text(column)
    # A single-precision 0.3 means 0.3, not 0.30000001, which would decide a tie with the tolerance.
    return (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64)


def as_labels(column: pl.Series) -> pl.Series:
    """Trimmed text, null where blank."""
    if column.dtype == pl.Int64 and len(column) and not column.has_nulls() and column.is_between(0, 2**31 - 1).all():
        # Each distinct number is spelled once.
        codes, first = number(column.to_numpy())
        return column.gather(first).cast(pl.String).cast(LABEL).gather(codes)
    labels = column if column.dtype == LABEL else _as_text(column).cast(LABEL)
    return relabelled(labels, lambda distinct: distinct.to_frame().select_seq(_TIDIED).to_series())


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # A frame holds whole numbers as floats once a cell is blank: the outcome 3.0 is the outcome 3.
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        column = whole if whole.eq_missing(column).all() else column
    if column.dtype == pl.Binary:
        # Parquet from older tools does not mark its text as text.
        with suppress(pl.exceptions.ComputeError):
            return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String)
    return column.cast(pl.String)
