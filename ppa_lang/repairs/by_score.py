"""Repair by a proper score: the population whose figures score no worse than the stated ones, whatever happens."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Mask
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.model.arbitrage import arbitrage
from ppa_lang.model.groups import all_groups
from ppa_lang.model.search import search
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway
from ppa_lang.repairs.stages import Repaired, run_stages
from ppa_lang.repairs.tolerances import AS_GOOD_AS_EXACT
from ppa_lang.repairs.trust import Trust
from ppa_solvers.scoring import Score
from ppa_solvers.solve import Solver

_NO_GAIN = 1e-7
"""A smaller sure gain may be the solver's error, so a population with the stated figures is sought."""
_OF_A_CERTAINTY = 0.01
"""The most that reading one stated 0 or 1 as 0.001 or 0.999 can cost figures that fit, with room to spare."""
_UNMOVED = 1e-8
"""A figure that moves by less than this part of its distance from 0 or 1 is kept as stated."""


def repaired_by_score(estimates: Estimates, score: Score, solver: Solver, effort: float) -> Repaired:
    """Shares and probabilities move together. The usual stages then fit the means and the sds to them."""
    statements = Statements(estimates)
    found = arbitrage(statements, score, effort, with_figures=True)
    unsolved = np.isnan(found.value)
    exact = statements if estimates.dump.margins is None else Statements(estimates.without_margins())
    stays = unsolved | _is_consistent(exact, found.value, score)

    def written(new: Floats, old: Floats, stays: Mask) -> Floats:
        return np.where(stays | np.isnan(new) | (np.abs(new - old) <= _UNMOVED * np.minimum(old, 1 - old)), old, new)

    panels = [
        replace(panel, value=written(value, panel.value, stays[panel.layout.run]))
        for panel, value in zip(estimates.panels, found.panels)
    ]
    value = written(found.shares, estimates.shares.value, stays | estimates.shares.known[:, None])
    moved = replace(estimates, panels=panels, shares=replace(estimates.shares, value=value))
    repaired = run_stages(moved, Trust("fractions"), solver, distance="l2", effort=effort, given_up=unsolved)
    return replace(repaired, estimates=estimates)


def _is_consistent(statements: Statements, gain: Floats, score: Score) -> Mask:
    """The runs that a population has as they are. They come back unchanged, certainties and all."""
    estimates, certainties = statements.estimates, np.isin(statements.value, (0, 1)).sum(axis=0)
    for panel in (each for each in estimates.panels if each.kind.is_fraction):
        np.add.at(certainties, panel.layout.run, np.isin(panel.value, (0, 1)).sum(axis=(0, 1)))
    of_certainties = _OF_A_CERTAINTY * certainties if score == "log" else 0
    fits: Mask = gain <= _NO_GAIN + of_certainties
    for group in all_groups(estimates):
        group = replace(group, members=[each for each in group.members if each.panel.kind.is_fraction])
        if group.family.keys and not group.members:
            continue
        group = group.take(fits[group.run])
        if len(group.run):
            tolerance = np.full(len(group.run), AS_GOOD_AS_EXACT)
            fits[group.run[~search(statements, group, tolerance, Leeway(log_odds=True)).witnessed]] = False
    return fits
