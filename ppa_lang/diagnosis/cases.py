"""Sets up a group's claims under the spec's rules, and names its items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, join
from ppa_lang.errors import DumpError
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.questions import SHARE
from ppa_lang.files.columns import grouped
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.space import stacked_wordings
from ppa_lang.model.claims import SHARES, Claims
from ppa_lang.model.families import share_rules
from ppa_lang.model.groups import Group
from ppa_lang.model.lowering import has_one_divisor
from ppa_lang.model.shares.statements import Statements
from ppa_lang.repairs.setting import set_up
from ppa_lang.repairs.share_stage import repair_shares
from ppa_lang.repairs.trust import Trust
from ppa_lang.text import shown


class Judge:
    def __init__(self, estimates: Estimates, step: float = 0) -> None:
        self.estimates, self.statements, self.step = estimates, Statements(estimates), step

    def holds_shares(self, group: Group) -> bool:
        """A rule that compares different subgroups is linear only for given shares: those that repair would give."""
        return not all(has_one_divisor(self.estimates.graph, rule) for rule in group.family.rules)

    def claims(self, group: Group, asked: Sequence[Ints] = (), consistent: bool = False) -> Claims:
        rules = (*group.family.rules, *share_rules(self.estimates.graph.spec))
        held = self._repaired_masses if self.holds_shares(group) else None
        if held is not None and not consistent:
            self._check_shares_for(group, held)
        return Claims(
            self.statements,
            group,
            asked=asked,
            rules=rules,
            held=held,
            skip_empty=consistent,
            consistent=consistent,
            step=self.step,
        )

    def _check_shares_for(self, group: Group, held: Floats) -> None:
        graph = self.estimates.graph
        for rule in (rule for rule in group.family.rules if not has_one_divisor(graph, rule)):
            if np.isnan(held[[graph.quantities[quantity][0] for quantity, _ in rule.terms]][:, group.run]).any():
                raise DumpError(
                    f"the rule {shown(rule.text)} compares different subgroups, which needs their shares in every run. "
                    "Add them to the dump, or give --shares."
                )

    @cached_property
    def _repaired_masses(self) -> Floats:
        setting = set_up(self.estimates, Trust("equal"), "auto", "l2")
        mass = repair_shares(setting)[0].mass
        return np.where(
            (setting.node[:, None] >= 0) & ~np.isnan(self.statements.masses.mass), mass[setting.node], np.nan
        )

    def targets_of(self, group: Group) -> tuple[Ints, Ints, Ints]:
        """The case, target and option of each column of the group."""
        if not group.members:
            return np.arange(len(group.run)), np.full(len(group.run), SHARE), np.full(len(group.run), -1)
        parts = [
            (np.flatnonzero(each.column >= 0), each.panel.layout, each.column[each.column >= 0])
            for each in group.members
        ]
        case, target, option = zip(
            *((cases, layout.target[columns], layout.option[columns]) for cases, layout, columns in parts)
        )
        return np.concatenate(case), np.concatenate(target), np.concatenate(option)

    def described(self, claims: Claims, chosen: Ints) -> pl.DataFrame:
        """For some claims of estimates and shares: `target`, `given`, `outcome`, `value` and the `rows` of their
        items.
        """
        estimates, shares, group = self.estimates, self.estimates.shares, claims.group
        member, question, case = claims.member[chosen], claims.question[chosen], claims.case[chosen]
        at = np.flatnonzero(member == SHARES)
        target, entry = np.full(len(chosen), SHARE), np.full(len(chosen), -1)
        given, places = [shares.questions.given[question[at]]], [at]
        owner, row = join(question[at] * shares.value.shape[1] + group.run[case[at]], shares.slot)
        owners, rows = [at[owner]], [shares.answers.rows[row]]
        for index, each in enumerate(group.members):
            at, layout = np.flatnonzero(member == index), each.panel.layout
            column = each.column[case[at]]
            target[at], entry[at] = layout.target[column], np.maximum(layout.option[column], claims.entry[chosen[at]])
            owner, row = join(
                question[at] * len(layout.run) + column,
                np.where(layout.entry < each.panel.centre.shape[1], layout.slot, -1),
            )
            given, places = [*given, each.panel.wordings[question[at]]], [*places, at]
            owners, rows = [*owners, at[owner]], [*rows, layout.rows[row]]
        owner, space = np.concatenate(owners), estimates.graph.space
        order = np.argsort(owner, kind="stable")
        origins = estimates.dump.origins.places(estimates.dump.rows.origin[np.concatenate(rows)[order]])
        of_share = wording_texts(
            space,
            np.append(shares.questions.outcome, np.full((1, shares.questions.outcome.shape[1]), -1), axis=0)[
                np.where(member == SHARES, question, -1)
            ],
        )
        return pl.DataFrame(
            {
                "target": estimates.target_names.gather(target),
                "given": wording_texts(space, stacked_wordings(*given)[np.argsort(np.concatenate(places))]),
                "outcome": estimates.outcome_names(target, entry).fill_null(of_share),
                "value": claims.value[chosen],
                "rows": grouped(origins, owner[order], len(chosen)),
            }
        )
