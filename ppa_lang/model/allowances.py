"""How far a stated figure may move. Tolerance, rounding, margins and rarity meet here, and nowhere else."""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_lang.estimates.margins import Margins

PLAIN, CAPPED_ODDS, LOG_ODDS, SQUARED, CAPPED = range(5)
"""How an interval grows with the tolerance t.

PLAIN        Each end moves by t × unit.
CAPPED_ODDS  The same, but the odds change by at most a factor that depends on t.
LOG_ODDS     Each end moves by t in log-odds.
SQUARED      The ends are sds and move as in PLAIN. The interval is that of the variance.
CAPPED       As in PLAIN, but by at most `_CAP`.
"""
_CAP = 0.02
"""For a stated 0 or 1 beside log-odds, whose tolerances are far too large for a probability."""

_AT_ZERO = 1e-5
"""Of the other end's unit. An end at 0 must give a little, or a figure could not lie right on it."""
_LEAST_FACTOR = 2
"""The odds may always change by this factor, which covers rounding to one significant digit."""
_FACTOR_PER_TOLERANCE = 100
"""Or by this times the tolerance, if that is more. The two meet at the default tolerance."""
CERTAIN = 1 - 1e-12
"""Floats lose the odds of a likelier figure: a sum that should be 1 often comes out as 0.9999999999999999."""


@dataclass(frozen=True)
class Allowance:
    """At tolerance 0 a figure lies from `low` to `high`, by its rounding and its margin. Arrays broadcast."""

    low: Floats
    high: Floats
    unit: Floats
    form: Ints
    is_relative: Mask
    """Whether each end moves in units of at most its own size. Only with a margin can that differ from `unit`."""

    @staticmethod
    def between(low: Floats | float, high: Floats | float, unit: Floats | float = 0, form: int = PLAIN) -> Allowance:
        """With no `unit`, the tolerance does not widen it."""
        ends = np.asarray(low, float), np.asarray(high, float)
        return Allowance(*ends, np.asarray(unit, float), np.array(form, np.int8), np.array(False))

    @staticmethod
    def of_rounded(stated: Floats, total: Floats | float, half_step: Floats | float) -> Allowance:
        """What was rounded is the figure as typed, before it was divided by the `total` of its set."""
        if not np.any(half_step):
            return Allowance.between(stated, stated)
        typed = stated * np.nan_to_num(total, nan=1)
        return Allowance.between(np.minimum(stated, typed) - half_step, np.maximum(stated, typed) + half_step)

    @staticmethod
    def of_probability(stated: Floats, total: Floats | float, half_step: float, log_odds: bool) -> Allowance:
        """A stated 0 or 1 is a rounded figure, and has no odds to keep."""
        has_odds = (stated > 0) & (stated < CERTAIN)
        form = np.where(
            has_odds, np.int8(LOG_ODDS if log_odds else CAPPED_ODDS), np.int8(CAPPED if log_odds else PLAIN)
        )
        return replace(Allowance.of_rounded(stated, total, half_step), unit=np.ones(()), form=form)

    def widened(self, margins: Margins | None, half_step: Floats | float = 0) -> Allowance:
        """Their ends were rounded as the figures were."""
        if margins is None:
            return self
        low, high = margins.ends
        return replace(self, low=np.fmin(self.low, low - half_step), high=np.fmax(self.high, high + half_step))

    def of_sizes(self, is_relative: Mask, widest: Floats | float) -> Allowance:
        """Where `is_relative`, each end moves in units of its own size, or of `widest` if that is less."""
        unit = np.minimum(np.maximum(np.abs(self.low), np.abs(self.high)), widest)
        return replace(self, unit=np.where(is_relative, unit, self.unit), is_relative=is_relative)

    def _unit_at(self, end: Floats) -> Floats:
        if not self.is_relative.any():
            return self.unit
        return np.where(self.is_relative, np.clip(np.abs(end), _AT_ZERO * self.unit, self.unit), self.unit)

    def interval(self, tolerance: Floats | float) -> tuple[Floats, Floats]:
        """The least and the most that the figure may be."""
        least, most = self.low - tolerance * self._unit_at(self.low), self.high + tolerance * self._unit_at(self.high)
        if (at_end := self.form == CAPPED).any():
            least = np.where(at_end, np.maximum(least, self.low - _CAP), least)
            most = np.where(at_end, np.minimum(most, self.high + _CAP), most)
        capped, logarithmic = self.form == CAPPED_ODDS, self.form == LOG_ODDS
        if capped.any() or logarithmic.any():
            factor = np.where(capped, np.maximum(_LEAST_FACTOR, _FACTOR_PER_TOLERANCE * tolerance), np.exp(tolerance))
            rarest, likeliest = _times_odds(self.low, 1 / factor), _times_odds(self.high, factor)
            # An end that has reached 0 or 1 has no odds, and the figure may lie right on it.
            rarest, likeliest = np.where(self.low > 0, rarest, least), np.where(self.high < 1, likeliest, most)
            least = np.select([capped, logarithmic], [np.maximum(least, rarest), rarest], least)
            most = np.select([capped, logarithmic], [np.minimum(most, likeliest), likeliest], most)
        if (squared := self.form == SQUARED).any():
            least, most = np.where(squared, np.maximum(least, 0) ** 2, least), np.where(squared, most**2, most)
        return least, most

    def needed(self, actual: Floats, noise: Floats | float = 0) -> Floats:
        """The inverse of `interval`: the least tolerance that holds a figure within `noise` of the actual one."""
        least, most = self.interval(0.0) if (self.form == SQUARED).any() else (self.low, self.high)
        nearest = np.clip(actual, least, most)
        actual = np.clip(nearest, actual - noise, actual + noise)
        gap = np.abs(actual - nearest)
        if (squared := self.form == SQUARED).any():
            actual_sd: Floats = np.sqrt(np.maximum(actual, 0))
            nearest_sd: Floats = np.sqrt(np.abs(nearest))
            gap = np.where(squared, np.abs(actual_sd - nearest_sd), gap)
        unit = self._unit_at(np.where(actual < nearest, self.low, self.high)) if self.is_relative.any() else self.unit
        needed = np.where(gap == 0, 0, ratio(gap, unit, np.inf))
        if (at_end := self.form == CAPPED).any():
            needed = np.where(at_end & (gap >= _CAP), np.inf, needed)
        capped, logarithmic = self.form == CAPPED_ODDS, self.form == LOG_ODDS
        if capped.any() or logarithmic.any():
            factor = np.where(gap == 0, 1, _odds_factor(actual, nearest))
            # Up to the least factor, the cap asks for no tolerance at all.
            for_cap = np.where(factor.round(12) < _LEAST_FACTOR, 0, factor / _FACTOR_PER_TOLERANCE)
            needed = np.select([capped, logarithmic], [np.maximum(needed, for_cap), np.log(factor)], needed)
        return needed


def _times_odds(probability: Floats, factor: Floats) -> Floats:
    probability = np.clip(probability, 0, 1)
    return probability * factor / (probability * factor + (1 - probability))


def _odds_factor(one: Floats, other: Floats) -> Floats:
    """The larger odds over the smaller."""
    lower, higher = np.clip(np.minimum(one, other), 0, 1), np.clip(np.maximum(one, other), 0, 1)
    return np.maximum(ratio(higher * (1 - lower), lower * (1 - higher), np.inf), 1)
