"""The second stage: with the shares fixed, the nearest probabilities, distributions or means of one population."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.repairs.figures import Figures, Placement, numeric_unit, settled
from ppa_lang.repairs.trust import RECOMPUTED
from ppa_solvers.problem import ENTRY, Projection, Solution, columns_of, take_columns
from ppa_solvers.solve import project_in_tiers

_AT_BOUND = 1e-11
"""Nearer than this to a bound is the solver's noise."""


def centre_figures(placement: Placement, wanted: Mask) -> Figures:
    panel, entries = placement.panel, placement.panel.centre.shape[1]
    return Figures(
        placement,
        panel.centre,
        placement.takes_part & wanted,
        lambda: Repeats(*(each[:, :entries] for each in panel.repeats)),
    )


def repair_centres(figures: Figures, wanted: Mask) -> Solution:
    """Each node's value. Only the `wanted` columns are solved."""
    placement = figures.placement
    panel, sums, distance = placement.panel, placement.sums, placement.setting.distance
    entries = panel.centre.shape[1]
    estimated, (lower, upper) = figures.weight > 0, panel.bounds
    origin, unit = _scaling(figures, lower, upper) if panel.layout.kind == "numeric" else (np.zeros(1), np.ones(1))
    cells = (sums.ways == 0)[:, None]
    lowest, highest = (
        np.where(cells, (lower - origin) / unit, -np.inf),
        np.where(cells, (upper - origin) / unit, np.inf),
    )
    if panel.is_distribution:
        highest = np.full((1, 1), np.inf)
    # A cell with next to no members and no estimate could otherwise absorb any error, through an absurd mean.
    idle = cells & placement.empty & ~estimated & ~np.isfinite(upper - lower)
    if idle.any():
        lowest, highest = np.where(idle, 0, lowest), np.where(idle, 0, highest)
    start = 1 / entries if panel.is_distribution else 0.5 * (panel.layout.kind == "probability")
    problem = Projection(
        sums,
        placement.mix,
        np.where(estimated[:, None], (figures.estimate - origin) / unit, start),
        figures.weight if figures.tier is None else figures.weight * (figures.tier != RECOMPUTED),
        lowest[:, None],
        highest[:, None],
        sums_to_one=cells if panel.is_distribution else None,
        stiffness=figures.stiffness,
        distance=distance,
        observations=None if distance == "l2" else figures.observations(origin, unit),
    )

    # Where cells' shares are open, any choice of them that is positive serves an unbounded mean. Others must search.
    open_ = wanted & placement.drift.any(axis=0) & np.isfinite(upper - lower) & (lower < upper)
    x, solved = np.full(problem.estimate.shape, np.nan), np.zeros(len(wanted), np.bool_)
    for columns, solve in (
        (np.flatnonzero(wanted & ~open_), _on_known_cells),
        (np.flatnonzero(open_), _on_joint_masses),
    ):
        if len(columns):
            tier = None if figures.tier is None else columns_of(figures.tier, columns)
            x[..., columns], solved[columns] = solve(
                placement, columns, take_columns(problem, columns), tier, estimated
            )
    return Solution(np.clip(origin + unit * x, lower, upper), solved)


def written_centres(figures: Figures, on_nodes: Floats) -> Floats:
    panel = figures.placement.panel
    return settled(
        figures.value,
        figures.written(on_nodes),
        numeric_unit(panel, figures.value) if panel.layout.kind == "numeric" else 1.0,
    )


def _scaling(figures: Figures, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """An origin inside the range, and a unit that puts every estimate within 1 of it."""
    least, most = (np.nan_to_num(extreme.reduce(figures.estimate, axis=(0, 1))) for extreme in (np.fmin, np.fmax))
    origin = np.clip(np.clip(0, least, most), lower, upper)
    unit = np.maximum(most - origin, origin - least)
    return origin, np.where(unit > 0, unit, np.where(origin != 0, np.abs(origin), 1))


def _on_known_cells(
    placement: Placement, columns: Ints, problem: Projection, tier: Ints | None, estimated: Mask
) -> Solution:
    x, solved = project_in_tiers(problem, tier, placement.setting.solver)
    for bound in (problem.lower, problem.upper):
        np.copyto(x, bound, where=np.abs(x - bound) < _AT_BOUND)
    for layer, _, edges in reversed(problem.partitions.layers):
        x[layer.parent] = layer.sum(problem.mix[edges, None] * x[layer.child])
    return Solution(x, solved)


def _on_joint_masses(
    placement: Placement, columns: Ints, problem: Projection, tier: Ints | None, estimated: Mask
) -> Solution:
    """x[node, outcome] is the joint mass m(node, outcome), in units of the node's mass in the fitted population.

    Cells may then gain or lose mass, as long as every share of the dump and every estimated subgroup's mass stays.
    A probability or a bounded mean is a distribution over the two ends of its range.
    """
    sums, ratios = problem.partitions, placement.population.ratios
    mass, runs = columns_of(placement.mass, columns), placement.panel.layout.run[columns]
    estimate, single = problem.estimate, problem.estimate.shape[1] == 1
    if single:
        cell = np.argmax(sums.ways == 0)
        lowest, span = problem.lower[cell], problem.upper[cell] - problem.lower[cell]

        def two_ends(value: Floats) -> Floats:
            return np.concatenate([(value - lowest) / span, 1 - (value - lowest) / span], axis=1)

        estimate, seen = two_ends(estimate), problem.observations
        if seen:
            problem = replace(
                problem, observations=replace(seen, value=two_ends(seen.value), form=np.minimum(seen.form, ENTRY))
            )
    fixed = columns_of(estimated, columns) | (np.arange(sums.nodes) == EVERYONE)[:, None]
    joint = replace(
        problem,
        estimate=estimate,
        lower=np.where(sums.ways == 0, 0, -np.inf)[:, None, None],
        upper=np.full((1, 1, 1), np.inf),
        sums_to_one=fixed,
        ties=(ratios.base, ratios.part),
        tied=~np.isnan(ratios.value[:, runs]) & (mass[ratios.part] > 0),
    )
    x, solved = project_in_tiers(joint, tier, placement.setting.solver)
    x = np.where(x < _AT_BOUND, 0, np.where(x > 1 - _AT_BOUND, 1, x))
    return Solution(lowest + span * x[:, :1] if single else x, solved)
