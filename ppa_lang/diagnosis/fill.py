"""Answers for the subgroups that a consistent set determines: those whose bounds meet."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy import sparse

from ppa_arrays.grouping import Floats, Mask, join, ratio
from ppa_arrays.progress import begin
from ppa_lang.diagnosis.unasked import SLACKS, Asked, magnitude, unanswered, without_noise
from ppa_lang.errors import LimitError
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.kinds import Kind
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import numbers
from ppa_lang.model.comparisons import holding
from ppa_lang.model.fractions import row_values, scaled_rows
from ppa_lang.model.groups import Group, Member, all_groups
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import least_ratios
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models
from ppa_lang.model.totals import TOTAL
from ppa_lang.repairs.decimals import rounded_figures
from ppa_solvers.highs import Sparse

_SAME = 1e-6
"""Of its magnitude: a figure that cannot move by more is determined."""
_NOBODY = 1e-6
"""Of its likely mass: a subgroup with less shows no figure."""


def determined_rows(estimates: Estimates, decimals: int | None) -> list[tuple[Kind, RunFrame]]:
    """Probabilities, means, and distributions all of whose outcomes are determined."""
    begin("Filling in")
    statements, parts = Statements(estimates), []
    for group in all_groups(estimates):
        for member in group.members:
            asked, entries = unanswered(member, len(estimates.graph.rows)), member.panel.centre.shape[1]
            value = _values(statements, group, member, asked).reshape(-1, entries, 1)
            if (kept := ~np.isnan(value).any(axis=(1, 2))).any():
                value = (
                    value[kept]
                    if decimals is None
                    else rounded_figures(value[kept], decimals, member.panel.is_distribution)
                )
                run, frame = asked.take(np.flatnonzero(np.repeat(kept, entries))).named(estimates, group, member)
                parts.append((member.panel.kind, RunFrame(run, frame.with_columns(value=numbers(value.ravel())))))
    return parts


def _values(statements: Statements, group: Group, member: Member, asked: Asked) -> Floats:
    """NaN where the value is open."""
    value, unit = np.full(len(asked.case), np.nan), magnitude(member)[asked.case]
    for cases, model in models(statements, group, Leeway(count_step=0), [asked.subgroup]) if len(value) else ():
        if isinstance(model, LimitError):
            raise model
        case, question = join(cases, asked.case)
        value[question] = _Probe(
            Lowering(model), member, asked.take(question)._replace(case=case), unit[question]
        ).determined()
    return np.clip(without_noise(value, unit), *member.bounds)


class _Probe:
    """A random combination of figures is constant only if each is.

    So it pushes one both ways, drops the figures that moved, and goes on until none does.
    """

    def __init__(self, lowering: Lowering, member: Member, asked: Asked, unit: Floats) -> None:
        model = lowering.model
        self.lowering, self.case, self.unit, self.cases = lowering, asked.case, unit, model.cases
        self.top, self.base = asked.rows(lowering, member)
        # Where the shares leave compared subgroups open, that rule is left out, which only leaves more figures open.
        self.trials = holding(lowering, np.arange(model.cases), model.mass)
        self.value, self.mass = np.full(len(unit), np.nan), lowering.likely_mass(asked.subgroup, asked.case)
        self.candidate: Mask = ~model.empty[model.events.node[asked.subgroup], asked.case]
        self.slack = np.zeros(model.cases, np.int64)

    def determined(self) -> Floats:
        random, changed = np.random.default_rng(0), True
        while changed and self.candidate.any():
            push = self._combination(random.choice([-1, 1], len(self.case)) * random.uniform(0.5, 1, len(self.case)))
            changed = self._observe(self._furthest(push)) | self._observe(self._furthest(-push))
        return np.where(self.candidate, self.value, np.nan)

    def _combination(self, weight: Floats) -> Sparse:
        """For each case, of its figures' moves; and of the masses of the subgroups that have shown no figure yet."""
        seen, weight = ~np.isnan(self.value), weight * self.candidate / self.mass
        of_top = weight * seen / self.unit
        of_base = np.where(seen, -of_top * np.nan_to_num(self.value), np.abs(weight))
        by_case = sparse.csr_array(
            (np.ones(len(weight)), (self.case, np.arange(len(weight)))), (self.cases, len(weight))
        )
        return by_case @ (scaled_rows(self.top, of_top) + scaled_rows(self.base, of_base))

    def _furthest(self, push: Sparse) -> Floats:
        """A population for each case. One that has none, even with the largest slack, loses its candidates."""
        x = np.zeros(self.trials.size.shape)
        for level, slack in enumerate(SLACKS):
            cases = np.flatnonzero(self.slack == level)
            everyone = self.lowering.variable(TOTAL, len(cases))
            least, x[cases] = least_ratios(self.trials.take(cases), np.zeros(len(cases)), push[cases], everyone, slack)
            self.slack[cases[np.isnan(least)]] += 1
        self.candidate &= self.slack[self.case] < len(SLACKS)
        return x

    def _observe(self, x: Floats) -> bool:
        """Returns whether it showed anything new."""
        top, mass = (row_values(rows, x, self.case) for rows in (self.top, self.base))
        moved = self.candidate & (
            np.abs(top - self.value * mass) > _SAME * self.unit * np.maximum(mass, 1e-3 * self.mass)
        )
        new = self.candidate & np.isnan(self.value) & (mass > _NOBODY * self.mass)
        self.candidate[moved], self.value[new], self.mass[new] = False, ratio(top, mass)[new], mass[new]
        return bool(moved.any() or new.any())


def without_new_certainties(added: RunFrame, repaired: RunFrame) -> RunFrame:
    """A repair ends at the edge of what is possible, where a subgroup that nobody asked about may be left only 0 or 1.

    So a probability that is filled in as 0 or 1 is dropped if its target moved, unless that stated one itself.
    """
    stated = repaired.frame.with_columns(pl.col("target").cast(pl.String), run=repaired.run).group_by("run", "target")
    edgy = stated.agg(at_edge=(pl.col("change") != 0).any() & ~pl.col("elicited").is_in([0.0, 1.0]).any())
    own = added.frame.with_columns(run=added.run).join(edgy, ["run", "target"], "left", maintain_order="left")
    certain = pl.col("value").is_in([0.0, 1.0]) & pl.col("at_edge").fill_null(False)
    kept = own.select(~certain).to_series().to_numpy()
    return RunFrame(added.run[kept], added.frame.filter(kept))


def with_rows(rows: RunFrame, added: list[RunFrame]) -> RunFrame:
    """An added row takes the place of one for the same question that had no value."""
    own = rows.frame.with_columns(run=rows.run)
    new = [each.frame.with_columns(pl.col(pl.String).replace("", None), run=each.run) for each in added]
    both = pl.concat(
        [own, *(each.cast({name: own.schema[name] for name in each.columns}) for each in new)], how="diagonal"
    )
    keys = ["run", "target", "given", "outcome"]
    both = both.with_columns(pl.col("value").fill_null(pl.col("value").last().over(keys)))
    both = both.unique(keys, keep="first", maintain_order=True)
    return RunFrame(both["run"].to_numpy(), both.drop("run"))
