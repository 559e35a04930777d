"""One way to call cvxpy."""

import warnings

import cvxpy as cp

TOLERANCES = (1e-12, 1e-10, 1e-9)  # least squares is only as exact as the root of its gap, so the tightest comes first


def solve(objective, constraints):
    """Minimises, and says whether the solver got there. If not, the oracle has no opinion."""
    problem = cp.Problem(cp.Minimize(objective), constraints)
    for tolerance in TOLERANCES:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                problem.solve(cp.CLARABEL, tol_gap_abs=tolerance, tol_gap_rel=tolerance, tol_feas=tolerance)
            except cp.SolverError:
                continue
        if problem.status == cp.OPTIMAL:
            return True
    return False
