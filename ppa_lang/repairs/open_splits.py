"""Fits the splits whose shares nobody stated, once the others have settled their parents' figures."""

import numpy as np

from ppa_arrays.grouping import Floats, ratio
from ppa_arrays.partitions import fill_at
from ppa_lang.repairs.figures import Placement

_LEAST_SHARE = 1e-4
"""A branch that has estimates has members."""
_FITS = 1e-11
"""Of the largest gap between a branch and its parent: a mixture that misses by less needs no repair."""
_SUM_WEIGHT = 1e4
"""So heavy that the shares add up to 1, although that is only one more row of the least squares."""


def fit_open_splits(placement: Placement, centre: Floats) -> Floats:
    """`centre` is over [question, entry, case]. A split with a branch that has no estimate can take up any gap."""
    sums, value = placement.sums, np.full((placement.sums.nodes, *centre.shape[1:]), np.nan)
    is_aside, moved = np.zeros((2, sums.nodes, centre.shape[2]), np.bool_)
    fill_at(value, placement.node, np.where((placement.moves | placement.aside)[:, None], centre, np.nan))
    np.logical_or.at(is_aside, placement.node, placement.aside)
    is_whole = ~np.isnan(value).any(axis=1)
    identity, cases = np.nonzero(sums.all((is_aside & is_whole)[sums.child]) & is_whole[sums.parent])
    for index in np.argsort(sums.rank[sums.parent[identity]], kind="stable"):
        each, case = identity[index], cases[index]
        children = sums.child[sums.start[each] : sums.start[each + 1]]
        parent, stated = value[sums.parent[each], :, case], value[children, :, case]
        value[children, :, case] = _mixing_to(parent, stated, placement.panel.kind.is_fraction)
        moved[children, case] = True
    return np.where((moved[placement.node] & placement.aside)[:, None], value[placement.node], centre)


def _mixing_to(parent: Floats, children: Floats, is_fraction: bool) -> Floats:
    """At the shares that come nearest, each branch moves in proportion to its share, as in least squares."""
    if is_fraction and len(parent) == 1:
        return _mixing_to(np.append(parent, 1 - parent), np.hstack([children, 1 - children]), True)[:, :1]
    size = np.abs(children - parent).max() or 1
    shares = _nearest_shares((children - parent) / size)
    mixed = shares @ children
    if np.abs(mixed - parent).max() <= _FITS * size:
        return children
    moved = children + np.outer(shares / (shares @ shares), parent - mixed)
    if not is_fraction or ((moved > 0) | (moved == children)).all():
        return np.asarray(moved)
    # Raking keeps them positive. It changes each branch's share too, which is free.
    raked = children * ratio(parent, mixed, 0)
    return np.where(raked.any(axis=1, keepdims=True), ratio(raked, raked.sum(axis=1, keepdims=True)), children)


def _nearest_shares(gaps: Floats) -> Floats:
    """Those that make the mixture of the gaps, over [child, entry], least."""
    from scipy.optimize import nnls

    least = np.full(len(gaps), min(_LEAST_SHARE, 0.5 / len(gaps)))
    rows = np.vstack([gaps.T, np.full(len(gaps), _SUM_WEIGHT)])
    shares = least + nnls(rows, np.append(np.zeros(gaps.shape[1]), _SUM_WEIGHT) - rows @ least)[0]
    return np.asarray(shares / shares.sum())
