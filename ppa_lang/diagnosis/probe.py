"""Finds which of many figures a consistent set determines, with a few linear programs for all of them."""

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Mask, ratio
from ppa_lang.diagnosis.unasked import SLACKS, Asked
from ppa_lang.model.fractions import Trials, row_values, scaled_rows
from ppa_lang.model.groups import Member
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import Questions, least_ratios
from ppa_lang.model.totals import TOTAL
from ppa_solvers.highs import Sparse

_SAME = 1e-6
"""Of its magnitude: a figure that cannot move by more is determined."""
_NOBODY = 1e-6
"""Of its likely mass: a subgroup with less shows no figure."""
_LEAST_MASS = 1e-3
"""Of its likely mass: a move is measured against at least this, as a small subgroup magnifies the solver's error."""


class Probe:
    """A random combination of figures is constant only if each is.

    So it pushes one both ways, drops the figures that moved, and goes on until none does.
    """

    def __init__(self, lowering: Lowering, trials: Trials, member: Member, asked: Asked, unit: Floats) -> None:
        model = lowering.model
        self.lowering, self.case, self.unit, self.cases = lowering, asked.case, unit, model.cases
        self.top, self.base = asked.rows(lowering, member)
        self.trials = trials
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
            least, free = least_ratios(
                self.trials, np.zeros(self.cases), Questions(cases, push[cases], everyone), slack
            )
            x[cases] = self.trials.cone.totals.completed(free)
            self.slack[cases[np.isnan(least)]] += 1
        self.candidate &= self.slack[self.case] < len(SLACKS)
        return x

    def _observe(self, x: Floats) -> bool:
        """Returns whether it showed anything new."""
        top, mass = (row_values(rows, x, self.case) for rows in (self.top, self.base))
        noise = _SAME * self.unit * np.maximum(mass, _LEAST_MASS * self.mass)
        moved = self.candidate & (np.abs(top - self.value * mass) > noise)
        new = self.candidate & np.isnan(self.value) & (mass > _NOBODY * self.mass)
        self.candidate[moved], self.value[new], self.mass[new] = False, ratio(top, mass)[new], mass[new]
        return bool(moved.any() or new.any())
