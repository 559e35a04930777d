"""The three questions that are put to trials: can they hold, from what tolerance on, and how far can a ratio go.

A small trial is one linear program. A large one is settled from both sides: a fit shows that it can hold, and a program
on the few items that the fit misses most shows that it cannot. The whole program comes last, if the limit allows it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.progress import tracked
from ppa_arrays.threads import in_threads
from ppa_lang import limits
from ppa_lang.errors import too_much_work
from ppa_lang.model.fractions import NO_ITEM, Trials
from ppa_lang.model.linear_programs import Margin, Rows, dinkelbach, needed
from ppa_lang.model.misfit import Misfit
from ppa_solvers.highs import Sparse

PRECISION, COARSE_PRECISION = 1e-7, 1e-5
"""Of a small trial's radius, and of a large one's."""
_MANY_FRACTIONS, _MANY_TERMS = 200, 15_000
"""A trial with more of both is large."""
_ROUNDS, _RADIUS_ROUNDS = 6, 24
"""How many fits a large trial gets before its whole program: for a margin, and for a radius."""
_STEPS = 300
"""Of the first fit. Later fits for a margin take more."""
_PARTS = 4
"""How many ever larger parts are tried after a fit that is far off."""
_FRACTIONS = 60
"""In the first part. Each later one has about three times as many."""
_STALLS, _WORTHWHILE = 4, 0.1
"""A search for a radius ends after so many rounds that close less than this of the gap."""
_STRICT_PART = 0.2
"""With no more than this part of its fractions strict, a trial consists mostly of equalities."""
_RADIUS_COST = 100
"""A radius takes many programs, and an interval will do for it, so it may have only this part of the limit."""


class Radii(NamedTuple):
    """The two are equal where the radius was found."""

    at_least: Floats
    at_most: Floats
    x: Floats

    @property
    def found(self) -> Floats:
        return np.where(self.at_least == self.at_most, self.at_most, np.nan)


def margins(trials: Trials, tolerance: Floats) -> Margin:
    """Whether each trial can hold strictly at its tolerance."""
    found = Margin(np.zeros(len(trials)), np.zeros(trials.size.shape), np.zeros(len(trials.fractions)))

    def solve(lot: Ints, is_large: bool) -> None:
        own = (_margin_from_both_sides if is_large else _margins)(trials.take(lot), tolerance[lot])
        found.margin[lot], found.x[lot], found.pressure[trials.fractions_of(lot)[1]] = own

    _by_size(solve, trials, _suits_a_fit(trials) & (tolerance > 0))
    return found


def radii(trials: Trials, largest: float, precision: float = PRECISION) -> Radii:
    """The least tolerance at which each trial can hold, from above and at most `largest`; and an x there."""
    found = Radii(np.zeros(len(trials)), np.zeros(len(trials)), np.zeros(trials.size.shape))

    def solve(lot: Ints, is_large: bool) -> None:
        own = (_radius_from_both_sides if is_large else _radii)(trials.take(lot), largest, precision)
        found.at_least[lot], found.at_most[lot], found.x[lot] = own

    _by_size(solve, trials, _suits_a_fit(trials) & (precision >= PRECISION))
    return found


class Questions(NamedTuple):
    """Each asks for top·x ÷ base·x in one trial."""

    trial: Ints
    top: Sparse
    base: Sparse


def least_ratios(trials: Trials, tolerance: Floats, asked: Questions, slack: float = 0) -> tuple[Floats, Floats]:
    """For each question its infimum, and the free variables there. NaN if the base can have no members.

    `slack` widens each interval by that much of its slope, for figures that agree only up to float noise.
    """
    totals, width, is_large = trials.cone.totals, trials.size.shape[1], _is_large(trials)
    least, free = np.full(len(asked.trial), np.nan), np.zeros((len(asked.trial), len(totals.free(width))))
    top, base = (totals.written_out(each, width) for each in (asked.top, asked.base))
    is_allowed = efforts(trials) <= trials.effort
    small = np.flatnonzero((is_allowed & ~is_large)[asked.trial])

    def solve(lot: Ints) -> None:
        own, at = small[lot], tolerance[asked.trial[small[lot]]]
        rows = Rows(trials.take(asked.trial[own]).on_cells(), at)
        least[own], free[own] = rows.least_ratios(at, top[own], base[own], slack)

    _lot_by_lot(solve, trials.lots(asked.trial[small]))
    for trial in np.intersect1d(np.flatnonzero(is_allowed & is_large), asked.trial)[:, None]:
        own, rows = np.flatnonzero(asked.trial == trial), Rows(trials.take(trial).on_cells(), tolerance[trial])
        least[own], free[own] = rows.least_ratios_in_turn(tolerance[trial], top[own], base[own], slack)
    return least, free


def ranges(trials: Trials, tolerance: Floats, asked: Questions, slack: float = 0) -> tuple[Floats, Floats, Floats]:
    """Each question's infimum and supremum, and the free variables there, over [question, end, variable]."""
    both = Questions(
        np.tile(asked.trial, 2), sparse.vstack([asked.top, -asked.top], "csr"), sparse.vstack([asked.base] * 2, "csr")
    )
    least, free = least_ratios(trials, tolerance, both, slack)
    return least[: len(asked.trial)], -least[len(asked.trial) :], np.stack(np.split(free, 2), axis=1)


