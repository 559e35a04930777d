"""How much of a difference rounding can explain, and the margins of shares."""

import numpy as np

from ppa_arrays.grouping import Floats, Mask, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.estimates.panels import Panel
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import Weights

COUNT_ERROR = 0.5
"""A count is a weighted total that was rounded to a whole number."""


class Rounding:
    """Each stated entry is within half a step of the truth, and dividing by a sum moves it by its part of the miss."""

    def __init__(self, panel: Panel, statements: Statements, weights: Weights, step: float) -> None:
        _, entries, columns = panel.centre.shape
        self.error = np.full((entries, columns), step / 2 * panel.kind.is_fraction)
        # An entry that was filled in carries the errors of all the others.
        slot, entry = np.divmod(panel.completed, entries)
        self.error[entry, slot % columns] = step / 2 * (entries - 1)
        self._miss = np.fmax.reduce(panel.miss, axis=0, initial=0) * (step > 0)
        self._identities, self._is_fraction = weights.branches.identities, panel.kind.is_fraction
        self.misplaced = _misplaced_weight(statements, weights, step)[:, None, panel.layout.run]

    def of_estimates(self, one: Floats, other: Floats) -> Floats:
        """The slack between two estimates, or mixtures of them, over [check, entry, column]."""
        return np.asarray(2 * self.error + self._miss * (np.abs(one) + np.abs(other)))

    def of_weights(self, children: Floats, weightless: Mask) -> Floats:
        """How far rounded shares can move each entry of the children's aggregate."""
        identities = self._identities
        spread = np.nan_to_num(identities.reduce(np.fmax, children) - identities.reduce(np.fmin, children))
        if self._is_fraction:
            # A share that was rounded to 0 may hide a child with any value.
            spread[identities.any(np.isnan(children) | weightless[:, None])] = 1
        return np.asarray(self.misplaced * spread)


def has_rounded_shares(statements: Statements) -> Mask:
    """For each run. Known shares and counts are not rounded to a step."""
    shares = statements.shares
    return np.asarray(~np.isnan(statements.value[~shares.known & ~shares.counted]).all(axis=0))


def error_from_counts(statements: Statements) -> Floats:
    """Over [subgroup, run], what half a member is in a share that follows from counts."""
    shares, shape = statements.shares, statements.empty.shape
    if not shares.counted.any():
        return np.broadcast_to(0.0, shape)
    value, counted = statements.value[shares.counted], np.zeros(shape, np.bool_)
    combine_at(np.logical_or, counted, shares.part[shares.counted], ~np.isnan(value))
    member = np.fmax.reduce(ratio(value, shares.counts[shares.counted]), axis=0, initial=0)
    return np.asarray(COUNT_ERROR * member * counted)


def error_from_margins(statements: Statements) -> Floats:
    """Over [subgroup, run], the largest margin of a share of it."""
    shares, shape = statements.shares, statements.empty.shape
    if shares.margins is None:
        return np.broadcast_to(0.0, shape)
    error = np.zeros(shape)
    combine_at(np.maximum, error, shares.part, shares.reach * ~statements.replaced)
    return error


def _misplaced_weight(statements: Statements, weights: Weights, step: float) -> Floats:
    """Over [identity, run], how much weight the errors of shares can put on the wrong children."""
    identities = weights.branches.identities
    of_parent = (weights.route == 0) | (identities.parent == EVERYONE)[:, None]
    base = np.where(of_parent, 1, np.nan_to_num(statements.masses.mass[identities.parent]))
    error = identities.arity[:, None] * step / 2 * has_rounded_shares(statements)
    error = error + identities.sum(error_from_margins(statements)[identities.child])
    return np.asarray(np.minimum(ratio(error, base, 1), 1) * (error > 0))
