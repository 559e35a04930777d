"""Between Polars columns and arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_solvers.arrays import Floats, Ints, number, offsets


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's label."""

    codes: Ints
    labels: pl.Series


def coded(column: pl.Series) -> Coded:
    """A null counts as empty text. The labels come in no particular order."""
    categories = pl.Categories.random()
    # The categories hold their labels only while a series uses them.
    categorical = column.fill_null("").cast(pl.Categorical(categories))
    codes = categorical.to_physical().to_numpy()
    return Coded(
        codes, categories.to_series().head(int(codes.max(initial=0)) + 1 if len(codes) else 0).rename(column.name)
    )


def trimmed(column: pl.Series) -> Coded:
    """The same, with outer spaces left out."""
    raw = coded(column)
    clean = coded(raw.labels.str.strip_chars())
    return Coded(clean.codes[raw.codes], clean.labels)


def distinct_rows(frame: pl.DataFrame, height: int) -> tuple[Ints, pl.DataFrame]:
    """Numbers the distinct rows of text columns in order of first appearance, and lists them."""
    columns = [trimmed(column) for column in frame]
    numbers, first = number(*(column.codes for column in columns), np.zeros(height, np.int8))
    return numbers, pl.DataFrame([column.labels.gather(column.codes[first]) for column in columns])


def texts(labels: list[str] | pl.Series, codes: Ints) -> pl.Series:
    """Each code's label; null for a negative code."""
    labels = pl.Series(labels, dtype=pl.String)
    return pl.concat([labels, pl.Series([None], dtype=pl.String)]).gather(np.where(codes < 0, len(labels), codes))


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
    counts = np.bincount(owner, minlength=size)
    found = pl.DataFrame({"owner": pl.Series(owner).set_sorted(), "item": items}).group_by("owner", maintain_order=True)
    lists = pl.concat([pl.Series("item", [[]], pl.List(items.dtype)), found.agg("item")["item"]])
    return lists.gather(np.where(counts > 0, offsets((counts > 0).astype(np.int64))[1:], 0))
