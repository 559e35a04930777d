"""The verdict on each run's target. "Consistent" needs a witness, and "inconsistent" a violated check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask
from ppa_lang.checks.block import VIOLATED, Block, was_made
from ppa_lang.checks.joint import joint_block
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.estimates.questions import FIRST_TARGET, SHARE
from ppa_lang.files.columns import texts
from ppa_lang.model.bearing import bearing
from ppa_lang.model.groups import Group, judged_groups
from ppa_lang.model.search import search
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway

NAMES = ("consistent", "inconsistent", "undecided", "untested")
CONSISTENT, INCONSISTENT, UNDECIDED, UNTESTED = range(4)


@dataclass(frozen=True)
class Verdicts:
    """A row for each target of each run, and one for a run's shares where no target's verdict covers them."""

    run: Ints
    target: Ints
    option: Ints
    verdict: Ints
    limits: list[str]
    """What left some undecided."""

    def count(self, verdict: int) -> int:
        return int(np.count_nonzero(self.verdict == verdict))

    @property
    def overall(self) -> int:
        """Something inconsistent outweighs something undecided, and that everything else."""
        return next((each for each in (INCONSISTENT, UNDECIDED, CONSISTENT) if self.count(each)), UNTESTED)

    @property
    def exit_status(self) -> int:
        return {CONSISTENT: 0, INCONSISTENT: 1}.get(self.overall, 2)

    def rows(self, estimates: Estimates) -> RunFrame:
        order = np.lexsort((self.option, self.target, self.target < FIRST_TARGET, self.run))
        columns = {
            "target": estimates.target_names.gather(self.target[order]),
            "outcome": estimates.outcome_names(self.target[order], self.option[order]),
            "verdict": texts(list(NAMES), self.verdict[order]),
        }
        return RunFrame(self.run[order], pl.DataFrame(columns))


class Marks:
    """The runs and targets for which some local check has a property."""

    def __init__(self, estimates: Estimates, blocks: list[Block], has: Callable[[Block], Mask]) -> None:
        self._targets = len(estimates.target_names)
        self._options = 1 + max((len(each.entries) for each in estimates.graph.spec.targets.values()), default=0)
        self.of_shares = np.zeros(estimates.dump.run_count, np.bool_)
        keys: list[Ints] = [np.zeros(0, np.int64)]
        for block in blocks:
            run, target, option = (each[has(block).any(axis=0)] for each in block.columns[:3])
            self.of_shares[run[target == SHARE]] = True
            keys.append(self._keys(run, target, option))
        self._marked = np.concatenate(keys)

    def of_targets(self, group: Group) -> Mask:
        """For each case. A rule's check is of a whole target, and not of one option."""
        case, target, option = group.targets
        marked = np.isin(self._keys(group.run[case], target, option), self._marked)
        if group.family.rules:
            marked |= np.isin(self._keys(group.run[case], target, -1), self._marked)
        return np.bincount(case[marked], minlength=len(group.run)) > 0

    def _keys(self, run: Ints, target: Ints, option: Ints | int) -> Ints:
        return np.asarray((run.astype(np.int64) * self._targets + target) * self._options + option + 1)


class _Local(NamedTuple):
    violated: Marks
    made: Marks
    made_beyond_sums: Marks


def judge(
    statements: Statements, local: list[Block], tolerance: float | None, leeway: Leeway
) -> tuple[Verdicts, list[Block]]:
    """And the `joint` checks. A case with a violated local check needs none."""
    estimates = statements.estimates
    marks = _Local(
        Marks(estimates, local, lambda block: np.asarray(block.status == VIOLATED)),
        Marks(estimates, local, was_made),
        Marks(estimates, [block for block in local if block.kind != "sum"], was_made),
    )
    rows, blocks, limits, shares_tested = [], [], [], marks.made.of_shares.copy()
    for group in judged_groups(estimates):
        verdict = np.full(len(group.run), INCONSISTENT)
        clean = np.flatnonzero(~marks.violated.of_targets(group) & ~marks.violated.of_shares[group.run])
        if len(clean):
            verdict[clean], block, on_shares, met = _judge_whole(
                statements, group.take(clean), marks, tolerance, leeway
            )
            shares_tested[group.run[clean[on_shares]]] = True
            blocks.append(block)
            limits += met
        case, target, option = group.targets
        rows.append((group.run[case], target, option, verdict[case]))
    run, target, option, verdict = map(np.concatenate, zip(*rows))
    return _with_shares(Verdicts(run, target, option, verdict, list(dict.fromkeys(limits))), shares_tested), blocks


def _judge_whole(
    statements: Statements, group: Group, marks: _Local, given: float | None, leeway: Leeway
) -> tuple[Ints, Block, Mask, list[str]]:
    """Each case's verdict; the joint check; whether it tests the shares; the limits that it met."""
    tolerance = group.tolerances(statements.graph.spec, given)
    findings = search(statements, group, tolerance, leeway)
    could_fail, on_shares = marks.made_beyond_sums.of_targets(group), np.zeros(len(group.run), np.bool_)
    if len(unsure := np.flatnonzero(findings.witnessed & ~could_fail)):
        on_targets, on_shares[unsure] = bearing(statements, group.take(unsure), tolerance[unsure], leeway)
        could_fail[unsure] = on_targets if group.members else on_shares[unsure]
    tested = could_fail | marks.made.of_targets(group)
    verdict = np.select(
        [findings.refuted, ~findings.witnessed, tested], [INCONSISTENT, UNDECIDED, CONSISTENT], UNTESTED
    )
    return verdict, joint_block(statements.estimates, group, findings, could_fail), on_shares, findings.limits


def _with_shares(verdicts: Verdicts, shares_tested: Mask) -> Verdicts:
    """Where every target of a run is untested, each has a witness, which is one for the shares too."""
    uncovered = shares_tested.copy()
    uncovered[verdicts.run[verdicts.verdict != UNTESTED]] = False
    runs = np.flatnonzero(uncovered)
    return Verdicts(
        run=np.append(verdicts.run, runs),
        target=np.append(verdicts.target, np.full(len(runs), SHARE)),
        option=np.append(verdicts.option, np.full(len(runs), -1)),
        verdict=np.append(verdicts.verdict, np.full(len(runs), CONSISTENT)),
        limits=verdicts.limits,
    )
