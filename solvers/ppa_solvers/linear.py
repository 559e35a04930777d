"""Minimises cost·x subject to rows·x ≤ limit, equal·x = right and x ≥ lower."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats

Sparse = Any
_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-9}


class Linear(NamedTuple):
    cost: Floats
    rows: Sparse
    limit: Floats
    equal: Sparse
    right: Floats
    lower: Floats


def minimise(program: Linear, large: bool) -> tuple[Floats, Floats] | None:
    """A vertex, and the rows' dual values; None if there is no answer.

    In a `large` program, thousands of claims hardly matter and the simplex method wanders among them.
    """
    from scipy.optimize import linprog

    bounds = np.column_stack([program.lower, np.full(len(program.lower), np.inf)])
    solve: Any = partial(linprog, *program[:5], bounds, "highs-ipm" if large else "highs-ds")
    result = solve(options=_TIGHT | {"presolve": large})
    # Status 4: HiGHS could not meet the tight tolerances.
    result = solve() if result.status == 4 else result
    return (result.x, np.abs(result.ineqlin.marginals)) if result.success else None
