"""Least squares on variances, over the populations that `Moments` describes."""

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, offsets, ratio
from ppa_lang.model.allowances import Allowance
from ppa_lang.model.claims import Claims
from ppa_lang.model.fractions import Fractions, fractions, scaled_rows
from ppa_lang.model.moments import Moments
from ppa_lang.model.programs import least_squares
from ppa_lang.model.stating import VARIANCE_NOISE
from ppa_lang.model.totals import TOTAL, widened


def nearest_variances(
    moments: Moments, sds: list[Claims], goal: Floats, weight: Floats, tier: Ints
) -> list[Floats] | None:
    """The arrays are over all the claims, one lot after another. Each tier is fitted with the lower ones kept."""
    lowering, width = moments.lowering, moments.trials.size.shape[1]
    masses = widened(lowering.masses(np.concatenate([claims.part for claims in sds])), width)
    mass = masses[:, : lowering.width] @ lowering.solution(moments.held)[0]
    unit = np.concatenate([np.full(len(claims.part), moments.unit_of(claims)) for claims in sds])
    variances = scaled_rows(sparse.vstack([*map(moments.variances, sds)], "csr"), ratio(1.0, mass * unit, 0))

    def held(rows: sparse.csr_array, value: Floats, slack: float) -> Fractions:
        everyone = widened(lowering.variable(TOTAL, len(value)), width)
        return fractions(
            np.zeros(len(value), np.int64), rows, everyone, Allowance.between(value - slack, value + slack)
        )

    trials = moments.without_sds.plus(held(masses[weight > 0], mass[weight > 0], 0))
    found = np.zeros(len(goal))
    for level in np.unique(tier[weight > 0]):
        now = np.flatnonzero((tier == level) & (weight > 0))
        if (x := least_squares(trials, variances[now], (goal / unit)[now], weight[now] / weight[now].max())) is None:
            return None
        found = variances @ x
        trials = trials.plus(held(variances[now], found[now], VARIANCE_NOISE / 10))
    return np.split(found * unit, offsets(np.array([len(claims.part) for claims in sds]))[1:-1])
