"""Linear programs in whole numbers, by HiGHS's branch and bound."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_solvers.highs import Infeasible, LinearProgram, Optimum, answer, loaded

_OPTIONS = {
    "solver": "choose",
    "presolve": "on",
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-10,
    "mip_feasibility_tolerance": 1e-9,
}


def minimise_in_integers(program: LinearProgram, cost: Floats, branchings: int) -> Floats | Infeasible | None:
    """An optimal x, or None if so many branchings do not prove one."""
    import highspy

    highs = loaded(replace(program, cost=cost / max(np.abs(cost).max(), 1e-300)), "simplex")
    for option, value in (_OPTIONS | {"mip_max_nodes": max(branchings, 1)}).items():
        highs.setOptionValue(option, value)
    highs.changeColsIntegrality(len(cost), np.arange(len(cost)), np.full(len(cost), highspy.HighsVarType.kInteger))
    found = answer(highs, may_take_long=True)
    return found.x.round() if isinstance(found, Optimum) else found
