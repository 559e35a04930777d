"""The number that each metric gives a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Mask, add_by, ratio
from ppa_lang.checks.block import PASSED, Block, was_made
from ppa_lang.checks.checker import Checked, local_checks, run_checks
from ppa_lang.checks.excuses import excused
from ppa_lang.checks.verdicts import CONSISTENT, INCONSISTENT, UNDECIDED
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.model.groups import judged_groups
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway

LOWER_IS_BETTER = ("distance", "radius", "arbitrage")


class Tallies(NamedTuple):
    """For each run. Its value is `total` ÷ `count`, and the value of several is that of their sums."""

    total: Floats
    count: Floats  # type: ignore[assignment]
    unsettled: Mask
    """The runs whose value the limits of work left open. They have a count of 0."""

    @property
    def value(self) -> Floats:
        return ratio(self.total, self.count)

    @staticmethod
    def of_values(value: Floats, unsettled: Mask) -> Tallies:
        counts = ~np.isnan(value) & ~unsettled
        return Tallies(np.where(counts, value, 0), 1.0 * counts, unsettled)


def measure(estimates: Estimates, metric: str, tolerance: float | None, leeway: Leeway) -> Tallies:
    if metric == "consistent":
        return consistency(run_checks(estimates, tolerance, leeway))
    statements, runs = Statements(estimates), estimates.dump.run_count
    if metric == "radius":
        return _radius(statements, tolerance, leeway)
    if metric == "arbitrage":
        from ppa_lang.model.arbitrage import arbitrage

        value = arbitrage(statements, "log", leeway.effort).value.round(10)
        return Tallies.of_values(np.where(_has_answers(estimates), value, np.nan), np.isnan(value))
    blocks = excused(statements, local_checks(statements, tolerance, leeway)[1], tolerance, leeway)
    if metric == "distance":
        return _tally(blocks, runs, lambda block: np.where(was_made(block), block.distance, 0))
    return passed([block for block in blocks if block.kind == metric], runs)


def passed(blocks: Sequence[Block], runs: int) -> Tallies:
    return _tally(blocks, runs, lambda block: 1.0 * (block.status == PASSED))


def consistency(checked: Checked) -> Tallies:
    """1 or 0, as `check` of that run alone would exit with 0 or 1."""
    verdicts, runs = checked.verdicts, checked.estimates.dump.run_count
    good, bad, undecided = (
        add_by(verdicts.run, verdicts.verdict == e, runs) > 0 for e in (CONSISTENT, INCONSISTENT, UNDECIDED)
    )
    return Tallies.of_values(np.select([bad, good], [0.0, 1.0], np.nan), undecided & ~bad)


def _tally(blocks: Sequence[Block], runs: int, worth: Callable[[Block], Floats]) -> Tallies:
    total, count = np.zeros((2, runs))
    for block in blocks:
        total += add_by(block.columns.run, worth(block).sum(axis=0), runs)
        count += add_by(block.columns.run, was_made(block).sum(axis=0), runs)
    return Tallies(total, count, np.zeros(runs, np.bool_))


def _radius(statements: Statements, tolerance: float | None, leeway: Leeway) -> Tallies:
    """The largest of a run's targets'."""
    from ppa_lang.model.programs import COARSE_PRECISION
    from ppa_lang.model.search import NO_RADIUS, search

    low, high = np.zeros((2, statements.estimates.dump.run_count))
    for group in judged_groups(statements.estimates):
        found = search(statements, group, group.tolerances(statements.graph.spec, tolerance), leeway, radii=True)
        np.maximum.at(low, group.run, found.at_least)
        np.maximum.at(high, group.run, np.minimum(found.at_most, leeway.largest_radius))
    radius = np.where(_has_answers(statements.estimates), low * (low > NO_RADIUS), np.nan)
    return Tallies.of_values(radius, high - low > COARSE_PRECISION)


def _has_answers(estimates: Estimates) -> Mask:
    rows = estimates.dump.rows
    return np.asarray(add_by(rows.run, ~np.isnan(rows.value) & ~rows.known, estimates.dump.run_count) > 0)
