"""The one way in to HiGHS: scales a linear program, solves it, and checks the answer by duality."""

from dataclasses import dataclass
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats

Sparse = Any
Basis = Any

_OPTIONS = {
    "output_flag": False,
    "threads": 1,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
"""The tightest tolerances that HiGHS takes."""
_ACCEPTED = 1e-8
"""What a scaled row, a reduced cost or the duality gap may miss by, against the size of its terms."""
_MANY_ENTRIES = 150_000
"""In a matrix this large the simplex method wanders among rows that hardly matter, unless it has a warm start."""
_SLOW_ENTRIES = 50_000
_PIVOTS = 3
"""For each row and variable. The simplex method needs more only when rounding errors keep it going in circles."""
_MANY_ROWS = 2_000
"""It does so too with this many rows and far more variables."""
_CHOOSE_STRATEGY = 0
"""HiGHS then takes the primal simplex method after a new cost or column, and the dual one after a new row."""


@dataclass(frozen=True)
class LinearProgram:
    """Minimise cost·x subject to least ≤ matrix @ x ≤ most and lower ≤ x ≤ upper."""

    cost: Floats
    matrix: Sparse
    least: Floats
    most: Floats
    lower: Floats
    upper: Floats
    size: Floats | None = None
    """About how large each variable will be, if that is far from 1."""


class Optimum(NamedTuple):
    x: Floats
    duals: Floats
    """For each row, the slope of the least cost in the bound that holds it."""
    basis: Basis
    """A warm start for another program of the same shape."""


class Infeasible(NamedTuple):
    """No x meets the constraints."""


def minimise(program: LinearProgram, start: Basis = None) -> Optimum | Infeasible | None:
    """A vertex whose optimality has been checked. None if the program is unbounded, or no method gave one."""
    scaled, row_size, size = scaled_program(program)
    rows, variables = scaled.matrix.shape
    is_wide = variables > 2 * rows > 2 * _MANY_ROWS
    methods = ["ipm", "simplex"] if scaled.matrix.nnz > _MANY_ENTRIES or is_wide else ["simplex", "ipm"]
    attempts = [("simplex", start)] * (start is not None) + [(method, None) for method in methods]
    for method, basis in attempts:
        found = _run(scaled, method, basis)
        if isinstance(found, Infeasible):
            return found
        if found is not None and is_optimal(scaled, found.x, found.duals):
            x = np.clip(found.x, scaled.lower, scaled.upper)
            return Optimum(x * size, found.duals / row_size, found.basis)
    return None


def is_optimal(program: LinearProgram, x: Floats, duals: Floats) -> bool:
    """Complementary slackness: x is feasible, and every row or variable with a price lies on the bound that it says."""
    magnitudes = abs(program.matrix)
    reduced_costs = program.cost - program.matrix.T @ duals
    row_noise = _ACCEPTED * (1 + magnitudes @ np.abs(x))
    price_noise = _ACCEPTED * (np.abs(program.cost).max(initial=0) + np.abs(duals).max(initial=0))
    rows_hold = _on_priced_bounds(program.matrix @ x, program.least, program.most, row_noise, duals, price_noise)
    variable_noise = _ACCEPTED * (1 + np.abs(x))
    return rows_hold and _on_priced_bounds(x, program.lower, program.upper, variable_noise, reduced_costs, price_noise)


def _on_priced_bounds(
    value: Floats, lower: Floats, upper: Floats, noise: Floats, price: Floats, price_noise: float
) -> bool:
    within = (value >= lower - noise) & (value <= upper + noise)
    pushed_down = (price > price_noise) & (value > lower + noise)
    pushed_up = (price < -price_noise) & (value < upper - noise)
    return bool((within & ~pushed_down & ~pushed_up).all())


def scaled_program(program: LinearProgram) -> tuple[LinearProgram, Floats, Floats]:
    """The program in variables near 1 and with rows whose largest entry is 1; the rows' sizes; the variables'."""
    size = np.ones(len(program.cost)) if program.size is None else program.size
    matrix = program.matrix.tocsr(copy=True)
    matrix.data *= size[matrix.indices]
    row_of_entry = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    row_size = np.zeros(matrix.shape[0])
    np.maximum.at(row_size, row_of_entry, np.abs(matrix.data))
    row_size[row_size == 0] = 1
    matrix.data /= row_size[row_of_entry]
    least, most = program.least / row_size, program.most / row_size
    scaled = LinearProgram(program.cost * size, matrix, least, most, program.lower / size, program.upper / size)
    return scaled, row_size, size


def _run(program: LinearProgram, method: str, start: Basis) -> Optimum | Infeasible | None:
    highs = loaded(program, method)
    highs.setOptionValue("simplex_iteration_limit", _PIVOTS * (100 + sum(program.matrix.shape)))
    if start is not None:
        highs.setBasis(start)
    return answer(highs)


def loaded(program: LinearProgram, method: str) -> Any:
    import highspy

    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in (_OPTIONS | {"solver": method, "presolve": "on" if method == "ipm" else "off"}).items():
        highs.setOptionValue(option, value)
    matrix, (rows, variables) = program.matrix, program.matrix.shape
    form = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0
    bounds = program.lower, program.upper, program.least, program.most
    entries = matrix.indptr, matrix.indices, matrix.data
    highs.passModel(variables, rows, matrix.nnz, *form, program.cost, *bounds, *entries, np.zeros(variables, np.int32))
    return highs


def loaded_for_changes(program: LinearProgram, method: str) -> Any:
    """For a program that will be changed and solved again."""
    highs = loaded(program, method)
    highs.setOptionValue("simplex_strategy", _CHOOSE_STRATEGY)
    return highs


def answer(highs: Any, may_take_long: bool = False) -> Optimum | Infeasible | None:
    """What HiGHS says, unchecked."""
    import highspy

    if may_take_long or highs.getNumNz() > _SLOW_ENTRIES:
        _run_until_interrupted(highs)
    else:
        highs.run()
    status = highs.getModelStatus()
    if status == highspy.HighsModelStatus.kInfeasible:
        return Infeasible()
    if status != highspy.HighsModelStatus.kOptimal:
        return None
    solution = highs.getSolution()
    return Optimum(np.array(solution.col_value), np.array(solution.row_dual), highs.getBasis())


def _run_until_interrupted(highs: Any) -> None:
    """Python acts on Ctrl-C only in its own code, so a long program runs in another thread."""
    highs.HandleUserInterrupt = True
    thread = Thread(target=highs.run, daemon=True)
    thread.start()
    try:
        thread.join()
    except KeyboardInterrupt:
        highs.cancelSolve()
        raise
