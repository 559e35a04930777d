"""Total probability: parent = Σ weight × child. Where an input is lacking, what can still be said."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_lang.checks.block import IS_EMPTY, NO_CHILD, NO_PARENT, NO_WEIGHTS, NOT_MADE, Block, Evidence, Terms, judge
from ppa_lang.checks.measures import Subject
from ppa_solvers.arrays import Floats, Ints, Mask
from ppa_solvers.hull import nearest_mixture
from ppa_solvers.partitions import fill_at


def total_probability(subject: Subject) -> Iterator[Block]:
    centre = subject.centre
    implied = subject.mixed(centre.children)
    distance = subject.ruler.distance(
        centre.parents, implied, subject.magnitude(centre.children), subject.slack(centre.children)
    )
    status = judge(
        distance,
        subject.columns,
        (subject.parent_is_empty, IS_EMPTY),
        (centre.lacks_parent, NO_PARENT),
        (centre.lacks_child, NO_CHILD),
        (subject.lacks_weights, NO_WEIGHTS),
    )
    yield _block("split", subject, distance, status, implied)
    if (open_ := (status == NO_CHILD) | (status == NO_WEIGHTS)).any():
        yield _hull(subject, open_)
    if (gaps := (status == NO_CHILD) & ~subject.lacks_weights).any():
        yield _bridge(subject, gaps)


def _block(kind: str, subject: Subject, distance: Floats, status: Ints, implied: Floats) -> Block:
    def evidence(checks: Ints, columns: Ints) -> Evidence:
        return subject.evidence(checks, columns, implied, subject.centre)

    return Block(kind, subject.columns, subject.branches.split, distance, status, evidence)


def _hull(subject: Subject, open_: Mask) -> Block:
    """The aggregate is what is known, plus anything for a child with no estimate, plus any mix of unweighted ones."""
    identities, children, parents = subject.identities, subject.centre.children, subject.centre.parents
    unweighted, unanswered = np.isnan(subject.weight), np.isnan(children[:, 0])
    weight = np.where(unweighted, 0, subject.weight)
    fixed = identities.sum(weight[:, None] * np.nan_to_num(children))
    rest = np.where(subject.lacks_weights, np.maximum(1 - identities.sum(weight), 0), 0)
    anything = identities.any(unweighted & unanswered)
    free = identities.sum(weight * unanswered) + rest * anything
    rest = rest * ~anything
    lower, upper = subject.panel.bounds
    # If the unknowns allow every value, the check could not fail, and is not made.
    open_ = open_ & (free < 1 - 1e-12) & ((free == 0) | np.isfinite(lower) | np.isfinite(upper))

    nearest = np.full(parents.shape, np.nan)
    if subject.panel.is_distribution:
        for arity in np.unique(identities.arity[open_.any(axis=1)]):
            check, column = np.nonzero(open_ & (identities.arity == arity)[:, None])
            edges, at = identities.start[check, None] + np.arange(arity), (check, slice(None), column)
            usable = unweighted[edges, column[:, None]] & (rest[check, column] > 0)[:, None]
            corners = np.nan_to_num(children[edges, :, column[:, None]]) * rest[check, column, None, None]
            on_scale = subject.ruler.on_scale & (subject.panel.layout.kind == "ordinal")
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
    distance = subject.ruler.distance(
        parents, nearest, subject.magnitude(children), subject.slack(children), whole=True
    )
    return _block("hull", subject, distance, judge(distance, subject.columns), nearest)


def _bridge(subject: Subject, gaps: Mask) -> Block:
    """A child that has no estimate stands for the aggregate of its own children, so a skipped level hides nothing."""
    identities, centre = subject.identities, subject.centre
    value = centre.choice(np.arange(identities.nodes)).values()
    for layer, _, edges in reversed(identities.layers):
        weight = subject.weight[edges, None]
        fill_at(value, layer.parent, layer.sum(np.where(weight == 0, 0, weight * value[layer.child])))
    children = np.where(np.isnan(centre.children), value[identities.child], centre.children)
    implied = subject.mixed(children)
    distance = subject.ruler.distance(centre.parents, implied, subject.magnitude(children), subject.slack(children))

    def evidence(checks: Ints, columns: Ints) -> Evidence:
        found = subject.evidence(checks, columns, implied, centre)

        def terms() -> list[Terms]:
            parent, child, weight = found.terms()
            edges = identities.edges_of(checks)[1]
            return [parent, child._replace(value=children[edges, :, columns[child.check]]), weight]

        return found._replace(terms=terms)

    return Block(
        "bridge",
        subject.columns,
        subject.branches.split,
        distance,
        judge(distance, subject.columns, (~gaps, NOT_MADE)),
        evidence,
    )
