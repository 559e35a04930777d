"""Completes and normalises each sample's answers, and averages the samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio


class Completion(NamedTuple):
    """For sets of entries that should sum to 1: which are usable, what an absent entry gets, and the sum then."""

    usable: Mask
    fill: Floats
    total: Floats


def complete(total: Floats, absent: Ints) -> Completion:
    """One absent entry takes what is left of 1. Several are 0 if nothing is left, and otherwise cannot be known."""
    fill = np.where(absent == 1, np.maximum(np.round(1 - total, 15), 0), 0)
    return Completion((absent <= 1) | (np.round(total, 12) >= 1), fill, total + fill)


def normalised(values: Floats, total: Floats) -> Floats:
    """Dividing by a sum that misses 1 only by float noise would turn a typed 0.3 into 0.30000000000000004."""
    return ratio(values, np.where(np.abs(total - 1) < 1e-14, 1, total))


def mean_by(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's mean along the first axis, over the values that are there; NaN if none is."""
    there = ~np.isnan(values)
    if there.all():
        counts = np.bincount(groups, minlength=size).reshape(size, *[1] * (values.ndim - 1))
        return ratio(add_by(groups, values, size), counts)
    return ratio(add_by(groups, np.where(there, values, 0), size), add_by(groups, there, size))


class Repeats(NamedTuple):
    """How many answers each entry has, and the sum of their squared deviations from their mean."""

    count: Floats  # type: ignore[assignment]
    squares: Floats


def repeats_by(groups: Ints, values: Floats, size: int) -> Repeats:
    there = ~np.isnan(values)
    groups, values = groups[there], values[there]
    deviations = values - mean_by(groups, values, size)[groups]
    return Repeats(np.bincount(groups, minlength=size).astype(np.float64), add_by(groups, deviations**2, size))
