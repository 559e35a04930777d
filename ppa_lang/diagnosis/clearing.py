"""Where a local check fails although a population is within the tolerance: which figures to change to clear it.

Repair under `l1` says where figures would go, and moves few. Ever more of them are put there, the largest moves first,
until the local checks pass. Then any that were not needed are taken back.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, join, number
from ppa_lang.checks.block import VIOLATED
from ppa_lang.checks.checker import Checked, local_checks
from ppa_lang.errors import DumpError, LimitError
from ppa_lang.estimates.estimates import Estimates, averaged
from ppa_lang.estimates.panels import MEAN
from ppa_lang.estimates.questions import SHARE
from ppa_lang.estimates.rows import Rows
from ppa_lang.model.groups import Group
from ppa_lang.model.shares.statements import Statements
from ppa_lang.repairs.output import values_by_row
from ppa_lang.repairs.stages import run_stages
from ppa_lang.repairs.trust import Trust

_FEW = 8
"""A longer list is not pruned."""
_NOT_ZERO = 1e-300
"""Added to a divisor, for a mean that is 0 and stays so."""

_Test = tuple[int, list[int]]
"""A case, and the figures of it to change."""


class Changes(NamedTuple):
    """A row for each row of the dump that is to change."""

    case: Ints
    figure: Ints
    row: Rows
    fits: Floats


def clearing_changes(checked: Checked, group: Group) -> Changes:
    """For the cases of a group, all of which have a violated local check."""
    case, index = group.rows(checked.estimates)
    rows = checked.estimates.dump.rows.take(index)
    cases = _as_runs(checked.estimates, replace(rows, run=case), len(group.run))
    goal = _goal(checked, cases)
    figure, first = _figures(cases)
    ranked = _by_move(cases, goal, figure, first)
    chosen = _fewest(ranked, partial(_clear, checked, cases, figure, goal))
    changed = np.flatnonzero(
        np.isin(figure, [each for own in chosen.values() for each in own]) & ~np.isnan(goal + rows.value)
    )
    return Changes(case[changed], figure[changed], rows.take(changed), goal[changed])


def _by_move(cases: Estimates, goal: Floats, figure: Ints, first: Ints) -> list[list[int]]:
    """For each case, the figures that would move, the furthest first. `first` is each figure's first row."""
    rows = cases.dump.rows
    size = np.where(cases.is_fraction, 1, np.fmax(np.abs(rows.value), np.abs(goal)) + _NOT_ZERO)
    move = np.zeros(len(first))
    np.maximum.at(move, figure, np.nan_to_num(np.abs(goal - rows.value) / size) * ~rows.known)
    ranked: list[list[int]] = [[] for _ in range(cases.dump.run_count)]
    for each in np.argsort(-move, kind="stable")[: np.count_nonzero(move)].tolist():
        ranked[rows.run[first[each]]].append(each)
    return ranked


def _fewest(ranked: list[list[int]], clear: Callable[[list[_Test]], Mask]) -> dict[int, list[int]]:
    """For each case that can be cleared, the shortest start of its list that does so, less any figure not needed."""
    tests = [(case, own[:count]) for case, own in enumerate(ranked) for count in _counts(len(own))]
    chosen = dict(reversed([test for test, passes in zip(tests, clear(tests)) if passes]))
    for position in reversed(range(_FEW)):
        tests = [
            (case, own[:position] + own[position + 1 :])
            for case, own in chosen.items()
            if position < len(own) <= _FEW and len(own) > 1
        ]
        chosen |= {case: own for (case, own), passes in zip(tests, clear(tests)) if passes}
    return chosen


def _counts(figures: int) -> list[int]:
    """1, 2, 4, and so on, and then all."""
    return sorted({min(2**power, figures) for power in range(figures.bit_length() + 1)} - {0})


def _as_runs(estimates: Estimates, rows: Rows, count: int) -> Estimates:
    runs = pl.DataFrame({"run": np.arange(count)})
    return averaged(estimates.graph, replace(estimates.dump, rows=rows, runs=runs))


def _goal(checked: Checked, cases: Estimates) -> Floats:
    """For each row. Where repair lacks shares, a subgroup goes to the nearest figure that its children allow."""
    rows = cases.dump.rows
    try:
        goal, done = values_by_row(run_stages(cases, Trust("equal"), distance="l1"))
    except DumpError, LimitError:
        goal, done = rows.value, np.zeros(len(rows.run), np.bool_)
    goal = np.where(done, goal, rows.value)
    if done.all():
        return goal
    for block in local_checks(Statements(cases), checked.given_tolerance, checked.leeway)[1]:
        if block.kind == "hull":
            check, column = np.nonzero(block.status == VIOLATED)
            evidence = block.evidence(check, column)
            owner, origin = evidence.terms[0].rows
            found, row = join(
                block.columns.run[column[owner]] * len(cases.dump.origins.line) + origin,
                rows.run * len(cases.dump.origins.line) + rows.origin,
            )
            entry = cases.dump.questions.outcome[rows.question[row]] * (evidence.implied.shape[1] > 1)
            goal[row] = np.where(done[row], goal[row], evidence.implied[owner[found], entry])
    return goal


def _figures(cases: Estimates) -> tuple[Ints, Ints]:
    """Numbers each row's figure. A distribution is one, and so are an sd and a variance."""
    rows, questions = cases.dump.rows, cases.dump.questions
    entry = np.where(questions.target == SHARE, questions.outcome, 0)[rows.question]
    for panel in cases.panels:
        if not panel.is_distribution:
            entry[panel.layout.rows] = panel.layout.slot * 2 + (panel.layout.entry != MEAN)
    return number(rows.run, questions.target[rows.question], questions.given[rows.question], entry)


def _clear(checked: Checked, cases: Estimates, figure: Ints, goal: Floats, tests: list[_Test]) -> Mask:
    """For each test, whether its case passes the local checks with those figures changed."""
    passes = np.ones(len(tests), np.bool_)
    if not tests:
        return passes
    test, index = join(np.array([case for case, _ in tests]), cases.dump.rows.run)
    marks = [number_ * len(figure) + each for number_, (_, figures) in enumerate(tests) for each in figures]
    rows = cases.dump.rows.take(index)
    changed = np.isin(test * len(figure) + figure[index], marks) & ~np.isnan(rows.value + goal[index])
    tried = _as_runs(cases, replace(rows, run=test, value=np.where(changed, goal[index], rows.value)), len(tests))
    for block in local_checks(Statements(tried), checked.given_tolerance, checked.leeway)[1]:
        passes[block.columns.run[(block.status == VIOLATED).any(axis=0)]] = False
    return passes
