"""The batched lowering: each node's value is the mixture of its children's.

It accepts one target that no link or rule bears on, with every cell's mass given. `projection.py` takes the rest.
"""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.estimates.kinds import Distribution, Kind
from ppa_lang.model.pooled import Fitted, Method, Pooled, rarest
from ppa_solvers.problem import Projection, Solution, columns_of, take_columns
from ppa_solvers.solve import project_in_tiers

RECOMPUTED = 1000
"""The tier of an estimate that finer ones add up to."""
_AT_BOUND = 1e-11
"""Nearer than this to a bound is the solver's noise, unless a figure is stated to be nearly as near."""
_RARE = 1e-4
"""Cases with a rarer figure are solved that much more finely."""


def nearest_values(fitted: Fitted, own: Pooled, kind: Kind, bounds: tuple[float, float], method: Method) -> Solution:
    """Over [node, entry, case]."""
    origin, unit = (np.zeros(1), np.ones(1)) if kind.is_fraction else _scaling(own.estimate, *bounds)
    problem = _problem(fitted, own, kind, bounds, origin, unit)
    if method.distance != "l2":
        problem = method.applied(problem, replace(own.each, value=(own.each.value - origin) / unit))
    rarity = rarest(own.estimate) if kind.is_fraction else np.ones(problem.columns)
    x, solved = np.empty(problem.estimate.shape), np.empty(problem.columns, np.bool_)
    for chosen, roughness in ((rarity >= _RARE, 1), (rarity < _RARE, _RARE)):
        if chosen.any():
            cases = slice(None) if chosen.all() else np.flatnonzero(chosen)
            tier = None if own.tier is None else columns_of(own.tier, cases)
            part = replace(take_columns(problem, cases), roughness=roughness)
            x[..., cases], solved[cases] = project_in_tiers(part, tier, method.solver)
    # KL takes an estimate that is inside (0, 1) to an end only if it must, and then exactly.
    inside = (own.estimate > 0) & (own.estimate < 1) if method.distance == "kl" and kind.is_fraction else np.False_
    for bound in (problem.lower, problem.upper):
        np.copyto(x, bound, where=(np.abs(x - bound) < at_bound(rarity)) & ~inside)
    return Solution(np.clip(origin + unit * fitted.mixed(x), *bounds), solved)


def at_bound(rarity: Floats) -> Floats:
    return np.asarray(_AT_BOUND * np.minimum(rarity / _RARE, 1))


def _problem(
    fitted: Fitted, own: Pooled, kind: Kind, bounds: tuple[float, float], origin: Floats, unit: Floats
) -> Projection:
    sums, entries = fitted.events.sums, own.estimate.shape[1]
    cells, on_simplex = (sums.ways == 0)[:, None], isinstance(kind, Distribution)
    lowest = np.where(cells, (bounds[0] - origin) / unit, -np.inf)
    highest = np.full((1, 1), np.inf) if on_simplex else np.where(cells, (bounds[1] - origin) / unit, np.inf)
    # A cell with next to no members and no estimate could otherwise absorb any error, through an absurd mean.
    if np.isinf(bounds).any() and (idle := cells & fitted.empty & ~own.estimated).any():
        anchor = (np.clip(0, *bounds) - origin) / unit
        lowest, highest = np.where(idle, anchor, lowest), np.where(idle, anchor, highest)
    start = 1 / max(entries, 2) if kind.is_fraction else 0
    return Projection(
        sums,
        fitted.mix,
        np.where(own.estimated[:, None], (own.estimate - origin) / unit, start),
        own.weight if own.tier is None else own.weight * (own.tier != RECOMPUTED),
        lowest[:, None],
        highest[:, None],
        sums_to_one=cells if on_simplex else None,
        stiffness=own.stiffness,
    )


def _scaling(estimate: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
    """An origin inside the range, and a unit that puts every estimate within 1 of it."""
    least, most = (np.nan_to_num(extreme.reduce(estimate, axis=(0, 1))) for extreme in (np.fmin, np.fmax))
    origin = np.clip(np.clip(0, least, most), lower, upper)
    unit = np.maximum(most - origin, origin - least)
    return origin, np.where(unit > 0, unit, np.where(origin != 0, np.abs(origin), 1))
