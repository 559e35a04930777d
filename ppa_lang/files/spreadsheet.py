"""Keeps a label in a CSV file from being run as a formula when a spreadsheet opens it."""

import polars as pl

from ppa_lang.files.columns import LABEL, relabelled

FORMULA = r"'*[=@+\-\t\r]"
_NUMBER = r"^[+-][0-9.]+$"


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before text that would start a formula. `unguarded` takes it off again."""
    frame = frame.with_columns(relabelled(column, _guard) for column in frame if column.dtype == LABEL)
    frame = frame.with_columns(_guard(column).replace("", None) for column in frame if column.dtype == pl.String)
    return frame.rename(dict(zip(frame.columns, _guard(pl.Series(frame.columns, dtype=pl.String)))))


def unguarded(labels: pl.Expr) -> pl.Expr:
    return labels.str.replace(f"^'({FORMULA})", "${1}")


def _guard(column: pl.Series) -> pl.Series:
    risky = column.str.contains(f"^{FORMULA}")
    if not risky.any():
        return column
    return ("'" + column).zip_with(risky & ~column.str.contains(_NUMBER), column).rename(column.name)
