"""Completes and normalises each sample's answers, and averages the samples."""

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, offsets, ratio
from ppa_lang.files.read_options import Average
from ppa_solvers.problem import ROUNDED_TO_ZERO

SUM_DECIMALS = 12
"""A sum is rounded to so many before it is compared with a limit, so that float noise does not decide."""
_FILL_DECIMALS = 15
"""So that what 0.7 leaves of 1 is 0.3."""
_SUM_NOISE = 1e-14
"""What adding up figures that were typed to sum to 1 can miss it by."""


class Completion(NamedTuple):
    """For sets of entries that should sum to 1: which are usable, what an absent entry gets, and the sum then."""

    usable: Mask
    fill: Floats
    total: Floats


def complete(total: Floats, absent: Ints) -> Completion:
    """One absent entry takes what is left of 1. Several are 0 if nothing is left, and otherwise cannot be known."""
    fill = np.where(absent == 1, np.maximum(np.round(1 - total, _FILL_DECIMALS), 0), 0)
    return Completion((absent <= 1) | (np.round(total, SUM_DECIMALS) >= 1), fill, total + fill)


def normalised(values: Floats, total: Floats) -> Floats:
    """Dividing by a sum that misses 1 only by float noise would turn a typed 0.3 into 0.30000000000000004."""
    return ratio(values, np.where(np.abs(total - 1) < _SUM_NOISE, 1, total))


def mean_by(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's mean along the first axis, over the values that are there; NaN if none is."""
    there = ~np.isnan(values)
    if there.all():
        counts = np.bincount(groups, minlength=size).reshape(size, *[1] * (values.ndim - 1))
        return ratio(add_by(groups, values, size), counts)
    return ratio(add_by(groups, np.where(there, values, 0), size), add_by(groups, there, size))


def average_by(how: Average, groups: Ints, values: Floats, size: int, is_fraction: Mask | bool) -> Floats:
    """The same, by any kind of average. What is no fraction has no odds, and takes the mean."""
    if how == "mean":
        return mean_by(groups, values, size)
    if values.ndim > 1:
        return np.column_stack([average_by(how, groups, each, size, is_fraction) for each in values.T])
    there = ~np.isnan(values)
    groups, values, is_fraction = groups[there], values[there], np.broadcast_to(is_fraction, there.shape)[there]
    ordered = np.append(values[np.lexsort((values, groups))], np.nan)
    start = offsets(np.bincount(groups, minlength=size))
    first, last = (np.where(np.diff(start) > 0, each, -1) for each in (start[:-1], start[1:] - 1))
    if how == "median":
        return np.asarray((ordered[(first + last) // 2] + ordered[(first + last + 1) // 2]) / 2)
    inside = np.select([values <= 0, values >= 1], [ROUNDED_TO_ZERO, 1 - ROUNDED_TO_ZERO], values)
    odds = np.exp(mean_by(groups, np.log(inside / (1 - inside)), size))
    pooled = np.where(add_by(groups, is_fraction, size) > 0, odds / (1 + odds), mean_by(groups, values, size))
    return np.asarray(np.clip(pooled, ordered[first], ordered[last]))


class Repeats(NamedTuple):
    """How many answers each entry has, and the sum of their squared deviations from their mean."""

    count: Floats  # type: ignore[assignment]
    squares: Floats


def repeats_by(groups: Ints, values: Floats, size: int) -> Repeats:
    there = ~np.isnan(values)
    groups, values = groups[there], values[there]
    deviations = values - mean_by(groups, values, size)[groups]
    return Repeats(np.bincount(groups, minlength=size).astype(np.float64), add_by(groups, deviations**2, size))
