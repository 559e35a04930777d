"""The same projections by other tools. Each function does its set-up, and returns the call to be timed."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
from hierarchicalforecast.methods import MinTrace, MinTraceSparse
from inputs import Study
from scipy import sparse

TIGHT = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-13, "tol_ktratio": 1e-10}
Call = Callable[[], np.ndarray]


def _children(study: Study) -> sparse.csr_matrix:
    """Each identity's weights on its children."""
    sums = study.sums
    return sparse.csr_matrix((study.mix[:, 0], (sums.owner, sums.child)), (len(sums), sums.nodes))


def hierarchicalforecast(study: Study, runs: int, nonnegative: bool = False, dense: bool = False) -> Call:
    """Runs stand in for the forecast horizon. Its summing matrix has the cells last."""
    sums, cells = study.sums, np.flatnonzero(study.cells)
    step = sparse.csr_matrix(
        (np.ones(len(sums)), (sums.parent, np.arange(len(sums)))), (sums.nodes, len(sums))
    ) @ _children(study)
    summing = term = sparse.identity(sums.nodes, format="csr")[:, cells]
    while (term := step @ term).nnz:
        summing = summing + term
    order = np.concatenate([np.flatnonzero(~study.cells), cells])
    summing, estimate = summing[order].toarray() if dense else summing[order], study.estimate[order, 0, :runs].copy()
    method = MinTrace("ols") if dense else MinTraceSparse("ols", nonnegative=nonnegative)
    return lambda: method.fit_predict(S=summing, y_hat=estimate)["mean"][np.argsort(order), None]


def cvxpy_matrix(study: Study, runs: int, first: int = 0, **tolerances: float) -> Call:
    """All runs in one problem, with a variable for each subgroup and a sparse row for each identity."""
    sums, cells, outcomes = study.sums, np.flatnonzero(study.cells), study.outcomes
    identities = sparse.identity(sums.nodes, format="csr")[sums.parent] - _children(study)
    estimate = study.estimate[:, :, first : first + runs].reshape(sums.nodes, -1)
    weight = np.tile(study.weight[:, first : first + runs], outcomes)

    def solve() -> np.ndarray:
        x = cp.Variable(estimate.shape)
        constraints = [identities @ x == 0, x[cells] >= 0]
        constraints.append(
            x[cells] <= 1 if outcomes == 1 else x[cells] @ sparse.vstack([sparse.identity(runs)] * outcomes) == 1
        )
        misfit = x - estimate if weight.all() else cp.multiply(weight, x - estimate)
        cp.Problem(cp.Minimize(cp.sum_squares(misfit)), constraints).solve(cp.CLARABEL, **tolerances)
        return x.value.reshape(sums.nodes, outcomes, runs)

    return solve


def cvxpy_per_run(study: Study, runs: int) -> Call:
    """One compiled problem, solved again with each run's estimates."""
    sums, cells = study.sums, np.flatnonzero(study.cells)
    identities = sparse.identity(sums.nodes, format="csr")[sums.parent] - _children(study)
    x = cp.Variable((sums.nodes, study.outcomes))
    weight, weighted = cp.Parameter((sums.nodes, 1)), cp.Parameter(x.shape)
    constraints = [
        identities @ x == 0,
        x[cells] >= 0,
        x[cells] <= 1 if study.outcomes == 1 else cp.sum(x[cells], axis=1) == 1,
    ]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(cp.multiply(weight, x) - weighted)), constraints)

    def solve(run: int) -> np.ndarray:
        weight.value = study.weight[:, run, None]
        weighted.value = weight.value * study.estimate[:, :, run]
        problem.solve(cp.CLARABEL)
        return x.value

    solve(0)
    return lambda: np.stack([solve(run) for run in range(runs)], axis=2)


def cvxpy_conditional(
    study: Study, base: np.ndarray, part: np.ndarray, shares: np.ndarray, settled: float, **tolerances: float
) -> Call:
    """Gauss-Newton steps on the shares, then the target. Runs have their own matrices, set along a diagonal."""
    holds = study.sums.add_up(np.eye(study.sums.nodes)[:, study.cells])
    cells, runs = holds.shape[1], shares.shape[1]
    of_base, of_part = holds[base], holds[part]

    def fit(matrices: np.ndarray, goal: np.ndarray, simplex: bool) -> np.ndarray:
        x = cp.Variable((runs, cells), nonneg=True)
        misfit = cp.sum_squares(
            sparse.block_diag([*map(sparse.coo_array, matrices)], "csr") @ cp.vec(x, "C") - goal.ravel()
        )
        cp.Problem(cp.Minimize(misfit), [cp.sum(x, axis=1) == 1 if simplex else x <= 1]).solve(
            cp.CLARABEL, **tolerances
        )
        return x.value

    def solve() -> np.ndarray:
        stated, whole = shares.T, base == 0
        mass = fit(of_part - (stated * ~whole)[:, :, None] * of_base, stated * whole, True)
        for _ in range(50):
            size = mass @ of_base.T
            value = mass @ of_part.T / size
            mass, before = fit((of_part - value[:, :, None] * of_base) / size[:, :, None], stated - value, True), mass
            if np.abs(mass - before).max() < settled:
                break
        mix = holds * mass[:, None] / (mass @ holds.T)[:, :, None]
        return np.einsum("rnc,rc->nr", mix, fit(mix, study.estimate[:, 0, :runs].T, False))[:, None]

    return solve
