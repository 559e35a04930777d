"""What differs between probabilities, distributions and means.

Estimates are over [check, entry, column], and distances over [check, column]. `slack` is what each entry may differ by
at no cost, as rounded figures may.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_lang.language.spec import Target
from ppa_solvers.hull import best_addition, transport_routes
from ppa_solvers.problem import BINARY, ENTRY, SQUARED

_RAREST = 1e-12
"""A probability of 0 or 1 has no log-odds, so it is taken to be this far inside."""
_LEAST_DIVISOR = 1e-6
"""Of a target's largest figure. Otherwise float noise beside a mean or an sd of 0 would be at distance 1."""


@dataclass(frozen=True)
class Probability:
    log_odds: bool = False

    noun: ClassVar = "estimate"
    is_fraction: ClassVar = True
    """Whether its figures lie in [0, 1], and so may be percentages, or rounded to a step."""
    divergence: ClassVar = BINARY
    """What its figures are to a repair by KL."""

    def distance(self, one: Floats, other: Floats, slack: Floats | None = None) -> Floats:
        if not self.log_odds:
            return _gap(one, other, slack)
        if slack is not None:
            excused = np.clip(one - other, -slack, slack) / 2
            one, other = one - excused, other + excused
        return _gap(_logit(one), _logit(other))

    def error(self, estimate: Floats, truth: Floats) -> Floats:
        return _gap(estimate, truth)

    def moments(self, value: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the event's indicator."""
        return value, value * (1 - value)


@dataclass(frozen=True)
class Distribution:
    ordered: bool
    on_scale: tuple[bool, ...]
    """For each outcome, whether it is not excluded from an ordinal's scale. All of a nominal's are."""

    noun: ClassVar = "estimate"
    is_fraction: ClassVar = True
    divergence: ClassVar = ENTRY

    @property
    def routes(self) -> tuple[Floats, Floats]:
        """The distance as a network: what a unit of flow along each route adds to each outcome, and each one's toll."""
        return transport_routes(np.array(self.on_scale) & self.ordered)

    @property
    def has_positions(self) -> bool:
        """Whether every outcome has its place on one scale."""
        return self.ordered and all(self.on_scale)

    def distance(self, one: Floats, other: Floats, slack: Floats | None = None) -> Floats:
        """Total variation, or if ordered the cost of transport, with 1 between the ends of the scale."""
        if not all(self.on_scale):
            cost = self._transport(one - other)
            return np.clip(cost if slack is None else cost - self.reach(slack), 0, 1)
        gaps = self._gaps(one - other)
        if slack is not None:
            gaps = np.maximum(gaps - self._slack_of_gaps(slack), 0)
        return np.minimum(self._total(gaps), 1)

    def reach(self, slack: Floats) -> Floats:
        """The largest distance that this slack could explain."""
        if all(self.on_scale):
            return self._total(self._slack_of_gaps(slack))
        return np.asarray(slack.sum(axis=1) / 2)

    def error(self, estimate: Floats, truth: Floats) -> Floats:
        return self.distance(estimate, truth)

    def moments(self, value: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of the position on the scale, else of each outcome's indicator."""
        if not self.has_positions:
            return value, value * (1 - value)
        position = np.arange(len(self.on_scale))[:, None]
        mean = (value * position).sum(axis=1, keepdims=True)
        return mean, (value * (position - mean) ** 2).sum(axis=1, keepdims=True)

    def _gaps(self, difference: Floats) -> Floats:
        # Wasserstein-1 on the positions 0, 1, ..., K - 1 is the area between the cumulative distributions.
        return np.abs(np.cumsum(difference[:, :-1], axis=1) if self.ordered else difference)

    def _slack_of_gaps(self, slack: Floats) -> Floats:
        if not self.ordered:
            return slack
        # Both distributions sum to 1, so a cumulative sum is as sure as the entries on either side of it.
        below = np.cumsum(slack, axis=1)
        return np.minimum(below, below[:, -1:] - below)[:, :-1]

    def _total(self, gaps: Floats) -> Floats:
        return np.asarray(gaps.mean(axis=1) if self.ordered else gaps.sum(axis=1) / 2)

    def _transport(self, difference: Floats) -> Floats:
        """An answer off the scale is 1 from any other. What leaves the scale does so where that saves most."""
        on_scale = np.array(self.on_scale)
        along, off = np.nan_to_num(difference[:, on_scale]), difference[:, ~on_scale]
        along *= np.where(along.sum(axis=1, keepdims=True) < 0, -1, 1)
        flat = along.transpose(0, 2, 1).reshape(-1, along.shape[1])
        staying = flat - best_addition(flat, flat.sum(axis=1), cumulative=True)
        moved = self._total(self._gaps(staying[:, :, None])).reshape(len(along), along.shape[2])
        return np.asarray(moved + (np.abs(off).sum(axis=1) + along.sum(axis=1)) / 2)


@dataclass(frozen=True)
class Mean:
    """A mean, with its sd. The fields are over columns, and in the target's units."""

    scale: Floats
    """NaN where the spec gives none."""
    width: Floats
    """Of the range."""
    largest: Floats
    """The largest |mean| or sd that counts."""

    noun: ClassVar = "mean"
    is_fraction: ClassVar = False
    divergence: ClassVar = SQUARED

    def distance(
        self, one: Floats, other: Floats, slack: Floats | None = None, magnitude: Floats | None = None
    ) -> Floats:
        """If `other` is a weighted sum, `magnitude` is Σ weight × |term|, so that terms which cancel still count."""
        larger = np.fmax(np.abs(one), np.abs(other) if magnitude is None else magnitude)
        return relative(_gap(one, other, slack), self.divisor(larger[:, 0]))

    def divisor(self, magnitude: Floats) -> Floats:
        """What a difference between figures of this magnitude is divided by."""
        unscaled = np.minimum(self.width, np.fmax(magnitude, _LEAST_DIVISOR * self.largest))
        return np.where(np.isnan(self.scale), unscaled, self.scale)

    def error(self, estimate: Floats, truth: Floats) -> Floats:
        """In the target's units, so that a gain is a ratio of like things."""
        return _gap(estimate, truth)

    def moments(self, value: Floats, sd: Floats) -> tuple[Floats, Floats]:
        return value, sd**2

    def take(self, columns: Ints) -> Mean:
        return replace(self, scale=self.scale[columns], width=self.width[columns], largest=self.largest[columns])


Kind = Probability | Distribution | Mean


def kind_of(target: Target) -> Kind:
    """For one column, with no estimates yet."""
    if target.kind == "probability":
        return Probability()
    if target.kind == "numeric":
        return Mean(np.array([target.scale or np.nan]), np.array([width_of(target)]), np.zeros(1))
    return Distribution(target.kind == "ordinal", tuple(entry not in target.off_scale for entry in target.entries))


def width_of(target: Target) -> float:
    """A range of one value has no width to measure by."""
    lower, upper = target.bounds
    return upper - lower or math.inf


def relative(difference: Floats, divisor: Floats) -> Floats:
    """The quotient, capped at 1. 0/0 is 0."""
    return np.where(divisor == 0, np.sign(difference), np.minimum(ratio(difference, divisor), 1))


def _gap(one: Floats, other: Floats, slack: Floats | None = None) -> Floats:
    gap = np.abs(one - other)
    return np.asarray(gap if slack is None else np.maximum(gap - slack, 0))[:, 0]


def _logit(probability: Floats) -> Floats:
    inside = np.clip(probability, _RAREST, 1 - _RAREST)
    return np.asarray(np.log(inside / (1 - inside)))
