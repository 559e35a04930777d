"""Between Polars columns and arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, number


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's label."""

    codes: Ints
    labels: pl.Series


LABEL = pl.Categorical(pl.Categories("labels", "ppa_lang"))
"""Text that repeats from row to row, in four bytes a cell."""


def _filled(column: pl.Series) -> pl.Series:
    return column.fill_null("") if column.has_nulls() else column


def coded(column: pl.Series) -> Coded:
    """A null counts as empty text. The labels come in order of first appearance."""
    # The categories hold their labels only while a series uses them.
    labels = _filled(column.cast(LABEL))
    codes, first = number(labels.to_physical().to_numpy())
    return Coded(codes, labels[first].cast(pl.String))


def relabelled(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The column with a change made to each distinct label. Empty text becomes null."""
    labels = column.unique().cast(pl.String)
    if (change(labels) == labels).all() and not (labels == "").any():
        return column
    codes, labels = coded(column)
    return change(labels).replace("", None).cast(LABEL).gather(codes).rename(column.name)


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_filled(column.cast(pl.String)) if column.dtype == LABEL else column for column in frame])


def distinct_rows(frame: pl.DataFrame, height: int) -> tuple[Ints, pl.DataFrame]:
    """Numbers the distinct rows of text columns in order of first appearance, and lists them."""
    labels = [_filled(column.cast(LABEL)) for column in frame]
    numbers, first = number(*(column.to_physical().to_numpy() for column in labels), np.zeros(height, np.int8))
    return numbers, pl.DataFrame([column[first].cast(pl.String) for column in labels])


def texts(labels: list[str] | pl.Series, codes: Ints) -> pl.Series:
    """Each code's label; null for a negative code."""
    with_null = pl.concat([pl.Series(labels, dtype=pl.String), pl.Series([None], dtype=pl.String)], rechunk=True)
    # Indexing is several times as fast as `gather`, which goes through the query engine.
    return with_null[np.where(codes < 0, len(labels), codes)]


def numbers(values: Floats) -> pl.Series:
    """NaN, which stands for an absent number in arrays, becomes null."""
    return pl.Series(values, dtype=pl.Float64, nan_to_null=True)


def vectors(values: Floats) -> pl.Series:
    """A list for each row of a matrix; null where the row has a NaN."""
    if not len(values):
        return pl.Series([], dtype=pl.List(pl.Float64))
    lists = pl.Series(np.ascontiguousarray(values)).arr.to_list()
    return pl.select(pl.when(pl.Series(np.asarray(~np.isnan(values).any(axis=1)))).then(lists)).to_series()


def grouped(items: pl.Series, owner: Ints, size: int) -> pl.Series:
    """A list for each of `size` owners, of the items that it owns. `owner` is sorted."""
    found = pl.DataFrame({"owner": pl.Series(owner).set_sorted(), "item": items}).group_by("owner", maintain_order=True)
    lists = found.agg("item")["item"]
    if len(lists) == size:
        return lists
    owns = np.bincount(owner, minlength=size) > 0
    return pl.concat([pl.Series("item", [[]], lists.dtype), lists], rechunk=True).gather(np.cumsum(owns) * owns)
