"""The number that each metric gives a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, number_rows, ratio
from ppa_lang.checks.block import PASSED, Block, was_made
from ppa_lang.checks.checker import Checked, local_checks, run_checks
from ppa_lang.checks.excuses import excused
from ppa_lang.checks.verdicts import CONSISTENT, INCONSISTENT, UNDECIDED
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.model.groups import judged_groups
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway

LOWER_IS_BETTER = ("distance", "radius", "arbitrage")
_ARBITRAGE_DECIMALS = 10
"""Later digits are the solver's noise."""


@dataclass(frozen=True)
class Tallies:
    """An *item* is one target of one run, or all of a run's together. The value of some is Σ `total` ÷ Σ `count`."""

    run: Ints
    subject: Ints
    """The target, or the set of them. Items with different subjects are not comparable."""
    total: Floats
    count: Floats
    unsettled: Mask
    """For each run, whether the limits of work left its value open. Then it has a count of 0."""

    @property
    def value(self) -> Floats:
        """For each run."""
        runs = len(self.unsettled)
        return ratio(add_by(self.run, self.total, runs), add_by(self.run, self.count, runs))

    @staticmethod
    def of_runs(estimates: Estimates, value: Floats, unsettled: Mask) -> Tallies:
        rows, targets = estimates.dump.rows, np.zeros((len(value), len(estimates.target_names)), np.bool_)
        answered = ~np.isnan(rows.value) & ~rows.known
        targets[rows.run[answered], estimates.dump.questions.target[rows.question[answered]]] = True
        counts = ~np.isnan(value) & ~unsettled & targets.any(axis=1)
        subject = number_rows(np.packbits(targets, axis=1))[0]
        return Tallies(np.arange(len(value)), subject, np.where(counts, value, 0), 1.0 * counts, unsettled)


def measure(estimates: Estimates, metric: str, tolerance: float | None, leeway: Leeway) -> Tallies:
    if metric == "consistent":
        return consistency(run_checks(estimates, tolerance, leeway))
    statements, runs = Statements(estimates), estimates.dump.run_count
    if metric == "radius":
        return _radius(statements, tolerance, leeway)
    if metric == "arbitrage":
        from ppa_lang.model.arbitrage import arbitrage

        value = arbitrage(statements, "log", leeway.effort).value.round(_ARBITRAGE_DECIMALS)
        return Tallies.of_runs(estimates, value, np.isnan(value))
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
    return Tallies.of_runs(checked.estimates, np.select([bad, good], [0.0, 1.0], np.nan), undecided & ~bad)


def _tally(blocks: Sequence[Block], runs: int, worth: Callable[[Block], Floats]) -> Tallies:
    parts = [(*each.columns[:2], worth(each).sum(axis=0), was_made(each).sum(axis=0)) for each in blocks]
    run, target, total, count = (np.concatenate(each) for each in zip([np.zeros(0, np.int64)] * 4, *parts))
    return Tallies(run, target, 1.0 * total, 1.0 * count, np.zeros(runs, np.bool_))


def _radius(statements: Statements, tolerance: float | None, leeway: Leeway) -> Tallies:
    """The largest of a run's targets'."""
    from ppa_lang.model.programs import COARSE_PRECISION
    from ppa_lang.model.search import NO_RADIUS, search

    low, high = np.zeros((2, statements.estimates.dump.run_count))
    for group in judged_groups(statements.estimates):
        found = search(statements, group, group.tolerances(statements.graph.spec, tolerance), leeway, radii=True)
        np.maximum.at(low, group.run, found.at_least)
        np.maximum.at(high, group.run, np.minimum(found.at_most, leeway.largest_radius))
    return Tallies.of_runs(
        statements.estimates, np.where(low > NO_RADIUS, low, 0), unsettled=high - low > COARSE_PRECISION
    )
