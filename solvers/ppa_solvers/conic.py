"""The general solver, and the reference for the others: cvxpy with Clarabel."""

from __future__ import annotations

import warnings

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_solvers.quadratic import Quadratic

_TOLERANCES = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11, "tol_ktratio": 1e-9}


def conic(program: Quadratic) -> tuple[Floats, Floats] | None:
    """x and its multipliers, with all columns side by side in one problem; None if the solver has no answer.

    An interior-point method stops about √tolerance short of a bound that only just holds, so this is a start for
    `newton`, which lands on it.
    """
    import cvxpy as cp

    (rows, variables), count = program.pattern.shape, program.estimate.shape[1]
    if not rows:
        return None
    lower, upper, weight, estimate = (
        a.ravel() for a in (program.lower, program.upper, program.weight, program.estimate)
    )

    x = cp.Variable(variables * count)
    identities = program.matrix() @ x == program.right.ravel()
    constraints = [identities]
    if len(pinned := np.flatnonzero(lower == upper)):
        constraints.append(x[pinned] == lower[pinned])
    if len(above := np.flatnonzero(np.isfinite(lower) & (lower < upper))):
        constraints.append(x[above] >= lower[above])
    if len(below := np.flatnonzero(np.isfinite(upper) & (lower < upper))):
        constraints.append(x[below] <= upper[below])
    problem = cp.Problem(cp.Minimize(weight / 2 @ x**2 - (weight * estimate) @ x), constraints)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.CLARABEL, **_TOLERANCES)  # type: ignore[no-untyped-call]
    except cp.SolverError:
        return None
    if x.value is None or identities.dual_value is None:
        return None
    answer = np.clip(np.asarray(x.value, np.float64), lower, upper).reshape(variables, count)
    return answer, np.asarray(identities.dual_value).reshape(rows, count)
