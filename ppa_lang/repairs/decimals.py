"""Rounds repaired figures so that what summed to 1 still does."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, offsets
from ppa_lang.repairs.stages import Repaired
from ppa_lang.repairs.tolerances import PROMISED_TOLERANCE

_GUARD_DIGITS = 6
"""Scaled figures are first rounded to so many decimals, or 100 × 0.57 would be rounded down to 56."""


def rounded(repaired: Repaired, decimals: int) -> Repaired:
    """Known shares are not moved, not even by rounding."""
    shares, panels = repaired.estimates.shares, []
    for panel, (value, done) in zip(repaired.estimates.panels, repaired.panels):
        panels.append((rounded_figures(value, decimals, panel.is_distribution), done))
    sums, value = shares.sums, np.round(repaired.shares, decimals)
    parts = np.append(repaired.shares, np.full((1, value.shape[1]), np.nan), axis=0)[sums.parts]
    apportioned = _apportioned(parts, np.repeat(np.arange(len(sums.size)), sums.size), decimals)
    part, run = np.nonzero(~np.isnan(apportioned))
    value[sums.parts[part], run] = apportioned[part, run]
    return replace(repaired, shares=np.where(shares.known[:, None], repaired.shares, value), panels=panels)


def rounded_figures(value: Floats, decimals: int, distribution: bool) -> Floats:
    """Over [question, entry, column]."""
    if not distribution:
        return np.round(value, decimals) + 0.0
    sets = np.repeat(np.arange(len(value)), value.shape[1])
    return _apportioned(value.reshape(len(sets), -1), sets, decimals).reshape(value.shape)


def _apportioned(value: Floats, sets: Ints, decimals: int) -> Floats:
    """Largest remainders: all are rounded down, then those that lost most up. NaN for a set that does not sum to 1."""
    count, scaled = int(sets.max(initial=-1)) + 1, np.round(value * 10**decimals, _GUARD_DIGITS)
    floor = np.floor(scaled)
    order = np.lexsort((np.nan_to_num(floor - scaled), np.broadcast_to(sets[:, None], value.shape)), axis=0)
    rank = np.argsort(order, axis=0) - offsets(np.bincount(sets, minlength=count))[sets, None]
    raised = floor + (rank < (10**decimals - add_by(sets, floor, count))[sets])
    rounded: Floats = raised / 10**decimals
    sums_to_one: Mask = np.abs(add_by(sets, value, count) - 1) < PROMISED_TOLERANCE
    return np.where(sums_to_one[sets], rounded, np.nan)
