"""How much of a difference rounding can explain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, ratio
from ppa_lang.estimates.panels import Panel
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.shares.weights import Weights


@dataclass(frozen=True)
class Rounding:
    """Each stated entry is within half a step of the truth, and dividing by a sum moves it by its part of the miss."""

    error: Floats
    """[entry, column]"""
    miss: Floats

    @staticmethod
    def of(panel: Panel, step: float) -> Rounding:
        _, entries, columns = panel.centre.shape
        error = np.full((entries, columns), 0.0 if panel.layout.kind == "numeric" else step / 2)
        # An entry that was filled in carries the errors of all the others.
        slot, entry = np.divmod(panel.completed, entries)
        error[entry, slot % columns] = step / 2 * (entries - 1)
        return Rounding(error, np.fmax.reduce(panel.miss, axis=0, initial=0))

    def slack(self, one: Floats, other: Floats) -> Floats:
        """For two estimates, or mixtures of them, over [check, entry, column]."""
        return 2 * self.error + self.miss * (one + other)


def misplaced_weight(statements: Statements, weights: Weights, step: float) -> Floats:
    """Over [identity, run], how much weight rounded shares can put on the wrong children. Counts are exact."""
    identities, shares = weights.branches.identities, statements.shares
    rounded = (~np.isnan(statements.value[~shares.known & ~shares.counted])).any(axis=0)
    of_parent = (weights.route == 0) | (identities.parent == EVERYONE)[:, None]
    base = np.where(of_parent, 1, np.nan_to_num(statements.masses.mass[identities.parent]))
    return np.minimum(ratio(identities.arity[:, None] * step / 2, base, 1), 1) * rounded
