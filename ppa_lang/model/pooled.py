"""What a projection starts from: a fitted population, and estimates placed on its nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.model.allowances import CERTAIN
from ppa_lang.model.shares.masses import EMPTY, Ratios
from ppa_lang.model.shares.population import Population, mixture
from ppa_lang.model.worlds import Events
from ppa_solvers.problem import RAREST, Distance, Observations, Projection, take_columns
from ppa_solvers.solve import Solver

_SMALL = 1e-2
"""Of the estimates around it: a subgroup that is smaller, and has no estimate, bends the objective only slightly."""


@dataclass(frozen=True)
class Method:
    distance: Distance = "l2"
    solver: Solver = "auto"
    rarest: float = RAREST
    """What `kl` takes a stated 0 for."""

    def applied(self, problem: Projection, seen: Observations) -> Projection:
        return replace(problem, distance=self.distance, observations=replace(seen, rarest=self.rarest))


@dataclass(frozen=True)
class Fitted:
    """A population's shares, for some cases. Arrays are over [node, case]."""

    events: Events
    mass: Floats
    drift: Floats
    """As in `Population`: 0 where the shares determine the mass."""
    ratios: Ratios

    @staticmethod
    def of(events: Events, population: Population, runs: Ints) -> Fitted:
        ratios = population.all_ratios
        ratios = replace(ratios, value=ratios.value.take(runs, axis=1))
        return Fitted(events, population.mass.take(runs, axis=1), population.drift.take(runs, axis=1), ratios)

    def take(self, cases: Ints) -> Fitted:
        if np.array_equal(cases, np.arange(self.mass.shape[1])):
            return self
        return replace(take_columns(self, cases), ratios=take_columns(self.ratios, cases))

    def with_masses(self, mass: Floats) -> Fitted:
        return replace(self, mass=mass)

    @cached_property
    def mix(self) -> Floats:
        return mixture(self.events.sums, self.mass)

    def mixed(self, values: Floats) -> Floats:
        """Over [node, entry, case]: gives each node that is split the mixture of its children."""
        for layer, _, edges in reversed(self.events.sums.layers):
            values[layer.parent] = layer.sum(self.mix[edges, None] * values[layer.child])
        return values

    @cached_property
    def empty(self) -> Mask:
        return self.mass < EMPTY


@dataclass(frozen=True)
class Pooled:
    """Least squares on several estimates of one node is least squares on their mean, with their weights added."""

    each: Observations
    estimate: Floats
    """Over [node, entry, case]; NaN where there is none."""
    weight: Floats
    tier: Ints | None
    """Over [node, case]. The lowest is fitted first, and then kept."""
    stiffness: Floats | None
    room: Floats | None = None
    """Shaped like `estimate`: how far a figure may lie from it at no cost, as it may within an interval."""

    def take(self, cases: Ints) -> Pooled:
        return self if np.array_equal(cases, np.arange(self.weight.shape[1])) else take_columns(self, cases)

    def only(self, kept: Mask) -> Pooled:
        """With just the estimates of these nodes, over [node, case]."""
        each = replace(self.each, weight=self.each.weight * kept[self.each.node])
        return replace(
            self, each=each, estimate=np.where(kept[:, None], self.estimate, np.nan), weight=self.weight * kept
        )

    @property
    def estimated(self) -> Mask:
        return self.weight > 0


def pooled(fitted: Fitted, each: Observations, tier: Ints | None = None, stiffness: Floats | None = None) -> Pooled:
    """`tier` is over nodes."""
    sums = fitted.events.sums
    weight = add_by(each.node, each.weight, sums.nodes)
    estimate = ratio(add_by(each.node, each.weight[:, None] * np.nan_to_num(each.value), sums.nodes), weight[:, None])
    leads = (weight > 0) & (tier is None or tier == 0)
    if stiffness is None and (~leads & (fitted.mass < _SMALL)).any():
        stiffness = bending(fitted, leads)
    return Pooled(each, estimate, weight, tier, stiffness)


def bending(fitted: Fitted, estimated: Mask) -> Floats:
    """How much each node's value bends the objective: by the square of its share of the nearest estimated subgroup."""
    around = fitted.events.sums.carry_down(np.minimum, np.where(estimated, fitted.mass, 1))
    return np.asarray(np.clip(ratio(fitted.mass, _SMALL * around, 1) ** 2, 1e-12, 1))


def rarest(values: Floats) -> Floats:
    """For each case, how near its figures come to 0 or 1 without being there. Arrays are over [..., entry, case]."""
    nearness = np.minimum(values, 1 - values)
    return np.asarray(np.min(nearness, axis=(0, 1), initial=1, where=(values > 0) & (values < CERTAIN)))


def within_intervals(fitted: Fitted, own: Pooled, low: Floats, high: Floats) -> Pooled:
    """The ends are shaped like the observations. Several wordings of one subgroup leave it what they all allow."""
    each, (least, most) = own.each, np.full((2, *own.estimate.shape), np.nan)
    counts = each.weight[:, None] > 0
    combine_at(np.fmax, least, each.node, np.where(counts, low, np.nan))
    combine_at(np.fmin, most, each.node, np.where(counts, high, np.nan))
    value = np.where(counts, np.clip(((least + most) / 2)[each.node], low, high), each.value)
    centred = pooled(fitted, replace(each, value=value), own.tier, own.stiffness)
    return replace(centred, room=np.fmax((most - least) / 2, 0))
