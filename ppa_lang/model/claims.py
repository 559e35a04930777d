"""A group's estimates and shares as claims on the joint masses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, join, number, ratio
from ppa_lang.errors import DumpError
from ppa_lang.language.spec import Requirement
from ppa_lang.model.groups import Group, Member
from ppa_lang.model.lowering import RAYS, Model, has_one_divisor, tables_for
from ppa_lang.model.shares.masses import EMPTY
from ppa_lang.model.shares.statements import Statements
from ppa_solvers.fractions import Trials, radii, row_values
from ppa_solvers.linear import Sparse

SHARES, FIXED = -1, -2
"""In place of a member: a share; a claim that nobody estimated, which is never in doubt."""


class _Batch(NamedTuple):
    case: Ints
    member: Ints
    question: Ints
    entry: Ints
    value: Floats
    top: Ints
    base: Ints
    unit: Floats
    width: Floats
    one_sided: Mask


def unit_of(member: Member) -> Floats:
    """For each case, what a difference of 1 is: a mean's `scale`, else its largest magnitude in the run."""
    panel = member.panel
    if panel.layout.kind != "numeric":
        return np.ones(len(member.column))
    largest = np.fmax.reduce(np.abs(panel.centre), axis=(0, 1), initial=0)
    return np.nan_to_num(
        member.of_cases(np.where(np.isnan(panel.scale), np.where(largest > 0, largest, 1), panel.scale)), nan=1
    )


