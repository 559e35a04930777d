"""Finds forcing constraints: those that hold only with every variable in them on a bound.

A parent that is kept at 0 is one, for children that cannot be negative. This is the presolve step of that name
(Andersen and Andersen, "Presolving in linear programming").
"""

import numpy as np

from ppa_arrays.grouping import Floats, Mask, ratio
from ppa_arrays.partitions import combine_at
from ppa_solvers.quadratic import ROUNDING, Program


def forced_bounds(program: Program, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """These bounds, closed on every variable that a chain of forcing constraints pins."""
    least, most = lower.copy(), upper.copy()
    while True:
        # C x ≤ right, and then -C x ≤ -right.
        changes = [_tighten(program, sign, least, most) for sign in (1, -1)]
        if not any(changes):
            pinned = least == most
            return np.where(pinned, least, lower), np.where(pinned, most, upper)


def _tighten(program: Program, sign: int, least: Floats, most: Floats) -> bool:
    """One pass over the rows of sign × (C x - right) ≤ 0. Returns whether it changed `least` or `most`."""
    pattern, coefficient, right = program.pattern, sign * program.coefficient, sign * program.right
    rising, falling = coefficient > 0, coefficient < 0
    low_end = np.where(rising, least[pattern.variable], np.where(falling, most[pattern.variable], 0))
    unbounded = np.isinf(low_end)
    terms = coefficient * np.where(unbounded, 0, low_end)
    room, open_terms = right - pattern.by_row(terms), pattern.by_row(unbounded.astype(np.float64))

    forcing = (open_terms == 0) & (np.abs(room) <= ROUNDING * pattern.by_row(np.abs(terms)))
    pins = forcing[pattern.row] & (least < most)[pattern.variable] & (rising | falling)
    # A variable with no bound of its own gets the one that this row implies, and can then pass a force on.
    high_end = np.where(rising, most[pattern.variable], np.where(falling, least[pattern.variable], 0))
    implied = np.isinf(high_end) & (open_terms[pattern.row] == unbounded)
    if not (pins.any() or implied.any()):
        return False
    limit = np.where(pins, low_end, ratio(room[pattern.row] + terms, coefficient))
    _narrow(program, least, most, limit, (pins | implied) & rising, (pins | implied) & falling)
    return True


def _narrow(program: Program, least: Floats, most: Floats, limit: Floats, above: Mask, below: Mask) -> None:
    """Applies each entry's limit to its variable. Bounds never cross: an infeasible program is left to fail later."""
    variable = program.pattern.variable
    combine_at(np.minimum, most, variable, np.where(above, np.maximum(limit, least[variable]), np.inf))
    combine_at(np.maximum, least, variable, np.where(below, np.minimum(limit, most[variable]), -np.inf))
