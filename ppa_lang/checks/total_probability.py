"""Total probability: parent = Σ weight × child. Where an input is lacking, what can still be said."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import fill_at
from ppa_lang.checks.block import IS_EMPTY, NO_CHILD, NO_PARENT, NOISE, NOT_MADE, SKIPPED, Block, Evidence, judged
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.kinds import Distribution
from ppa_solvers.hull import nearest_mixture


def total_probability(breakdown: Breakdown) -> Iterator[Block]:
    centre = breakdown.centre
    if breakdown.panel.layout.is_conditional:
        yield _hull(breakdown, ~breakdown.parent_is_empty & ~centre.lacks_parent)
        return
    implied = breakdown.mixed(centre.children)
    distance = breakdown.parent_distance(implied, centre.children, lambda: breakdown.mixed(np.abs(centre.children)))
    lacking = (breakdown.parent_is_empty, IS_EMPTY), (centre.lacks_parent, NO_PARENT), (centre.lacks_child, NO_CHILD)
    split = breakdown.block("split", distance, implied, [centre], *lacking, *breakdown.weight_reasons)
    yield split
    unsettled = (split.status >= SKIPPED) & ~breakdown.parent_is_empty & ~centre.lacks_parent
    if unsettled.any():
        yield _hull(breakdown, unsettled)
    if (gaps := unsettled & ~breakdown.lacks_weights).any():
        yield _bridge(breakdown, gaps)


class _Unknowns(NamedTuple):
    """An aggregate is `fixed`, plus `free` × anything, plus `rest` × any mix of the children that have no weight."""

    fixed: Floats
    free: Floats
    rest: Floats


def _hull(breakdown: Breakdown, unsettled: Mask) -> Block:
    """The parent against the nearest aggregate that the unknowns allow."""
    identities, centre = breakdown.identities, breakdown.centre
    weight, unanswered = np.nan_to_num(breakdown.weight), np.isnan(centre.children[:, 0])
    left = np.where(breakdown.lacks_weights, np.maximum(1 - identities.sum(weight), 0), 0)
    anything = identities.any(np.isnan(breakdown.weight) & unanswered)
    free = identities.sum(weight * unanswered) + left * anything
    unknowns = _Unknowns(identities.sum(weight[:, None] * np.nan_to_num(centre.children)), free, left * ~anything)
    # If the unknowns allow every value, the check cannot fail.
    lower, upper = breakdown.panel.bounds
    made = unsettled & (free < 1 - NOISE) & ((free == 0) | np.isfinite(lower) | np.isfinite(upper))
    if isinstance(breakdown.kind, Distribution):
        nearest, distance = _nearest_distribution(breakdown, breakdown.kind, unknowns, made)
    else:
        nearest, distance = _nearest_number(breakdown, unknowns, made)
    return breakdown.block("hull", distance, nearest, [centre])


def _nearest_distribution(
    breakdown: Breakdown, kind: Distribution, unknowns: _Unknowns, made: Mask
) -> tuple[Floats, Floats]:
    identities, parents, children = breakdown.identities, breakdown.centre.parents, breakdown.centre.children
    nearest, on_scale = np.full(parents.shape, np.nan), np.array(kind.on_scale) & kind.ordered
    for arity in np.unique(identities.arity[made.any(axis=1)]):
        check, column = np.nonzero(made & (identities.arity == arity)[:, None])
        edges, at = identities.start[check, None] + np.arange(arity), (check, slice(None), column)
        free, rest = unknowns.free[check, column], unknowns.rest[check, column]
        usable = np.isnan(breakdown.weight[edges, column[:, None]]) & (rest > 0)[:, None]
        corners = np.nan_to_num(children[edges, :, column[:, None]]) * rest[:, None, None]
        nearest[at] = nearest_mixture(parents[at], unknowns.fixed[at], free, corners, usable, on_scale)
    # With slack another aggregate may be nearer, so the slack comes off the whole, not entry by entry.
    distance, slack = kind.distance(parents, nearest), breakdown.slack(nearest, children)
    return nearest, distance if slack is None else np.maximum(distance - kind.reach(slack), 0)


def _nearest_number(breakdown: Breakdown, unknowns: _Unknowns, made: Mask) -> tuple[Floats, Floats]:
    identities, parent, children = breakdown.identities, breakdown.centre.parents[:, 0], breakdown.centre.children
    (lower, upper), fixed = breakdown.panel.bounds, unknowns.fixed[:, 0]
    unweighted = np.where(np.isnan(breakdown.weight), children[:, 0], np.nan)

    def extreme(bound: Floats, pick: np.ufunc) -> Floats:
        """The two unknown terms of the least or the largest aggregate."""
        corner = np.nan_to_num(identities.reduce(pick, unweighted))
        return np.stack([unknowns.free * np.where(unknowns.free > 0, bound, 0), unknowns.rest * corner])

    low, high = extreme(lower, np.fmin), extreme(upper, np.fmax)
    nearest = np.where(made, np.clip(parent, fixed + low.sum(axis=0), fixed + high.sum(axis=0)), np.nan)

    def magnitude() -> Floats:
        terms = np.select([nearest > parent, nearest < parent], [low, high])
        known = identities.sum(np.nan_to_num(breakdown.weight * np.abs(children[:, 0])))
        return np.asarray(known + np.abs(terms).sum(axis=0))[:, None]

    return nearest[:, None], breakdown.parent_distance(nearest[:, None], children, magnitude)


def _bridge(breakdown: Breakdown, gaps: Mask) -> Block:
    """A child that has no estimate stands for the aggregate of its own children, so a skipped level hides nothing."""
    identities, centre = breakdown.identities, breakdown.centre
    stated = centre.choice(np.arange(identities.nodes))

    def bridged(children: Floats, value: Floats) -> Floats:
        for layer, _, edges in reversed(identities.layers):
            weight = breakdown.weight[edges, None]
            fill_at(value, layer.parent, layer.sum(np.where(weight == 0, 0, weight * value[layer.child])))
        return np.where(np.isnan(children), value[identities.child], children)

    def magnitude() -> Floats:
        return breakdown.mixed(bridged(np.abs(centre.children), np.abs(stated.values())))

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        found = breakdown.evidence(checks, columns, implied, [centre])
        parent, child, weight = found.terms
        value = children[identities.edges_of(checks)[1], :, columns[child.check]]
        return found._replace(terms=[parent, child._replace(value=value), weight])

    children = bridged(centre.children, stated.values())
    implied = breakdown.mixed(children)
    distance = breakdown.parent_distance(implied, children, magnitude)
    return judged("bridge", breakdown.columns, distance, evidence, (~gaps, NOT_MADE), split=breakdown.branches.split)
