"""Whether some x ≥ 0 has strict·x > 0 and weak·x ≥ 0.

linprog decides where its margin is clear. Rare figures, and subgroups that can shrink towards nothing, leave margins
below any floating-point solver's tolerance, however the program is scaled. Those go to a simplex method in 100 digits.
"""

import decimal
from decimal import Decimal

import numpy as np
from scipy.optimize import linprog

CLEAR = 1e-5  # a hundred times linprog's feasibility tolerance
DIGITS = 100
ZERO = Decimal("1e-55")  # far below any product of the data's magnitudes, and far above the rounding at DIGITS


def is_feasible(strict, weak):
    strict, weak = scaled(strict), scaled(weak)
    margin = widest_margin(strict, weak)
    return margin > 0 if abs(margin) > CLEAR else is_feasible_in_decimals(strict, weak)


def scaled(rows):
    """Each row divided by a power of two, which is exact, so that its largest entry is near 1."""
    return [np.ldexp(row, -np.frexp(np.abs(row).max())[1]) for row in rows]


def widest_margin(strict, weak):
    """The largest s with strict·x ≥ s, weak·x ≥ 0 and Σ x = 1; 0 if linprog cannot say."""
    size = len(strict[0])
    rows = [np.append(-row, 1) for row in strict] + [np.append(-row, 0) for row in weak]
    result = linprog(
        c=[0] * size + [-1],
        A_ub=rows,
        b_ub=np.zeros(len(rows)),
        A_eq=[[1] * size + [0]],
        b_eq=[1],
        bounds=[(0, None)] * size + [(None, None)],
    )
    return -result.fun if result.success else 0.0


def is_feasible_in_decimals(strict, weak):
    """The dual simplex method on: minimise c·x with strict·x ≥ 1, weak·x ≥ 0 and x ≥ 0.

    Each row of the tableau gives a basic variable in the others, with its constant last. The last row is the cost.
    Any c > 0 makes x = 0 dual feasible, and a random one avoids the ties that could make the method cycle.
    """
    costs = np.random.default_rng(0).uniform(1, 2, len(strict[0]))
    rows = [[*row, -1.0] for row in strict] + [[*row, 0.0] for row in weak] + [[*costs, 0.0]]
    with decimal.localcontext(prec=DIGITS):
        tableau = np.array([[Decimal(entry) for entry in row] for row in rows])
        while True:
            row = np.argmin(tableau[:-1, -1])
            if tableau[row, -1] > -ZERO:
                return True
            helpful = np.flatnonzero(tableau[row, :-1] > ZERO)
            if not len(helpful):
                return False
            pivot(tableau, row, helpful[np.argmin(tableau[-1, helpful] / tableau[row, helpful])])


def pivot(tableau, row, column):
    """Solves the row for the column's variable, and substitutes that in every other row."""
    solved = -tableau[row] / tableau[row, column]
    solved[column] = 1 / tableau[row, column]
    factors = tableau[:, column].copy()
    tableau[:, column] = Decimal(0)
    rows, columns = np.flatnonzero(factors), np.flatnonzero(solved)
    tableau[np.ix_(rows, columns)] += np.outer(factors[rows], solved[columns])
    tableau[row] = solved
