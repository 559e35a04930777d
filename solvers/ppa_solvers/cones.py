"""Linear programs with rotated second-order cones, and perhaps a sum of squares to minimise, for Clarabel."""

from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_solvers.highs import LinearProgram, Optimum, Sparse, scaled_program

_TOLERANCE = 1e-11
_ACCEPTED = 1e-7
"""What a scaled constraint, the stationarity or the duality gap may miss by."""
_REGULARISATIONS = (1e-7, 1e-6, 1e-8, 1e-5)
"""Held figures repeat each other, so the equalities are singular. No one constant lets every such program converge."""


class Products(NamedTuple):
    """Row by row, (one·x) × (other·x) ≥ (root·x)², with both factors ≥ 0."""

    one: Sparse
    other: Sparse
    root: Sparse


def minimise_in_cones(program: LinearProgram, products: Products, squared: Floats | None = None) -> Optimum | None:
    """`squared` adds Σ squared × x² to the cost. None unless the answer's optimality conditions hold."""
    import clarabel
    from scipy import sparse

    scaled, row_size, size = scaled_program(program)
    rows = sparse.vstack([scaled.matrix, sparse.eye_array(len(size))], "csr")
    least, most = np.append(scaled.least, scaled.lower), np.append(scaled.most, scaled.upper)
    equal = np.flatnonzero(least == most)
    below, above = (np.flatnonzero(np.isfinite(end) & (least < most)) for end in (most, least))
    cones = _as_norms(products, size)
    matrix = sparse.vstack([rows[equal], rows[below], -rows[above], -cones], "csc")
    right = np.concatenate([most[equal], most[below], -least[above], np.zeros(cones.shape[0])])
    kinds = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(below) + len(above))]
    kinds += [clarabel.SecondOrderConeT(3)] * (cones.shape[0] // 3)
    curvature = sparse.diags_array(np.zeros(len(size)) if squared is None else 2 * squared * size**2, format="csc")

    if (found := _interior_point(curvature, scaled.cost, matrix, right, kinds)) is None:
        return None
    x, prices = found
    duals = np.zeros(len(least))
    signed = np.concatenate([-np.ones(len(equal) + len(below)), np.ones(len(above))])
    np.add.at(duals, np.concatenate([equal, below, above]), signed * prices[: len(signed)])
    return Optimum(np.clip(x, scaled.lower, scaled.upper) * size, duals[: len(row_size)] / row_size, None)


def _as_norms(products: Products, size: Floats) -> Sparse:
    """a b ≥ c² is a + b ≥ ‖(a - b, 2c)‖. The three rows of each cone stand together, with a and b near 1."""
    from scipy import sparse

    one, other, root = (
        sparse.csr_array(each) @ sparse.diags_array(np.resize(size, each.shape[1])) for each in products
    )
    units = [np.maximum(abs(each).max(axis=1).toarray().ravel(), 1e-300) for each in (one, other)]
    one, other = (sparse.diags_array(1 / unit) @ each for unit, each in zip(units, (one, other)))
    root = sparse.diags_array(2 / np.sqrt(units[0]) / np.sqrt(units[1])) @ root
    stacked: Sparse = sparse.vstack([one + other, one - other, root], "csr")
    stacked.resize((stacked.shape[0], len(size)))
    return stacked[np.arange(stacked.shape[0]).reshape(3, -1).T.ravel()]


def _interior_point(
    curvature: Sparse, cost: Floats, matrix: Sparse, right: Floats, kinds: list[Any]
) -> tuple[Floats, Floats] | None:
    """The first solution that is optimal, and its prices."""
    import clarabel

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TOLERANCE
    settings.iterative_refinement_max_iter, settings.iterative_refinement_stop_ratio = 50, 1.1
    settings.iterative_refinement_reltol = settings.iterative_refinement_abstol = 1e-15
    for constant in _REGULARISATIONS:
        settings.static_regularization_constant = constant
        found = clarabel.DefaultSolver(curvature, cost, matrix, right, kinds, settings).solve()
        x, slack, prices = np.array(found.x), np.array(found.s), np.array(found.z)
        # An interior-point method keeps its slacks and prices inside their cones, so these three conditions remain.
        feasible = np.abs(matrix @ x + slack - right).max() <= _ACCEPTED * (1 + np.abs(x).max())
        stationary = np.abs(curvature @ x + cost + matrix.T @ prices).max() <= _ACCEPTED * (1 + np.abs(prices).max())
        if feasible and stationary and slack @ prices <= _ACCEPTED * (1 + abs(found.obj_val)):
            return x, prices
    return None
