"""Figures that nobody stated: which they are, their rows in a lowering, and their names."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints
from ppa_arrays.partitions import combine_at
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.wordings import wording_texts
from ppa_lang.model.groups import Group, Member
from ppa_lang.model.lowering import Lowering
from ppa_solvers.highs import Sparse

SLACKS = (1e-11, 1e-9, 1e-7, 1e-5)
"""Figures that fit exactly do so only up to float noise. Each of these is tried where the last left no room."""
_DIGITS, _NOISE = 9, 1e-9
"""A linear program gets a figure right to so many digits of its magnitude, and so to this part of that."""
_SMALL, _FURTHER_DIGITS = 1e-5, 3
"""A figure below this part of the magnitude keeps so many more digits, unless it is no more than noise."""
_RARE = 1e-3
"""If all stated probabilities are nearer than this to 0 or 1, their magnitude shrinks in proportion."""


class Asked(NamedTuple):
    """Entries of one member's figure, for some subgroups and cases."""

    subgroup: Ints
    entry: Ints
    case: Ints

    @staticmethod
    def of(member: Member, subgroup: Ints, case: Ints) -> Asked:
        entries = member.panel.centre.shape[1]
        return Asked(np.repeat(subgroup, entries), np.tile(np.arange(entries), len(case)), np.repeat(case, entries))

    def take(self, index: Ints) -> Asked:
        return Asked(*(each[index] for each in self))

    def rows(self, lowering: Lowering, member: Member) -> tuple[Sparse, Sparse]:
        """Each figure's total, and its subgroup's mass or its condition's."""
        (subgroups, index), family = np.unique(self.subgroup, return_inverse=True), lowering.model.group.family
        figure, divisor = (each(member.key) for each in (family.figures, family.divisor))
        top = lowering.totals(subgroups, figure)[index * len(figure) + self.entry]
        return top, lowering.totals(subgroups, divisor)[index]

    def named(self, estimates: Estimates, group: Group, member: Member, given: str | None = None) -> RunFrame:
        layout, column = member.panel.layout, member.column[self.case]
        wordings = layout.view.canonical[0][layout.view.place(self.subgroup)]
        frame = {
            "target": estimates.target_names.gather(layout.target[column]),
            "given": wording_texts(estimates.graph.space, wordings)
            if given is None
            else pl.Series([given]).gather(0 * column),
            "outcome": estimates.outcome_names(layout.target[column], np.maximum(layout.option[column], self.entry)),
        }
        return RunFrame(group.run[self.case], pl.DataFrame(frame))


def unanswered(member: Member, subgroups: int) -> Asked:
    panel, view = member.panel, member.panel.layout.view
    answered = np.zeros((subgroups, len(member.column)), np.bool_)
    combine_at(np.logical_or, answered, panel.subgroup, ~np.isnan(member.of_cases(panel.centre[:, 0])))
    case, place = np.nonzero((~answered[view.subgroups] & (member.column >= 0)).T)
    return Asked.of(member, view.subgroups[place], case)


def magnitude(member: Member) -> Floats:
    """For each case, what its figures are exact against: its largest mean, or if all are rare, its likeliest."""
    stated = member.of_cases(member.panel.centre)
    if member.panel.kind.is_fraction:
        stated = np.minimum((1 / _RARE) * np.minimum(stated, 1 - stated), 1)
    largest = np.fmax.reduce(np.abs(stated), axis=(0, 1), initial=0)
    return np.where(largest > 0, largest, 1)


def without_noise(values: Floats, magnitude: Floats) -> Floats:
    """Rounded to as many digits of the magnitude as a linear program gets right."""
    decimals = _DIGITS - np.ceil(np.log10(magnitude)).astype(np.int64)
    is_small = (np.abs(values) > _NOISE * magnitude) & (np.abs(values) < _SMALL * magnitude)
    decimals += _FURTHER_DIGITS * is_small
    return np.array([round(value, places) + 0.0 for value, places in zip(values.tolist(), decimals.tolist())])
