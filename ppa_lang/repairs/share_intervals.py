"""Narrows the intervals of shares and counts to points. The first stage sees no target, so it could not choose well."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_lang.errors import LimitError
from ppa_lang.estimates.estimates import Estimates, averaged
from ppa_lang.model.groups import whole_runs
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.proofs import at_radius
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models
from ppa_lang.model.totals import PERSON

_CLEARLY_NEARER = 1e-8
"""Radii that differ by less may differ only by the solver's error, and then the midpoints are kept."""


def with_exact_shares(estimates: Estimates, effort: float) -> Estimates:
    """Each is at its midpoint, unless the run has a smaller radius elsewhere within the intervals."""
    shares, dump = estimates.shares, estimates.dump
    own = dump.margins_of(shares.answers.rows)
    if own is None or not own.half_width.any():
        return estimates
    rows, run = shares.answers.rows[own.half_width > 0], dump.rows.run[shares.answers.rows[own.half_width > 0]]
    slot, runs = shares.slot[own.half_width > 0], np.unique(run)
    midpoints = np.where(shares.counted[:, None], shares.counts, shares.value).ravel()[slot]
    radius, points = _nearest(_with_only_intervals(estimates), runs, effort)
    at_midpoints = _nearest(_with_only_intervals(_narrowed(estimates, rows, midpoints)), runs, effort)[0]
    is_nearer = (radius < at_midpoints - _CLEARLY_NEARER)[run] & ~np.isnan(points.ravel()[slot])
    return _narrowed(estimates, rows, np.where(is_nearer, points.ravel()[slot], midpoints))


def _narrowed(estimates: Estimates, rows: Ints, points: Floats) -> Estimates:
    dump = estimates.dump
    assert dump.margins is not None
    origin, value, half_width = dump.rows.origin[rows], dump.rows.value.copy(), dump.margins.half_width.copy()
    value[rows] = np.clip(points, value[rows] - half_width[origin], value[rows] + half_width[origin])
    half_width[origin] = 0
    dump = replace(dump, rows=replace(dump.rows, value=value), margins=replace(dump.margins, half_width=half_width))
    return replace(averaged(estimates.graph, dump), paths=estimates.paths)


def _with_only_intervals(estimates: Estimates) -> Estimates:
    """A margin of error is a weight in a repair, and no room."""
    dump = estimates.dump
    assert dump.margins is not None
    margins = replace(dump.margins, error=np.full(len(dump.margins.error), np.nan))
    return averaged(estimates.graph, replace(dump, margins=margins, options=replace(dump.options, noise=False)))


def _nearest(estimates: Estimates, runs: Ints, effort: float) -> tuple[Floats, Floats]:
    """For each run, the radius of all its targets together; and over [question, run], a share or count there."""
    shares, leeway, group = estimates.shares, Leeway(count_step=0, effort=effort), whole_runs(estimates).take(runs)
    radius, points = np.full(shares.value.shape[1], np.nan), np.full(shares.value.shape, np.nan)
    for cases, model in models(Statements(estimates), group, leeway):
        if isinstance(model, LimitError):
            raise LimitError(f"repair cannot choose within the intervals of shares: {model}")
        lowering = Lowering(model)
        radius[runs[cases]], x = at_radius(lowering.trials, 1, leeway)
        mass = np.vstack([lowering.node_masses(x), np.full(len(x), np.nan)])
        part, base = (mass[model.events.node[each]] for each in (shares.part, shares.base))
        points[:, runs[cases]] = ratio(part, np.where(shares.counted[:, None], x[:, PERSON], base))
    return radius, points
