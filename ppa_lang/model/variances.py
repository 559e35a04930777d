"""Total variance at given shares and means, where it is linear in the variances.

Where some child's mean or weight is open, the variance between the children is only known to be at least something,
and the identity becomes an inequality.
"""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, combine_at, fill_at, stacked
from ppa_lang.graph.constraint_graph import View
from ppa_lang.model.pooled import Fitted, Pooled
from ppa_lang.model.shares.masses import NEGLIGIBLE
from ppa_lang.model.shares.population import same_drift
from ppa_lang.model.worlds import Events
from ppa_solvers.problem import Projection, Solution
from ppa_solvers.solve import Solver, project, project_in_tiers

_WHOLE = 1 - 1e-9
"""Children whose weights add up to this make up their parent."""
_MEAN_NOISE = 1e-9
"""Of the largest mean. A small child would magnify it, if its mean were worked out from its parent's."""


@dataclass(frozen=True)
class TotalVariance:
    """For each identity, Var(parent) ≥ Σ mix × Var(child) + between, with equality where it is `exact`."""

    identities: Partitions
    mix: Floats
    """0 where a weight is open."""
    mean: Floats
    """Over [node, case]; NaN where it is open."""
    between: Floats
    exact: Mask

    @staticmethod
    def of(identities: Partitions, mix: Floats, mean: Floats) -> TotalVariance:
        """The children whose means are open give least when they all have the one mean that balances the parent's."""
        child = mean[identities.child]
        weight, child = np.where(np.isnan(child), 0, mix), np.nan_to_num(child)
        share = identities.sum(weight)
        own = ratio(identities.sum(weight * child), share, 0)
        between = identities.sum(weight * (child - identities.spread(own)) ** 2)
        apart = np.where(share > _WHOLE, 0, np.nan_to_num(own - mean[identities.parent]))
        return TotalVariance(identities, mix, mean, between + ratio(share * apart**2, 1 - share, 0), share > _WHOLE)

    def from_children(self, variance: Floats) -> Floats:
        """With each parent's worked out from its children's, or raised to what they need."""
        derived = np.zeros(variance.shape, np.bool_)
        combine_at(np.logical_or, derived, self.identities.parent, self.exact)
        variance = np.where(derived, 0, variance)
        for layer, ids, edges in reversed(self.identities.layers):
            least = layer.sum(self.mix[edges] * variance[layer.child]) + self.between[ids]
            combine_at(np.maximum, variance, layer.parent, least)
        return variance

    def nearest(self, own: Pooled, least: Floats, most: Floats, unit: Floats, solver: Solver) -> Solution:
        """The variances over [node, case] that are nearest to the estimated ones. `unit` is about the largest."""
        problem = Projection(
            self.identities,
            self.mix,
            np.nan_to_num(own.estimate / unit),
            own.weight,
            np.where(self.identities.ways[:, None] == 0, least / unit, -np.inf)[:, None],
            (most / unit)[:, None],
            offset=self.between / unit,
            at_least=~self.exact,
            stiffness=own.stiffness,
        )
        x, solved = project_in_tiers(problem, own.tier, solver)
        return Solution(x[:, 0] * unit, solved)


def total_variance(fitted: Fitted, view: View, mean: Floats) -> TotalVariance:
    """As far as the shares and these means determine it. `mean` is over [node, case], and NaN where none is given."""
    sums = fitted.events.sums
    mix = weights(fitted, sums)
    mean = _determined_means(sums, mix, mean)
    if not ((np.isnan(mean) & ~fitted.empty) | (fitted.drift != 0)).any():
        return TotalVariance.of(sums, mix, mean)
    # With open means, the spec's identities do not follow from the tables' own.
    identities = stacked([sums, _on_nodes(fitted.events, view)], sums.rank)
    mix = weights(fitted, identities)
    return TotalVariance.of(identities, mix, _determined_means(identities, mix, mean))


def weights(fitted: Fitted, identities: Partitions) -> Floats:
    """Each edge's, or 0 if the shares leave it open or its child is empty."""
    parent, child = identities.spread(identities.parent), identities.child
    mix = ratio(fitted.mass[child], fitted.mass[parent], 0)
    counts = same_drift(fitted.drift[parent], fitted.drift[child]) & ~fitted.empty[parent]
    negligible = fitted.empty[child] & (mix <= NEGLIGIBLE)
    total = identities.sum(mix * (counts | negligible))
    mix *= counts & ~fitted.empty[child]
    kept = identities.sum(mix)
    return ratio(mix, identities.spread(np.where((total > _WHOLE) & (kept > 1 - 100 * NEGLIGIBLE), kept, 1)))


def flattest_means(fitted: Fitted, mean: Floats, solver: Solver) -> Floats:
    """With the open means that leave the least variance between subgroups: the nearest to a constant, by mass."""
    sums, known = fitted.events.sums, ~np.isnan(mean)
    origin = np.nan_to_num(np.fmax.reduce(mean, axis=0))
    unit = np.fmax.reduce(np.abs(mean - origin), axis=0, initial=0)
    unit = np.where(unit > 0, unit, 1)
    scaled, stiffness = np.nan_to_num((mean - origin) / unit), np.maximum(fitted.mass, 1e-12)
    bounds = np.where(known, scaled, -np.inf)[:, None], np.where(known, scaled, np.inf)[:, None]
    weight = stiffness * (sums.ways == 0)[:, None]
    x, solved = project(Projection(sums, fitted.mix, scaled[:, None], weight, *bounds, stiffness=stiffness), solver)
    return np.where(known, mean, np.where(solved, origin + unit * x[:, 0], np.nan))


def _on_nodes(events: Events, view: View) -> Partitions:
    """The view's identities, with those of their children that the tables hold."""
    own = events.graph.identities.select(view.identities).partitions
    parent, child = events.node[own.parent], events.node[own.child]
    kept = (child >= 0) & own.spread(parent >= 0)
    arity: Ints = own.count(kept)
    return Partitions(parent[arity > 0], arity[arity > 0], child[kept], events.sums.rank)


def _determined_means(identities: Partitions, mix: Floats, mean: Floats) -> Floats:
    """A mean follows from the children's, or from the parent's and the other children's."""
    mean, whole, before = mean.copy(), identities.sum(mix) > _WHOLE, None
    noise = _MEAN_NOISE * np.fmax.reduce(np.abs(mean), axis=0, initial=0)
    while (still_open := int(np.isnan(mean).sum())) and still_open != before:
        before = still_open
        for layer, ids, edges in [*reversed(identities.layers), *identities.layers]:
            unknown = np.isnan(mean[layer.child]) & (mix[edges] > 0)
            total = np.where(whole[ids], layer.sum(mix[edges] * np.nan_to_num(mean[layer.child])), np.nan)
            count = layer.count(unknown)
            fill_at(mean, layer.parent, np.where(count == 0, total, np.nan))
            parent, open_weight = mean[layer.parent], layer.sum(mix[edges] * unknown)
            pull = np.where(count == 1, parent * (1 - open_weight) - total, np.nan)
            rest = parent + ratio(np.where(np.abs(pull) < noise, 0, pull), open_weight)
            fill_at(mean, layer.child, np.where(unknown, layer.spread(rest), np.nan))
    return mean
