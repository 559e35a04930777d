"""Total probability: parent = Σ weight × child. Where an input is lacking, what can still be said."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.partitions import fill_at
from ppa_lang.checks.block import IS_EMPTY, NO_CHILD, NO_PARENT, NO_WEIGHTS, NOT_MADE, Block, Evidence, Terms, judge
from ppa_lang.checks.breakdown import Breakdown
from ppa_solvers.hull import nearest_mixture


def total_probability(breakdown: Breakdown) -> Iterator[Block]:
    centre = breakdown.centre
    implied = breakdown.mixed(centre.children)
    distance = breakdown.metric.distance(
        centre.parents, implied, breakdown.magnitude(centre.children), breakdown.slack(centre.children)
    )
    status = judge(
        distance,
        breakdown.columns,
        (breakdown.parent_is_empty, IS_EMPTY),
        (centre.lacks_parent, NO_PARENT),
        (centre.lacks_child, NO_CHILD),
        (breakdown.lacks_weights, NO_WEIGHTS),
    )
    yield _block("split", breakdown, distance, status, implied)
    if (open_ := (status == NO_CHILD) | (status == NO_WEIGHTS)).any():
        yield _hull(breakdown, open_)
    if (gaps := (status == NO_CHILD) & ~breakdown.lacks_weights).any():
        yield _bridge(breakdown, gaps)


def _block(kind: str, breakdown: Breakdown, distance: Floats, status: Ints, implied: Floats) -> Block:
    def evidence(checks: Ints, columns: Ints) -> Evidence:
        return breakdown.evidence(checks, columns, implied, breakdown.centre)

    return Block(kind, breakdown.columns, breakdown.branches.split, distance, status, evidence)


def _hull(breakdown: Breakdown, open_: Mask) -> Block:
    """The aggregate is what is known, plus anything for a child with no estimate, plus any mix of unweighted ones."""
    identities, children, parents = breakdown.identities, breakdown.centre.children, breakdown.centre.parents
    unweighted, unanswered = np.isnan(breakdown.weight), np.isnan(children[:, 0])
    weight = np.where(unweighted, 0, breakdown.weight)
    fixed = identities.sum(weight[:, None] * np.nan_to_num(children))
    rest = np.where(breakdown.lacks_weights, np.maximum(1 - identities.sum(weight), 0), 0)
    anything = identities.any(unweighted & unanswered)
    free = identities.sum(weight * unanswered) + rest * anything
    rest = rest * ~anything
    lower, upper = breakdown.panel.bounds
    # If the unknowns allow every value, the check could not fail, and is not made.
    open_ = open_ & (free < 1 - 1e-12) & ((free == 0) | np.isfinite(lower) | np.isfinite(upper))

    nearest = np.full(parents.shape, np.nan)
    if breakdown.panel.is_distribution:
        for arity in np.unique(identities.arity[open_.any(axis=1)]):
            check, column = np.nonzero(open_ & (identities.arity == arity)[:, None])
            edges, at = identities.start[check, None] + np.arange(arity), (check, slice(None), column)
            usable = unweighted[edges, column[:, None]] & (rest[check, column] > 0)[:, None]
            corners = np.nan_to_num(children[edges, :, column[:, None]]) * rest[check, column, None, None]
            on_scale = breakdown.metric.on_scale & (breakdown.panel.layout.kind == "ordinal")
            nearest[at] = nearest_mixture(parents[at], fixed[at], free[check, column], corners, usable, on_scale)
    else:
        corners = np.where(unweighted, children[:, 0], np.nan)
        ends = [
            fixed[:, 0]
            + free * np.where(free > 0, bound, 0)
            + rest * np.nan_to_num(identities.reduce(extreme, corners))
            for bound, extreme in ((lower, np.fmin), (upper, np.fmax))
        ]
        nearest[:, 0] = np.where(open_, np.clip(parents[:, 0], *ends), np.nan)
    distance = breakdown.metric.distance(
        parents, nearest, breakdown.magnitude(children), breakdown.slack(children), whole=True
    )
    return _block("hull", breakdown, distance, judge(distance, breakdown.columns), nearest)


def _bridge(breakdown: Breakdown, gaps: Mask) -> Block:
    """A child that has no estimate stands for the aggregate of its own children, so a skipped level hides nothing."""
    identities, centre = breakdown.identities, breakdown.centre
    value = centre.choice(np.arange(identities.nodes)).values()
    for layer, _, edges in reversed(identities.layers):
        weight = breakdown.weight[edges, None]
        fill_at(value, layer.parent, layer.sum(np.where(weight == 0, 0, weight * value[layer.child])))
    children = np.where(np.isnan(centre.children), value[identities.child], centre.children)
    implied = breakdown.mixed(children)
    distance = breakdown.metric.distance(
        centre.parents, implied, breakdown.magnitude(children), breakdown.slack(children)
    )

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        found = breakdown.evidence(checks, columns, implied, centre)

        def terms() -> list[Terms]:
            parent, child, weight = found.terms()
            edges = identities.edges_of(checks)[1]
            return [parent, child._replace(value=children[edges, :, columns[child.check]]), weight]

        return found._replace(terms=terms)

    return Block(
        "bridge",
        breakdown.columns,
        breakdown.branches.split,
        distance,
        judge(distance, breakdown.columns, (~gaps, NOT_MADE)),
        evidence,
    )