def least_squares(trial: Trials, rows: Sparse, goal: Floats, weight: Floats) -> Floats | None:
    """For one trial with cones: the x with a total of 1 that minimises Σ weight × (rows·x - goal)²."""
    totals = trial.cone.totals
    free = Rows(trial.on_cells(), np.zeros(1)).least_squares(totals.written_out(rows, rows.shape[1]), goal, weight)
    return None if free is None else totals.completed(free[None])[0]


def efforts(trials: Trials) -> Floats:
    """For each trial, the effort that its whole linear program takes."""
    return np.asarray(np.diff(trials.start) * trials.terms / limits.PROGRAM)


def require_effort(trials: Trials) -> None:
    if (effort := efforts(trials).max()) > trials.effort:
        raise too_much_work(f"{np.diff(trials.start).max():,} figures in one linear program", effort)


def is_small(trials: Trials) -> Mask:
    """Whether each one's whole program is quick."""
    return efforts(trials) * _RADIUS_COST <= trials.effort


def _is_large(trials: Trials) -> Mask:
    return np.asarray((np.diff(trials.start) > _MANY_FRACTIONS) & (trials.terms > _MANY_TERMS) & trials.cone.is_plain)


def _suits_a_fit(trials: Trials) -> Mask:
    """A fit meets equalities slowly. Where they are most of the fractions, a quick program is better."""
    own = trials.fractions
    strict = np.bincount(own.trial, own.slope > 0, len(trials))
    mostly_equalities: Mask = strict <= _STRICT_PART * np.diff(trials.start)
    program_is_better = mostly_equalities & is_small(trials)
    return _is_large(trials) & ~program_is_better


def _by_size(solve: Callable[[Ints, bool], None], trials: Trials, is_large: Mask) -> None:
    small = np.flatnonzero(~is_large)
    _lot_by_lot(lambda lot: solve(small[lot], False), trials.lots(small))
    for alone in tracked(np.flatnonzero(is_large)[:, None]):
        solve(alone, True)


def _lot_by_lot(solve: Callable[[Ints], None], lots: list[Ints]) -> None:
    """A trial that fills a lot on its own may take long, so it stays where Ctrl-C reaches it."""
    in_threads(solve, [lot for lot in lots if len(lot) > 1])
    for lot in tracked([lot for lot in lots if len(lot) == 1]):
        solve(lot)