class Claims:
    """Arrays over claims. An *item* is one estimate, with a claim for each of its entries, or one share."""

    def __init__(
        self,
        statements: Statements,
        group: Group,
        *,
        asked: Sequence[Ints] = (),
        rules: Sequence[Requirement] = (),
        held: Floats | None = None,
        skip_empty: bool = False,
        consistent: bool = False,
        step: float = 0,
    ) -> None:
        """`asked` are further subgroups to model. `held` are masses over [subgroup, run] at which to hold the shares.

        `step` is what the figures were rounded to. Estimates inside empty subgroups count unless `skip_empty`.
        If the set is `consistent`, its empty subgroups are certainly so.
        """
        self.statements, self.group, graph = statements, group, statements.graph
        shares, run = statements.shares, group.run
        values = [member.of_cases(member.panel.centre) for member in group.members]
        share_value = statements.value[:, run]
        used = ~np.isnan(share_value).all(axis=1)
        mentioned = [
            member.panel.subgroup[~np.isnan(value).all(axis=(1, 2))] for member, value in zip(group.members, values)
        ]
        self.model = model = Model(
            graph, tables_for(graph, [*mentioned, shares.base[used], shares.part[used], *asked]), group.family
        )
        certain = shares.known[:, None] | (held is not None)
        empty = statements.empty if skip_empty else statements.known_empty if held is None else held < EMPTY
        self.empty: Mask = empty[:, run]

        self._batches: list[_Batch] = []
        self._combinations: list[Sparse] = []
        for index, (member, value) in enumerate(zip(group.members, values)):
            question, entry, case = np.nonzero(~np.isnan(value) & ~self.empty[member.panel.subgroup, None])
            subgroup, stated = member.panel.subgroup[question], value[question, entry, case]
            miss = member.of_cases(member.panel.miss)[question, case] if member.panel.is_distribution else 0
            width = (step / 2 + stated * miss) * (step > 0 and member.panel.layout.kind != "numeric")
            self._add(
                case,
                index,
                question,
                entry,
                stated,
                model.figure_row(subgroup, member.key, entry),
                model.row(subgroup),
                unit_of(member)[case],
                width,
            )

        question, case = np.nonzero(
            ~np.isnan(share_value)
            & ~self.empty[shares.base]
            & (shares.base != shares.part)[:, None]
            & ~self._implied(share_value)
        )
        stated, exact = share_value[question, case], np.broadcast_to(certain, share_value.shape)[question, case]
        if held is not None:
            at_held = ratio(held[shares.part[question], run[case]], held[shares.base[question], run[case]])
            stated = np.where(np.isnan(at_held), stated, at_held)
        miss = np.fmax.reduce(shares.sums.miss, axis=0, initial=0)[run[case]]
        width = np.where(exact, 0, (step / 2 + stated * miss) * (step > 0) * ~shares.counted[question])
        rows = model.row(shares.part[question]), model.row(shares.base[question])
        self._add(case, np.where(exact, FIXED, SHARES), question, 0, stated, *rows, 1.0 * ~exact, width)
        self._keep_from_vanishing(case[exact], rows[1][exact])
        # What has no members moves no mean.
        subgroup, case = np.nonzero(
            (self.empty if consistent or not skip_empty else statements.known_empty[:, run])
            & (model.node >= 0)[:, None]
        )
        self._add(case, FIXED, 0, 0, 0.0, model.row(subgroup, RAYS), model.row(0 * subgroup), 0.0, 0.0)
        for rule in rules:
            self._add_rule(rule, held)

        order = np.argsort(np.concatenate([batch.case for batch in self._batches]), kind="stable")
        arrays = _Batch(*(np.concatenate(each)[order] for each in zip(*self._batches)))
        (
            self.case,
            self.member,
            self.question,
            self.entry,
            self.value,
            self.top,
            self.base,
            self.unit,
            self.width,
            self.one_sided,
        ) = arrays
        self.combination = sparse.vstack(self._combinations, "csr")[order]
        self.item, self.first = number(self.case, self.member, self.question)
        mass = np.full((model.nodes + 1, len(run)), np.nan)
        mass[model.node] = statements.masses.mass[:, run]
        self.scale = np.clip(np.where(np.isnan(mass[:-1]), model.even[:, None], mass[:-1]), 1e-7, 1)[
            self.base, self.case
        ]

    def values_at(self, claim: Ints, x: Floats, trial: Ints) -> Floats:
        """Each claim's figure in the population that its trial found."""
        top, base = (row_values(self.model.cone.rows[each[claim]], x, trial) for each in (self.top, self.base))
        return ratio(top, base)

    def pairs(self, cases: Ints) -> tuple[Ints, Ints]:
        """One trial for each of these cases: every (trial, claim)."""
        return join(cases, self.case)

    def trials(self, count: int, trial: Ints, claim: Ints, change: Sparse | None = None) -> Trials:
        """Claims are measured in their units, so that a margin means the same for a mean as for a share."""
        unit, combination = self.unit[claim], self.combination[claim]
        combination = sparse.diags_array(1 / np.where(unit > 0, unit, 1)) @ (
            combination if change is None else combination + change
        )
        return Trials(
            self.model.cone,
            count,
            trial,
            combination,
            self.base[claim],
            self.width[claim],
            1.0 * (unit > 0),
            self.one_sided[claim],
        )

    def radii(self) -> tuple[Floats, Floats]:
        """Each case's radius, and a population there."""
        trials = self.trials(len(self.group.run), self.case, np.arange(len(self.case)))
        radius, x = radii(trials, self.scale)
        if np.isnan(radius).any():
            raise DumpError(
                "no population has the known shares and obeys the spec's `require` rules. Check the shares "
                "on their own."
            )
        return radius, x

    def _implied(self, value: Floats) -> Mask:
        """The filled-in half of two shares says the same as the other."""
        shares, implied = self.statements.shares, np.ones(self.statements.value.size, np.bool_)
        implied[shares.slot[~np.isnan(shares.answers.value)]] = False
        halves = np.zeros(len(value) + 1, np.bool_)
        halves[shares.sums.parts[np.repeat(shares.sums.size == 2, shares.sums.size)]] = True
        return np.logical_and(implied.reshape(self.statements.value.shape)[:, self.group.run], halves[:-1, None])

    def _add(self, case: Ints, *columns: object, one_sided: bool = False, combination: Sparse | None = None) -> None:
        batch = _Batch(case, *(np.broadcast_to(each, case.shape) for each in (*columns, one_sided)))  # type: ignore[call-overload]
        self._batches.append(batch)
        rows, coefficients = (
            np.column_stack([batch.top, batch.base]),
            np.column_stack([np.ones(len(case)), -batch.value]),
        )
        self._combinations.append(self.model.combination(rows, coefficients) if combination is None else combination)

    def _keep_from_vanishing(self, case: Ints, base: Ints) -> None:
        first = number(case, base)[1]
        self._add(case[first], FIXED, 0, 0, 1.0, base[first], base[first], 0.0, 1.0, one_sided=True)

    def _add_rule(self, rule: Requirement, held: Floats | None) -> None:
        graph, model = self.statements.graph, self.model
        bases = np.array([graph.quantities[quantity][0] for quantity, _ in rule.terms])
        case = np.flatnonzero(~self.empty[bases].any(axis=0))
        if has_one_divisor(graph, rule):
            combination, base = model.rule_row(rule)
            combination = combination[0 * case]
        else:
            assert held is not None
            # Where the shares leave a divisor open, the rule is not linear, and is left out.
            case = case[~np.isnan(held[bases][:, self.group.run[case]]).any(axis=0)]
            mass = np.ones((model.nodes + 1, len(case)))
            mass[model.node] = held[:, self.group.run[case]]
            combination, base = model.rule_row(rule, mass)
        self._add(case, FIXED, 0, 0, 0.0, base, base, 0.0, 0.0, one_sided=not rule.equal, combination=combination)
        self._keep_from_vanishing(np.repeat(case, len(bases)), np.tile(model.row(bases), len(case)))
