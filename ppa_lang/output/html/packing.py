"""A frame as the page embeds it: JSON by columns, compressed, in letters that no text of a user's can break out of."""

import base64
import gzip
import json
from typing import Any

import polars as pl

from ppa_lang.text import printable

DIGITS = 6


def packed(content: pl.DataFrame | dict[str, Any]) -> str:
    """A column of text becomes its distinct `labels`, and `codes` among them."""
    if isinstance(content, pl.DataFrame):
        text = "{" + ",".join(f"{json.dumps(each.name)}:{_column(each)}" for each in content) + "}"
    else:
        text = json.dumps(content, allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=7, mtime=0)).decode()


def rounded(number: pl.Expr, digits: int = DIGITS) -> pl.Expr:
    """A large one keeps its units."""
    return pl.when(number.abs() < 10**digits).then(number.round_sig_figs(digits)).otherwise(number.round())


def as_shown(column: str) -> pl.Expr:
    """With no more digits than the page prints."""
    return rounded(pl.col(column), 4).alias(column)


def _column(column: pl.Series) -> str:
    if column.dtype.is_float():
        return _array(pl.select(rounded(pl.lit(column))).to_series())
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return _array(column)
    column = column.cast(pl.String).fill_null("")
    labels = column.unique(maintain_order=True)
    codes = column.cast(pl.Enum(labels)).to_physical()
    return f'{{"labels":{json.dumps([*map(printable, labels)])},"codes":{_array(codes)}}}'


def _array(column: pl.Series) -> str:
    return column.rename("").implode().to_frame().write_ndjson().strip().removeprefix('{"":').removesuffix("}")
