"""Weighted means and sds that keep their digits, however far the values lie from 0 or from each other."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, ratio

_KEPT = 1e-5
"""A sum of squared deviations that is less than this part of the sum of squares has lost too many digits."""


def sums_about(name: str, value: pl.Expr, centre: pl.Expr | None, weight: pl.Expr) -> list[pl.Expr]:
    """What `Spreads.of` needs of each cell. With no centre, the sums are about 0."""
    offset = value if centre is None else value - centre
    sums = {"sum": (weight * offset).sum(), "squares": (weight * offset * offset).sum()}
    sums |= {"centre": pl.lit(0.0) if centre is None else centre.first(), "least": value.min(), "most": value.max()}
    return [each.alias(f"{name} {part}") for part, each in sums.items()]


class Spreads(NamedTuple):
    """For each cell."""

    mean: Floats
    squares: Floats
    """Of the deviations from that mean."""
    is_exact: bool

    @staticmethod
    def of(table: pl.DataFrame, name: str, weight: Floats) -> Spreads:
        """NaN where a cell's values are blank."""
        parts = ("sum", "squares", "centre", "least", "most")
        total, about_centre, centre, least, most = (table[f"{name} {part}"].to_numpy() for part in parts)
        offset = ratio(total, weight, 0)
        squares = np.where(most > least, np.maximum(about_centre - total * offset, 0), 0)
        is_exact = bool(((squares >= _KEPT * about_centre) | ~(most > least)).all())
        return Spreads(np.where(most > least, centre + offset, least), squares, is_exact)
