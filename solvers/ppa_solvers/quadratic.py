"""A projection as a quadratic program, and the conditions that prove an answer optimal."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by
from ppa_solvers.problem import Projection

_SMALL = 5_000
FEASIBLE = 1e-8
STATIONARY = 1e-9


class Scatter:
    """Adds up rows by group, for many columns at once."""

    def __init__(self, groups: Ints, size: int) -> None:
        self._groups, self._size = groups, size

    def __call__(self, values: Floats) -> Floats:
        # A small problem should not wait for scipy to load.
        sums: Floats = add_by(self._groups, values, self._size) if values.size < _SMALL else self._matrix @ values
        return sums

    @cached_property
    def _matrix(self) -> Any:
        from scipy.sparse import csr_array

        count = len(self._groups)
        return csr_array((np.ones(count), (self._groups, np.arange(count))), (self._size, count))


@dataclass(frozen=True)
class Pattern:
    """Where the constraint matrix has entries. All columns of a batch share it."""

    row: Ints
    variable: Ints
    shape: tuple[int, int]

    @cached_property
    def by_row(self) -> Scatter:
        return Scatter(self.row, self.shape[0])

    @cached_property
    def by_variable(self) -> Scatter:
        return Scatter(self.variable, self.shape[1])


@dataclass(frozen=True)
class Quadratic:
    """Minimise ½ Σ weight × (x - estimate)² subject to C x = right and lower ≤ x ≤ upper, for each column."""

    pattern: Pattern
    coefficient: Floats
    right: Floats
    weight: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    stiffness: Floats
    """The order of the objective's curvature along each variable."""
    near: bool

    def matrix(self) -> Any:
        """C for all columns side by side, for variables and rows in the order of `ravel`."""
        from scipy.sparse import csr_array

        (rows, variables), count = self.pattern.shape, self.estimate.shape[1]
        row, variable = (
            (index[:, None] * count + np.arange(count)).ravel() for index in (self.pattern.row, self.pattern.variable)
        )
        matrix = csr_array((self.coefficient.ravel(), (row, variable)), (rows * count, variables * count))
        matrix.eliminate_zeros()
        return matrix

    def residual(self, x: Floats) -> Floats:
        return self.pattern.by_row(self.coefficient * x[self.pattern.variable]) - self.right

    def pull(self, multipliers: Floats) -> Floats:
        """Cᵀ × multipliers."""
        return self.pattern.by_variable(self.coefficient * multipliers[self.pattern.row])

    def is_optimal(self, x: Floats, multipliers: Floats) -> Mask:
        """The Karush-Kuhn-Tucker conditions: x is feasible, and a projected gradient step leaves it where it is."""
        gradient = self.weight * (x - self.estimate) + self.pull(multipliers)
        noise = 1e-14 * self.pattern.by_variable(np.abs(self.coefficient * multipliers[self.pattern.row]))
        step = np.sign(gradient) * np.maximum(np.abs(gradient) - noise, 0) / np.maximum(self.weight, self.stiffness)
        moved = np.abs(x - np.clip(x - step, self.lower, self.upper)).max(axis=0, initial=0)
        optimal: Mask = (moved <= STATIONARY) & (np.abs(self.residual(x)).max(axis=0, initial=0) <= FEASIBLE)
        return optimal


def lower(problem: Projection) -> Quadratic:
    """The variables are x[node, channel] in order, then a slack for each partition that may be an inequality."""
    partitions, (nodes, channels, columns) = problem.partitions, problem.estimate.shape
    channel, size = np.arange(channels), nodes * channels
    entries: list[tuple[Ints, Ints, Any]] = []
    rights: list[Any] = []

    def add(rows: Ints, node: Ints, coefficient: Any, per_channel: bool) -> None:
        first = sum(len(right) for right in rights)
        rows = rows[:, None] * channels + channel if per_channel else np.repeat(rows, channels)
        values = np.repeat(np.broadcast_to(coefficient, (len(node), columns)), channels, axis=0)
        entries.append((first + rows.ravel(), (node[:, None] * channels + channel).ravel(), values))

    add(np.arange(len(partitions)), partitions.parent, 1.0, True)
    add(partitions.owner, partitions.child, -problem.mix, True)
    offset = np.broadcast_to(0.0 if problem.offset is None else problem.offset, (len(partitions), columns))
    rights.append(np.repeat(offset, channels, axis=0))
    if problem.sums_to_one is not None:
        node = np.flatnonzero(problem.sums_to_one.any(axis=1))
        add(np.arange(len(node)), node, problem.sums_to_one[node], False)
        rights.append(np.broadcast_to(problem.sums_to_one[node], (len(node), columns)))
    if problem.ties is not None and problem.tied is not None:
        tie = np.flatnonzero(problem.tied.any(axis=1))
        for ends, sign in zip(problem.ties, (1.0, -1.0)):
            add(np.arange(len(tie)), ends[tie], sign * problem.tied[tie], False)
        rights.append(np.zeros((len(tie), columns)))

    loose = np.zeros((0, columns), np.bool_)
    if problem.at_least is not None:
        row = np.flatnonzero(problem.at_least.any(axis=1))
        loose = problem.at_least[row]
        entries.append((row, size + np.arange(len(row)), np.full(loose.shape, -1.0)))

    def flat(on_nodes: Any, on_slacks: Any) -> Floats:
        values = np.broadcast_to(on_nodes, (nodes, channels, columns)).reshape(size, columns)
        return np.concatenate([values, np.broadcast_to(on_slacks, (len(loose), columns))], dtype=np.float64)

    row, variable, coefficient = (np.concatenate(part) for part in zip(*entries))
    right = np.concatenate(rights, dtype=np.float64)
    pattern = Pattern(row, variable, (len(right), size + len(loose)))
    # A node that enters the constraints only with a tiny coefficient has next to no effect on the objective.
    reach = pattern.by_variable(coefficient**2)
    stiffness = flat(1.0 if problem.stiffness is None else problem.stiffness[:, None], 1.0)
    stiffness = np.minimum(stiffness, np.where(reach > 0, reach, 1))
    return Quadratic(
        pattern,
        coefficient,
        right,
        flat(problem.weight[:, None] / (1 if problem.softness is None else problem.softness), 0.0),
        flat(problem.estimate, 0.0),
        flat(problem.lower, 0.0),
        flat(problem.upper, np.where(loose, np.inf, 0.0)),
        stiffness,
        problem.near,
    )
