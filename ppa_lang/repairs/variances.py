"""The third stage: with the shares and means fixed, the nearest variances.

Total variance is linear in the variances once the means are fixed. Where some child's mean or weight is not
determined, the variance between the children is only known to be at least something, and the identity becomes ≥.
"""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, combine_at, fill_at, stacked
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.estimates.panels import SD, VARIANCE, largest_variance
from ppa_lang.model.shares.masses import NEGLIGIBLE
from ppa_lang.model.shares.population import same_drift
from ppa_lang.repairs.figures import Figures, Placement, is_unchanged, numeric_unit, settled
from ppa_solvers.problem import Projection, take_columns
from ppa_solvers.solve import project, project_in_tiers

_WHOLE = 1 - 1e-9
_NOISE = 1e-11
"""What the solver may be off by, as a fraction of the largest variance."""


def repair_variances(placement: Placement, mean: Floats, wanted: Mask) -> tuple[Floats, Mask]:
    """The sds over [question, 1, column], and which columns were solved. `mean` has the estimated nodes' means."""
    panel = placement.panel
    wanted = wanted & ~np.isnan(panel.sd).all(axis=(0, 1))
    solved = np.ones(len(wanted), np.bool_)
    if not wanted.any():
        return panel.sd, solved
    figures = Figures(placement, panel.sd**2, placement.moves & wanted, lambda: _repeats_of_variances(placement))
    identities, mix, mean = _identities(placement, mean, figures.weight > 0, wanted)
    between, exact = _between(identities, mix, mean)

    unit = np.fmax.reduce(np.concatenate([figures.estimate[:, 0], between]), axis=0, initial=0)
    unit = np.maximum(unit, (1e-5 * panel.largest) ** 2)
    unit = np.where(unit > 0, unit, 1)
    most = largest_variance(mean, *panel.bounds) * (1 + 1e-12)
    problem = Projection(
        identities,
        mix,
        np.nan_to_num(figures.estimate / unit),
        figures.weight,
        np.where(identities.ways == 0, 0, -np.inf)[:, None, None],
        (most / unit)[:, None],
        offset=between / unit,
        at_least=~exact,
        stiffness=figures.stiffness,
    )
    columns, variance = np.flatnonzero(wanted), np.zeros(mean.shape)
    tier = None if figures.tier is None else figures.tier[:, columns]
    x, solved[columns] = project_in_tiers(take_columns(problem, columns), tier, placement.setting.solver)
    variance[:, columns] = x[:, 0] * unit[columns]
    variance[variance < _NOISE * unit] = 0
    variance = np.where(np.abs(variance - figures.estimate[:, 0]) < _NOISE * unit, figures.estimate[:, 0], variance)

    # A square root magnifies the solver's last digits near 0, so each parent is worked out again from its children.
    # Estimates that the solver hardly moved are tried as they are, and stay if that gives every one of them back.
    given = np.where(figures.weight > 0, figures.estimate[:, 0], variance)
    for layer, _, edges in identities.layers:
        constant = layer.spread(given[layer.parent] == 0) & (mix[edges] > 0) & (given[layer.child] < 1e-8 * unit)
        combine_at(np.minimum, given, layer.child, np.where(constant, 0, np.inf))
    stays = (np.abs(given - variance) <= 1e-8 * unit).all(axis=0)
    tolerance = numeric_unit(panel, panel.sd)
    sds = [
        np.sqrt(figures.written(np.minimum(_from_children(identities, mix, between, exact, each), most)[:, None]))
        for each in (variance, given)
    ]
    stays &= is_unchanged(panel.sd, sds[1], tolerance)
    return settled(panel.sd, np.where(stays, panel.sd, sds[0]), tolerance), solved


def _from_children(identities: Partitions, mix: Floats, between: Floats, exact: Mask, variance: Floats) -> Floats:
    derived = np.zeros(variance.shape, np.bool_)
    combine_at(np.logical_or, derived, identities.parent, exact)
    variance = np.where(derived, 0, variance)
    for layer, ids, edges in reversed(identities.layers):
        combine_at(np.maximum, variance, layer.parent, layer.sum(mix[edges] * variance[layer.child]) + between[ids])
    return variance


def _repeats_of_variances(placement: Placement) -> Repeats:
    """An sd's error e makes an error of about 2 × sd × e in the variance."""
    count, squares = placement.panel.repeats
    of_sd = 4 * np.nan_to_num(placement.panel.value[:, SD]) ** 2 * squares[:, SD]
    return Repeats((count[:, SD] + count[:, VARIANCE])[:, None], (of_sd + squares[:, VARIANCE])[:, None])


