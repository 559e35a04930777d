"""Repairs the targets of one group, with the shares fixed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.panels import MEAN, SD, VARIANCE
from ppa_lang.model.findings import Findings
from ppa_lang.model.groups import Group, Member
from ppa_lang.model.pooled import Fitted
from ppa_lang.model.rules import rules_of
from ppa_lang.model.search import search
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway
from ppa_lang.repairs.centre_stage import repair_centres
from ppa_lang.repairs.figures import Placement
from ppa_lang.repairs.inputs import Inputs
from ppa_lang.repairs.open_splits import fit_open_splits
from ppa_lang.repairs.tolerances import AS_GOOD_AS_EXACT, PROMISED_TOLERANCE
from ppa_lang.repairs.variance_stage import nearest_by_moments, repair_variances

_SLIGHT = 2e-3
"""Where the objective is nearly flat, a smaller move may be a solver's error."""
_SD_ROUNDS = 2
"""Variances are solved in units of their own size, so those that had to grow much are exact only the second time."""
_CONFIRMED_AT = PROMISED_TOLERANCE / 2
"""The tolerance at which a doubtful repair is checked."""
_WITH_TINY_MASSES = 1e-4
"""The same where a repair leaves a condition next to no members, which a program cannot tell from none."""


class GroupRepair:
    """Lists are over the group's members, and arrays end in its cases."""

    def __init__(
        self, inputs: Inputs, group: Group, fitted: Fitted, has_shares: Mask, as_written: Callable[[], Statements]
    ) -> None:
        """`as_written` gives the repaired shares, as `check` would read them."""
        self.group, self._as_written = group, as_written
        self.placements = [Placement(inputs, fitted, member) for member in group.members]
        self.lacking = [placement.lacking_shares.copy() for placement in self.placements]
        """Over [question, case], the estimates whose shares it would take."""
        self.values = [placement.value for placement in self.placements]
        self.done = [has_shares & (member.column >= 0) for member in group.members]
        self.by_kl: Mask = np.zeros(len(group.run), np.bool_)
        if inputs.trust.policy == "fractions" and _only_fractions(inputs, group):
            # A score has repaired these figures already.
            self._confirm(np.flatnonzero(has_shares & self._has_conditionals), _WITH_TINY_MASSES)
            return
        self._repair_centres(inputs)
        has_kept = np.any([placement.kept.any(axis=0) for placement in self.placements], axis=0)
        doubtful = has_kept | self._repair_all_sds()
        self._confirm(np.flatnonzero(doubtful & np.any(self.done, axis=0)), _CONFIRMED_AT)
        self._confirm(np.flatnonzero(self._has_conditionals & ~doubtful & np.any(self.done, axis=0)), _WITH_TINY_MASSES)
        has_open_cells = fitted.drift.any(axis=0) | (fitted.events.joint is not None)
        self._keep_if_consistent(has_shares, is_delicate=doubtful | group.coupled | has_open_cells)

    @property
    def at_open_shares(self) -> int:
        """How many of its targets have figures that moved to fit a split without shares."""
        waited = [each for each in zip(self.placements, self.values, self.done) if each[0].aside.any()]
        moved = (own.aside & done & (np.abs(value - own.value) > 0).any(axis=1) for own, value, done in waited)
        return sum(int(each.any(axis=0).sum()) for each in moved)

    @property
    def _has_conditionals(self) -> Mask:
        """A ratio of two tiny masses is inexact, so these cases are checked once they are repaired."""
        own = [each.answered.any(axis=0) & each.panel.layout.is_conditional for each in self.placements]
        return np.asarray(np.any(own, axis=0))

    def _repair_centres(self, inputs: Inputs) -> None:
        wanted = [done & ~lacking.any(axis=0) for done, lacking in zip(self.done, self.lacking)]
        centres = repair_centres(inputs, self.group, self.placements, wanted)
        self.by_kl, self.done = centres.by_kl, [own & centres.solved for own in wanted]
        self.values = [
            _with_sds(placement, fit_open_splits(placement, centre) if placement.aside.any() else centre)
            for placement, centre in zip(self.placements, centres.values)
        ]

    def _repair_all_sds(self) -> Mask:
        """Returns the cases whose sds may still be no population's."""
        doubtful = np.zeros(len(self.group.run), np.bool_)
        for index, placement in enumerate(self.placements):
            if len(cases := np.flatnonzero(self.done[index] & placement.has_sds)):
                is_sure = self._repair_sds(index, cases, self.values[index][:, SD : SD + 1, cases])
                doubtful[cases] |= ~is_sure | self.group.coupled
        return doubtful

    def _repair_sds(self, index: int, cases: Ints, sd: Floats) -> Mask:
        """Returns whether they are sure to be a population's."""
        placement, value = self.placements[index].take(cases), self.values[index]
        whole = self.group.family.axes[self.group.family.axis_of(placement.member.key)].whole
        found = repair_variances(placement, value[:, :1, cases], sd, whole)
        stated = placement.value[:, VARIANCE]
        variance = np.where(found.sd[:, 0] == np.sqrt(stated), stated, found.sd[:, 0] ** 2)
        value[:, SD, cases], value[:, VARIANCE, cases] = found.sd[:, 0], variance
        self.done[index][cases] &= found.solved
        return found.is_exact & (not whole)

    def _confirm(self, cases: Ints, tolerance: float) -> None:
        """Where estimates were kept or total variance was an inequality, the stages do not prove that all can hold."""
        if not len(cases):
            return
        findings = self._search(cases, self._repaired_values(), tolerance, Leeway())
        failed, again = findings.refuted.copy(), np.arange(len(cases))
        unfit = [case for case in findings.moments if not findings.witnessed[case]]
        for _ in range(_SD_ROUNDS):
            moved = [case for case in unfit if self._move_sds(cases[again[case]], findings, case)]
            if not len(again := again[moved]):
                break
            findings = self._search(cases[again], self._repaired_values(), tolerance, Leeway())
            failed[again], unfit = findings.refuted, list(findings.moments)
        for placement, done, lacking in zip(self.placements, self.done, self.lacking):
            done[cases[failed]] = False
            lacking[:, cases[failed]] |= placement.kept[:, cases[failed]]

    def _move_sds(self, case: int, findings: Findings, found_as: int) -> bool:
        own = np.array([case])
        sds = nearest_by_moments(findings.moments[found_as], [placement.take(own) for placement in self.placements])
        for index, sd in enumerate(sds or ()):
            if self.done[index][case] and self.placements[index].has_sds[case]:
                self._repair_sds(index, own, sd)
        return sds is not None

    def _keep_if_consistent(self, has_shares: Mask, is_delicate: Mask) -> None:
        """Figures that a population has come back as they are.

        Where the shares leave estimated subgroups' sizes open, other sizes than the fitted ones may fit exactly. And
        where the objective is nearly flat, `is_delicate`, a slight move may be a solver's error, and in a fragile case
        any move.
        """
        is_open = np.any([placement.has_open_masses for placement in self.placements], axis=0)
        if not (has_shares & (is_open | is_delicate)).any():
            return
        stated = [placement.value for placement in self.placements]
        move = np.max(
            [each.largest_move(value) for each, value in zip(self.placements, self._repaired_values())], axis=0
        )
        left_out = np.any([~done & (member.column >= 0) for done, member in zip(self.done, self.group.members)], axis=0)
        is_fragile = np.any([placement.is_fragile for placement in self.placements], axis=0)
        may_be_error = is_delicate & ((move < _SLIGHT) | is_fragile)
        doubtful_move = (move > 0) & (is_open | may_be_error)
        doubtful_omission = left_out & (is_open | is_delicate)
        may_fit = doubtful_move | doubtful_omission
        if len(cases := np.flatnonzero(has_shares & may_fit)):
            cases = cases[self._search(cases, stated, AS_GOOD_AS_EXACT, Leeway(log_odds=True)).witnessed]
            self.by_kl[cases] = False
            for value, own, done in zip(self.values, stated, self.done):
                value[..., cases], done[cases] = own[..., cases], True

    def _repaired_values(self) -> list[Floats]:
        return [
            np.where(done & ~np.isnan(each.value), value, np.nan)
            for each, value, done in zip(self.placements, self.values, self.done)
        ]

    def _search(self, cases: Ints, values: list[Floats], tolerance: float, leeway: Leeway) -> Findings:
        members = [_saying(member, value) for member, value in zip(self.group.members, values)]
        group = replace(self.group, members=members).take(cases)
        return search(self._as_written(), group, np.full(len(cases), tolerance), replace(leeway, count_step=0))


def _only_fractions(inputs: Inputs, group: Group) -> bool:
    """Whether a score has seen all that bears on the group: no mean, and no rule that compares subgroups."""
    family = group.family
    if not all(member.panel.kind.is_fraction for member in group.members):
        return False
    if family.rules and any(axis.values is not None for axis in family.axes):
        return False
    return not any(rule.compares for rule in rules_of(inputs.estimates.graph, family))


def _with_sds(placement: Placement, centre: Floats) -> Floats:
    """Shaped like the panel's values. An sd stands for a variance too, until the third stage has moved it."""
    if placement.panel.kind.is_fraction:
        return centre
    value = placement.value.copy()
    value[:, MEAN], value[:, SD] = centre[:, 0], placement.member.of_cases(placement.panel.sd)[:, 0]
    return value


def _saying(member: Member, value: Floats) -> Member:
    """The member with these values in place of its answers."""
    panel, there = member.panel, member.column >= 0
    everything = np.full(panel.value.shape, np.nan)
    everything[..., member.column[there]] = value[..., there]
    return replace(
        member, panel=replace(panel, value=everything, answers=np.full(len(panel.answers), np.nan), margins=None)
    )
