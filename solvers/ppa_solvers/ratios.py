"""The least values of many ratios over one cone, each by a linear program that fixes its base."""

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_arrays.progress import tracked
from ppa_arrays.threads import in_threads
from ppa_solvers.highs import LinearProgram, Sparse
from ppa_solvers.series import Series

_FEW = 16
"""With more ratios, two series run side by side. Always two, so that the last digits do not depend on the machine."""


class Ratios(NamedTuple):
    """Ratio i is top[i]·x ÷ base[i]·x."""

    top: Sparse
    base: Sparse
    first_row: int
    """From this row on, the program has the bases and then the tops, with no bounds."""
    fixed: Floats
    unit: Floats
    floor: Floats
    """What to fix each base at, the size of each top, and a bound that keeps it finite."""


def least_in_turn(program: LinearProgram, ratios: Ratios) -> Floats:
    """Over [ratio, variable], an x at each one's least. NaN where there is none."""
    count = len(ratios.fixed)
    x = np.full((count, len(program.cost)), np.nan)
    # While the base stays the same, so does its row, and the last answer is still feasible.
    is_new = np.append(True, np.diff((ratios.base[1:] != ratios.base[:-1]).indptr) > 0)
    divisor = np.maximum.accumulate(np.arange(count) * is_new)
    # Neighbours have answers alike, and infima come before suprema, so each series takes every other quarter.
    quarters = np.array_split(np.arange(count), 4)
    turns = [quarters] if count <= _FEW else [quarters[::2], quarters[1::2]]
    queues = [(Series(program), np.concatenate(own).tolist()) for own in turns]

    def solve(job: tuple[Series, int]) -> None:
        series, index = job
        bound = slice(1 + np.isfinite(ratios.floor[index]))
        rows = ratios.first_row + np.array([divisor[index], count + index])
        least, most = np.array([ratios.fixed[index], ratios.floor[index]]), np.array([ratios.fixed[index], np.inf])
        cost = ratios.top[[index]].toarray()[0] / ratios.unit[index]
        if (found := series.minimise(cost, rows[bound], least[bound], most[bound])) is not None:
            x[index] = found

    for turn in tracked(range(max(len(queue) for _, queue in queues))):
        in_threads(solve, [(series, queue[turn]) for series, queue in queues if turn < len(queue)])
    return x
