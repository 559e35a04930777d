"""The general solver, and the reference for the others: cvxpy with Clarabel.

An interior-point method stops about √tolerance short of a bound that only just holds, and its errors are absolute.
So its answer is a start for Newton's method, which lands on the bounds and gets the rare figures right.
"""

import warnings
from typing import Any

import numpy as np

from ppa_solvers.entropic import Entropic
from ppa_solvers.quadratic import Iterate, Program

_TOLERANCES = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11, "tol_ktratio": 1e-9}
"""About the tightest that Clarabel reaches."""


def conic(program: Program) -> Iterate | None:
    """Solves all columns side by side in one problem. None if the solver has no answer."""
    import cvxpy as cp

    if not len(program.right):
        return None
    x = cp.Variable(program.estimate.size)
    identities = program.matrix() @ x == program.right.ravel()
    problem = cp.Problem(cp.Minimize(_objective(program, x)), [identities, *_bounds(program, x)])
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.CLARABEL, **_TOLERANCES)  # type: ignore[no-untyped-call]
    except cp.SolverError:
        return None
    if x.value is None or identities.dual_value is None:
        return None
    answer = np.asarray(x.value, np.float64).reshape(program.estimate.shape)
    multipliers = np.asarray(identities.dual_value).reshape(program.right.shape)
    return Iterate(np.clip(answer, program.lower, program.upper), multipliers)


def _bounds(program: Program, x: Any) -> list[Any]:
    lower, upper, constraints = program.lower.ravel(), program.upper.ravel(), []
    if len(pinned := np.flatnonzero(lower == upper)):
        constraints.append(x[pinned] == lower[pinned])
    if len(above := np.flatnonzero(np.isfinite(lower) & (lower < upper))):
        constraints.append(x[above] >= lower[above])
    if len(below := np.flatnonzero(np.isfinite(upper) & (lower < upper))):
        constraints.append(x[below] <= upper[below])
    return constraints


def _objective(program: Program, x: Any) -> Any:
    weight, estimate = program.weight.ravel(), program.estimate.ravel()
    if not isinstance(program, Entropic) or not program.curved.any():
        return weight / 2 @ x**2 - (weight * estimate) @ x
    squared = weight * ~program.curved.ravel()
    return squared / 2 @ x**2 - (squared * estimate) @ x + _divergence(program, x)


def _divergence(program: Entropic, x: Any) -> Any:
    """Up to a constant, and with a stated 0 or 1 simply moved inside, which is near enough for a start."""
    from cvxpy.atoms.elementwise.entr import entr

    curved, binary = np.flatnonzero(program.curved), np.flatnonzero(program.curved & (program.binary > 0))
    entry = np.setdiff1d(curved, binary)
    weight, goal = program.weight.ravel(), program.goal.ravel()
    total = -weight[curved] @ entr(x[curved]) - (weight * goal)[curved] @ x[curved]
    if len(binary):
        total -= weight[binary] @ entr(1 - x[binary])
    if len(entry):
        total -= weight[entry] @ x[entry]
    return total
