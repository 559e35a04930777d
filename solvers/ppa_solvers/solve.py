"""Picks the solver for each column of a projection."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_arrays.progress import tracked
from ppa_solvers.conic import conic
from ppa_solvers.divergences import least_absolute, least_divergence
from ppa_solvers.gradient import descend, suits
from ppa_solvers.newton import newton
from ppa_solvers.normal_equations import DENSE_ROWS
from ppa_solvers.problem import Projection, Solution, take_columns
from ppa_solvers.quadratic import Quadratic, lower

Solver = Literal["auto", "cvxpy"]

_CHUNK = 100_000
"""Variables solved together: enough to spread the cost of a call, few enough to stay in the processor's cache."""
_TINY = 2_000
"""With fewer variables than this in all, Newton's method is done before sparse matrices would have been loaded."""


def project(problem: Projection, solver: Solver = "auto") -> Solution:
    """Under `auto`, each column goes to gradient steps, then Newton's method, then cvxpy, until one is proved right."""
    nodes, channels, columns = problem.estimate.shape
    x, solved = np.empty(problem.estimate.shape), np.zeros(columns, np.bool_)
    size, seen = nodes * channels, problem.observations
    if problem.distance == "kl" and seen is not None:
        return least_divergence(problem, seen, partial(project, solver=solver))
    if problem.distance == "l1" and seen is not None:
        for chunk in tracked(chunks(~solved, 20 * size)):
            x[..., chunk], solved[chunk] = least_absolute(take_columns(problem, chunk), take_columns(seen, chunk))
        return Solution(x, solved)
    if solver == "auto" and x.size > _TINY:
        # At a size where Newton's method is cheap, it takes over the few columns that are slow to settle.
        steps, stragglers = (60, 0.02) if size <= DENSE_ROWS else (20_000, 0)
        for chunk in tracked(chunks(suits(problem), size)):
            x[..., chunk], solved[chunk] = descend(take_columns(problem, chunk), steps, stragglers)
    for chunk in tracked(chunks(~solved, size * (1 + min(size, DENSE_ROWS) // 32))):
        answer, solved[chunk] = _solve(lower(take_columns(problem, chunk)), solver)
        x[..., chunk] = answer[:size].reshape(nodes, channels, -1)
    return Solution(x, solved)


def chunks(wanted: Mask, variables: int) -> list[Ints | slice]:
    """The wanted columns, a few at a time."""
    columns, size = np.flatnonzero(wanted), max(_CHUNK // variables, 1)
    slices = [slice(first, first + size) for first in range(0, len(columns), size)]
    return [chunk if len(columns) == len(wanted) else columns[chunk] for chunk in slices]


def project_in_tiers(problem: Projection, tier: Ints | None, solver: Solver = "auto") -> Solution:
    """Fits the nodes of the lowest tier as if no other had an estimate, keeps them there, and goes on to the next."""
    tiers: list[int] = [] if tier is None else np.unique(tier[problem.weight > 0]).tolist()
    if tier is None or len(tiers) < 2:
        return project(problem, solver)
    x, solved = problem.estimate.copy(), np.ones(problem.columns, np.bool_)
    kept = np.zeros(problem.weight.shape, np.bool_)
    for level in tiers:
        now = (problem.weight > 0) & (tier == level)
        columns = np.flatnonzero(now.any(axis=0))
        lowest, highest = (np.where(kept[:, None], x, bound) for bound in (problem.lower, problem.upper))
        estimate = np.where(now[:, None], problem.estimate, x)
        stage = replace(problem, estimate=estimate, weight=problem.weight * now, lower=lowest, upper=highest)
        x[..., columns], fitted = project(take_columns(stage, columns), solver)
        solved[columns] &= fitted
        kept |= now
    return Solution(x, solved)


def _solve(program: Quadratic, solver: Solver) -> tuple[Floats, Mask]:
    x, solved = newton(program) if solver == "auto" else newton(program, conic(program))
    # A column that was not proved optimal goes to cvxpy alone, where no other can disturb its tolerances.
    for column in np.flatnonzero(~solved):
        alone = take_columns(program, slice(column, column + 1))
        answer, optimal = newton(alone, conic(alone))
        if not optimal[0] and solver == "cvxpy":
            answer, optimal = newton(alone)
        x[:, column], solved[column] = answer[:, 0], optimal[0]
    return x, solved
