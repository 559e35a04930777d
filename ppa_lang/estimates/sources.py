"""Files and data frames to tables of text."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import polars as pl

from ppa_lang.errors import DumpError, FileError, OptionError
from ppa_lang.estimates.columns import LABEL, relabelled, texts
from ppa_lang.estimates.spreadsheet import unguarded
from ppa_lang.language.names import fold
from ppa_lang.text import StrPath, decode, file_label, printable, read_bytes, shown
from ppa_solvers.arrays import Ints

Source = Any
"""A path, `-` for standard input, or a Polars, pandas or Arrow frame."""

_LEADING_BLANKS = re.compile(rb"(\xef\xbb\xbf)?([ \t,\r]*\n)*")


@dataclass(frozen=True)
class Table:
    """Columns of trimmed labels and a `value` of text or numbers, with the line that each row starts on."""

    name: str
    frame: pl.DataFrame
    lines: Ints
    header: int = 1


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def read_table(source: Source, frame_name: str) -> Table:
    return _read_file(source) if is_path(source) else _from_frame(source, frame_name)


def _read_file(path: StrPath) -> Table:
    name, content = file_label(path), read_bytes(path)
    blanks = _LEADING_BLANKS.match(content)
    start = blanks.end() if blanks else 0
    first_line, content = content.count(b"\n", 0, start) + 1, content[start:]
    if not content or content.isspace():
        raise DumpError(f"{printable(name)}: the file is empty, so there is nothing to check")
    reader = _read_json_lines if content[:100].lstrip().startswith(b"{") else _read_csv
    return reader(content, name, first_line)


def _read_csv(content: bytes, name: str, first_line: int) -> Table:
    try:
        cells = pl.scan_csv(content, has_header=False, infer_schema=False)
        header = cells.head(1).collect().row(0)
        labels = [column for column, cell in zip(cells.collect_schema(), header) if fold(cell or "") != "value"]
        breaks = (
            pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            if b'"' in content
            else pl.lit(0, pl.UInt8)
        )
        frame = cells.with_columns(pl.col(labels).cast(LABEL), breaks=breaks).collect(engine="streaming")
    except pl.exceptions.PolarsError:
        _refuse_csv(content, name, first_line)
    lines = np.arange(first_line + 1, first_line + frame.height, dtype=np.int32)
    if frame["breaks"].max():
        lines += np.cumsum(frame["breaks"].to_numpy(), dtype=np.int32)[:-1]
    return Table(name, _named(frame.drop("breaks")[1:], header, f"{name}:{first_line}"), lines, first_line)


def _refuse_csv(content: bytes, name: str, first_line: int) -> NoReturn:
    """Polars does not say on which line it gave up, so look for it."""
    rows = csv.reader(io.StringIO(decode(content, name), newline=""), strict=True)
    line, cause = 0, "a quote is not closed, or stands in the middle of a cell. Inside a quoted cell, write it twice"
    try:
        width = len(next(rows))
        line = rows.line_num
        for row in rows:
            if len(row) > width:
                cause = (
                    f"{len(row)} cells under a header of {width}. Quote a cell that holds a comma; write 0.5, not 0,5"
                )
                break
            if sum(cell.count('"') for cell in row) % 2:
                break
            line = rows.line_num
    except csv.Error:
        pass
    raise FileError(f"{printable(name)}:{first_line + line}: {cause}.")


def _read_json_lines(content: bytes, name: str, first_line: int) -> Table:
    text = pl.Series([decode(content, name)]).str.split("\n").explode()
    filled = np.flatnonzero((text.str.strip_chars() != "").to_numpy())
    try:
        schema = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
    except pl.exceptions.PolarsError:
        schema = pl.Schema()
    if schema and not any(kind.is_float() and fold(key) not in _MEASURED for key, kind in schema.items()):
        frame = pl.read_ndjson(content, schema=dict.fromkeys(schema, pl.String))
    else:
        # Polars refuses the NaN that Python writes, names no line, and would read a run called 1.10 as 1.1.
        records = [_record(line, f"{name}:{first_line + index}") for index, line in zip(filled, text.gather(filled))]
        frame = pl.DataFrame(records, schema=dict.fromkeys((key for record in records for key in record), pl.String))
    return Table(name, _named(frame, frame.columns, f"{name}:{first_line}"), filled + first_line)


_MEASURED = ("value", "elicited", "change")


def _record(line: str, place: str) -> dict[str, str | None]:
    try:
        record = json.loads(
            line, parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
        )
    except (json.JSONDecodeError, RecursionError) as error:
        raise FileError(
            f"{printable(place)}: this line is not JSON: {getattr(error, 'msg', 'nested too deeply')}."
        ) from None
    if not isinstance(record, dict):
        raise FileError(f"{printable(place)}: each line must be one JSON object, in braces.")
    return {key: cell if cell is None or isinstance(cell, str) else json.dumps(cell) for key, cell in record.items()}


def _from_frame(source: Any, name: str) -> Table:
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if hasattr(source, "reset_index") and hasattr(source, "columns"):
        source = source.reset_index([name for name in source.index.names if name and name not in source.columns])
        columns = [_from_pandas(column) for _, column in source.items()]
        names = [str(column) for column in source.columns]
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        columns = pl.DataFrame(source).get_columns()
        names = [column.name for column in columns]
    else:
        raise OptionError(f"estimates must be a path or a data frame, not {type(source).__name__}")
    kept = [fold(label) == "value" and column.dtype.is_numeric() for label, column in zip(names, columns)]
    frame = pl.DataFrame(
        {str(n): _as_number(c) if keep else _as_text(c) for n, (c, keep) in enumerate(zip(columns, kept))}
    )
    return Table(name, _named(frame, names, name), np.arange(frame.height))


def _from_pandas(column: Any) -> pl.Series:
    """Without `polars.from_pandas`, which needs pyarrow for text."""
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(na_value=np.nan), nan_to_null=True)
    codes, labels = (column.map(str, na_action="ignore") if column.dtype == object else column).factorize()
    return texts([str(label) for label in labels], codes)


def _as_number(column: pl.Series) -> pl.Series:
    # A single-precision 0.3 means 0.3, not 0.30000001, which would decide a tie with the tolerance.
    return (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # A frame holds whole numbers as floats once a cell is blank: the outcome 3.0 is the outcome 3.
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        column = whole if whole.eq_missing(column).all() else column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([str(cell) for cell in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _named(frame: pl.DataFrame, header: Sequence[str | None], place: str) -> pl.DataFrame:
    names = [(cell or "").strip() or f"column {index + 1}" for index, cell in enumerate(header)]
    seen: set[str] = set()
    for name in names:
        if fold(name) in seen:
            raise FileError(f"{printable(place)}: two columns are called {shown(name)}. Rename or remove one.")
        seen.add(fold(name))
    return pl.DataFrame(
        [
            column.rename(name) if fold(name) == "value" else relabelled(column.cast(LABEL), _cleaned).rename(name)
            for column, name in zip(frame.get_columns(), names)
        ]
    )


def _cleaned(labels: pl.Series) -> pl.Series:
    return unguarded(labels.str.strip_chars())