def _margins(trials: Trials, tolerance: Floats) -> Margin:
    if efforts(trials).max() > trials.effort:
        return Margin(np.full(len(trials), np.nan), np.zeros(trials.size.shape), np.zeros(len(trials.fractions)))
    found = Rows(trials.on_cells(), tolerance).margins(tolerance)
    return found._replace(x=trials.cone.totals.completed(found.x))


def _radii(trials: Trials, largest: float, precision: float) -> Radii:
    radius: Floats = np.full(len(trials), np.nan)
    x: Floats = np.zeros(trials.size.shape)
    if efforts(trials).max() <= trials.effort:
        radius, free = dinkelbach(trials.on_cells(), largest, precision)
        x = trials.cone.totals.completed(free)
    return Radii(np.nan_to_num(radius), np.nan_to_num(radius, nan=largest), x)


def _margin_from_both_sides(trial: Trials, tolerance: Floats) -> Margin:
    misfit, chosen = Misfit(trial, tolerance[0], trial.typical[0]), np.zeros(len(trial.fractions), np.bool_)
    for turn in range(_ROUNDS):
        fit = misfit.fit(tolerance[0] / 4 / 2**turn, _STEPS * 2 ** min(turn, 3))
        if fit.margin < 0:
            return Margin(np.array([fit.margin]), fit.x[None], 0 * fit.miss)
        # A part costs far less than a fit, so a fit that is far off leads to several, each larger than the last.
        for _ in range(1 if fit.margin < tolerance[0] else _PARTS):
            chosen = _with_worst(trial, chosen, fit.miss)
            own = trial.keeping(chosen)
            part = _margins(own, tolerance)
            if part.refuted[0]:
                pressure = np.zeros(len(chosen))
                pressure[chosen] = part.pressure
                return part._replace(pressure=pressure)
            if not is_small(own)[0]:
                break
    return _margins(trial, tolerance)


def _radius_from_both_sides(trial: Trials, largest: float, precision: float) -> Radii:
    """A fit just above the proved radius would settle it. One further up shows more clearly which items bear on it."""
    low, high = 0.0, largest
    best: Floats = np.zeros(trial.size.shape)
    x, chosen, stalls = trial.typical[0], np.zeros(len(trial.fractions), np.bool_), 0
    for turn in range(_RADIUS_ROUNDS):
        gap = max((high - low) / 3 * (stalls > 0), COARSE_PRECISION)
        fit = Misfit(trial, low + gap, x).fit(gap / 2, _STEPS)
        x, reached = fit.x, needed(trial.fractions, fit.x[None], trial.fractions.mass)[0]
        if np.isfinite(fit.margin) and reached < high:
            high, best = reached, x[None]
        if high - low <= COARSE_PRECISION:
            return Radii(np.array([low]), np.array([low]), best)
        stalls += 1
        if fit.margin >= 0 and turn:
            chosen = _with_worst(trial, chosen, fit.miss)
            own = trial.keeping(chosen)
            if not is_small(own)[0]:
                break
            if _margins(own, np.array([low + COARSE_PRECISION])).refuted[0]:
                part = _radii(own, largest, precision)
                if part.at_least[0] - low > _WORTHWHILE * (high - low):
                    stalls = 0
                low = max(low, part.at_least[0])
                if not best.any():
                    best = part.x
        if stalls > _STALLS:
            break
    whole = _radii(replace(trial, effort=trial.effort / _RADIUS_COST), largest, precision)
    return Radii(np.array([low]), np.array([high]), best) if np.isnan(whole.found[0]) else whole


def _with_worst(trial: Trials, chosen: Mask, miss: Floats) -> Mask:
    """The chosen fractions, and more: those of the items that miss most, wide subgroups first."""
    item = trial.fractions.item
    count = min(_FRACTIONS + 2 * int(chosen.sum()), int(np.count_nonzero(miss * ~chosen)))
    worst = np.argsort(-miss * np.sqrt(trial.fractions.mass) * ~chosen, kind="stable")[:count]
    return np.asarray(chosen | np.isin(item, item[worst]) | (item == NO_ITEM))