def _identities(placement: Placement, mean: Floats, estimated: Mask, wanted: Mask) -> tuple[Partitions, Floats, Floats]:
    """The identities to obey, their edges' weights (0 where not determined), and the means that are determined."""
    sums = placement.sums
    mean = _determined_means(sums, _weights(placement, sums), mean)
    lacking = wanted & ((np.isnan(mean) & ~placement.empty) | (placement.drift != 0)).any(axis=0)
    if lacking.any() and sums.ways.max() <= 1 and np.bincount(sums.child).max(initial=0) <= 1:
        # In a tree, open means can be chosen so that every estimated variance gets the most room at once.
        free = lacking & ~(estimated & np.isnan(mean)).any(axis=0)
        if free.any():
            mean[:, free] = _flattest_means(placement, mean, np.flatnonzero(free))
        return sums, _weights(placement, sums, free), mean
    identities = stacked([sums, _spec_identities(placement)], sums.rank) if lacking.any() else sums
    mix = _weights(placement, identities)
    return identities, mix, _determined_means(identities, mix, mean)


def _spec_identities(placement: Placement) -> Partitions:
    """The spec's identities between nodes of the tables. With open means, they do not follow from the tables' own."""
    setting = placement.setting
    spec = setting.estimates.graph.identities.select(placement.panel.layout.view.identities).partitions
    parent, child = setting.node[spec.parent], setting.node[spec.child]
    kept = (child >= 0) & spec.spread(parent >= 0)
    arity: Ints = spec.count(kept)
    return Partitions(parent[arity > 0], arity[arity > 0], child[kept], placement.sums.rank)


def _weights(placement: Placement, identities: Partitions, chosen: Mask | bool = False) -> Floats:
    """In the `chosen` columns, the fitted population's weights count even where the shares leave them open."""
    parent, child = identities.spread(identities.parent), identities.child
    mix = ratio(placement.mass[child], placement.mass[parent], 0)
    counts = (same_drift(placement.drift[parent], placement.drift[child]) | chosen) & ~placement.empty[parent]
    negligible = placement.empty[child] & (mix <= NEGLIGIBLE)
    total = identities.sum(mix * (counts | negligible))
    mix *= counts & ~placement.empty[child]
    kept = identities.sum(mix)
    return ratio(mix, identities.spread(np.where((total > _WHOLE) & (kept > 1 - 100 * NEGLIGIBLE), kept, 1)))


def _determined_means(identities: Partitions, mix: Floats, mean: Floats) -> Floats:
    """A mean follows from the children's, or from the parent's and the other children's."""
    mean, whole, known = mean.copy(), identities.sum(mix) > _WHOLE, -1
    noise = 100 * _NOISE * np.fmax.reduce(np.abs(mean), axis=0, initial=0)
    while known < (known := int(np.count_nonzero(~np.isnan(mean)))):
        for layer, ids, edges in [*reversed(identities.layers), *identities.layers]:
            unknown = np.isnan(mean[layer.child]) & (mix[edges] > 0)
            total = np.where(whole[ids], layer.sum(mix[edges] * np.nan_to_num(mean[layer.child])), np.nan)
            count = layer.count(unknown)
            fill_at(mean, layer.parent, np.where(count == 0, total, np.nan))
            parent, open_ = mean[layer.parent], layer.sum(mix[edges] * unknown)
            pull = np.where(count == 1, parent * (1 - open_) - total, np.nan)
            rest = parent + ratio(np.where(np.abs(pull) < noise, 0, pull), open_)
            fill_at(mean, layer.child, np.where(unknown, layer.spread(rest), np.nan))
    return mean


def _flattest_means(placement: Placement, mean: Floats, columns: Ints) -> Floats:
    """The open means that leave the least variance between subgroups: the nearest to a constant, weighted by mass."""
    sums, known = placement.sums, ~np.isnan(mean)
    origin = np.nan_to_num(np.fmax.reduce(mean, axis=0))
    unit = np.fmax.reduce(np.abs(mean - origin), axis=0, initial=0)
    unit = np.where(unit > 0, unit, 1)
    scaled = np.nan_to_num((mean - origin) / unit)
    stiffness = np.maximum(placement.mass, 1e-12)
    problem = Projection(
        sums,
        placement.mix,
        scaled[:, None],
        stiffness * (sums.ways == 0)[:, None],
        np.where(known, scaled, -np.inf)[:, None],
        np.where(known, scaled, np.inf)[:, None],
        stiffness=stiffness,
    )
    x, solved = project(take_columns(problem, columns), placement.setting.solver)
    flattest = np.where(solved, origin[columns] + unit[columns] * x[:, 0], np.nan)
    return np.where(known[:, columns], mean[:, columns], flattest)


def _between(identities: Partitions, mix: Floats, mean: Floats) -> tuple[Floats, Mask]:
    """The least variance between each identity's children, and whether it is exactly that.

    The children whose means are open give least when they all have the one mean that balances the parent's.
    """
    child = mean[identities.child]
    weight, child = np.where(np.isnan(child), 0, mix), np.nan_to_num(child)
    share = identities.sum(weight)
    exact = share > _WHOLE
    own = ratio(identities.sum(weight * child), share, 0)
    between = identities.sum(weight * (child - identities.spread(own)) ** 2)
    apart = np.where(exact, 0, np.nan_to_num(own - mean[identities.parent]))
    return between + ratio(share * apart**2, 1 - share, 0), exact
