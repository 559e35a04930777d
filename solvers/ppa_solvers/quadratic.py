"""A projection as a quadratic program, and the conditions that prove an answer optimal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by
from ppa_solvers.problem import Projection

FEASIBLE = 1e-8
"""What a constraint may miss by: kept values come from an earlier solve, and agree no better than its error."""
STATIONARY = 1e-9
"""How far a projected gradient step may move an answer that counts as optimal."""
ROUNDING = 2.0**-51
"""The rounding error of one short sum, against the size of its terms: two units in the last place."""
CANCELLATION = 1e-14
"""The same for a long sum, or one whose terms were rounded several times."""
_SMALL = 5_000
"""Fewer values than this are added up before scipy would have been loaded."""


class Scatter:
    """Adds up rows by group, for many columns at once."""

    def __init__(self, groups: Ints, size: int) -> None:
        self._groups, self._size = groups, size

    def __call__(self, values: Floats) -> Floats:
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


class Iterate(NamedTuple):
    """A point, and a Lagrange multiplier for each constraint."""

    x: Floats
    multipliers: Floats


@dataclass(frozen=True)
class Program:
    """For each column, an x near `estimate` with C x = right and lower ≤ x ≤ upper. Subclasses say what is near."""

    pattern: Pattern
    coefficient: Floats
    right: Floats
    weight: Floats
    """The heaviest of each column is 1."""
    estimate: Floats
    lower: Floats
    upper: Floats
    stiffness: Floats
    """The order of the objective's curvature along each variable, if all estimates were trusted alike."""
    least_trust: Floats
    """[1, column]. The least weight against its stiffness: by this factor the curvature may be smaller."""
    near: bool

    @property
    def columns(self) -> int:
        return int(self.estimate.shape[1])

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

    def pull_rounding(self, multipliers: Floats) -> Floats:
        """How much of `pull` may be rounding error."""
        return CANCELLATION * self.pattern.by_variable(np.abs(self.coefficient * multipliers[self.pattern.row]))


@dataclass(frozen=True)
class Quadratic(Program):
    """Minimises ½ Σ weight × (x - estimate)²."""

    def is_optimal(self, x: Floats, multipliers: Floats) -> Mask:
        """The Karush-Kuhn-Tucker conditions: x is feasible, and a projected gradient step leaves it where it is."""
        gradient = self.weight * (x - self.estimate) + self.pull(multipliers)
        gradient = np.sign(gradient) * np.maximum(np.abs(gradient) - self.pull_rounding(multipliers), 0)
        step = gradient / np.maximum(self.weight, self.stiffness * self.least_trust)
        moved = np.abs(x - np.clip(x - step, self.lower, self.upper)).max(axis=0, initial=0)
        optimal: Mask = (moved <= STATIONARY) & (np.abs(self.residual(x)).max(axis=0, initial=0) <= FEASIBLE)
        return optimal


def lower(problem: Projection) -> Quadratic:
    """The variables are x[node, channel] in order, then a slack for each partition that may be an inequality."""
    nodes, channels, columns = problem.estimate.shape
    rows, loose = _constraints(problem)

    def flat(on_nodes: Any, on_slacks: Any) -> Floats:
        values = np.broadcast_to(on_nodes, (nodes, channels, columns)).reshape(nodes * channels, columns)
        return np.concatenate([values, np.broadcast_to(on_slacks, (len(loose), columns))], dtype=np.float64)

    row, variable, coefficient = (np.concatenate(part) for part in zip(*rows.entries))
    right = np.concatenate(rows.rights, dtype=np.float64)
    pattern = Pattern(row, variable, (len(right), nodes * channels + len(loose)))
    # A node that enters the constraints only with a tiny coefficient has next to no effect on the objective.
    reach = pattern.by_variable(coefficient**2)
    stiffness = flat(1.0 if problem.stiffness is None else problem.stiffness[:, None], 1.0)
    return Quadratic(
        pattern=pattern,
        coefficient=coefficient,
        right=right,
        weight=flat(problem.relative_weight[:, None], 0.0),
        estimate=flat(problem.estimate, 0.0),
        lower=flat(problem.lower, 0.0),
        upper=flat(problem.upper, np.where(loose, np.inf, 0.0)),
        stiffness=np.minimum(stiffness, np.where(reach > 0, reach, 1)),
        least_trust=np.broadcast_to(problem.least_trust, (1, columns)),
        near=problem.near,
    )


class _Rows:
    """Collects constraints block by block. Terms go into the block that was opened last."""

    def __init__(self, channels: int, columns: int) -> None:
        self.entries: list[tuple[Ints, Ints, Floats]] = []
        self.rights: list[Any] = []
        self._channels, self._columns = channels, columns

    def open(self, count: int, right: Any, per_channel: bool) -> None:
        self._first, self._per_channel = sum(len(each) for each in self.rights), per_channel
        right = np.broadcast_to(right, (count, self._columns))
        self.rights.append(np.repeat(right, self._channels, axis=0) if per_channel else right)

    def add(self, rows: Ints, node: Ints, coefficient: Any) -> None:
        channels, channel = self._channels, np.arange(self._channels)
        rows = rows[:, None] * channels + channel if self._per_channel else np.repeat(rows, channels)
        values = np.repeat(np.broadcast_to(coefficient, (len(node), self._columns)), channels, axis=0)
        self.entries.append((self._first + rows.ravel(), (node[:, None] * channels + channel).ravel(), values))


def _constraints(problem: Projection) -> tuple[_Rows, Mask]:
    """The rows, and over [slack, column] whether each slack may be positive."""
    partitions, (nodes, channels, columns) = problem.partitions, problem.estimate.shape
    rows = _Rows(channels, columns)
    rows.open(len(partitions), 0.0 if problem.offset is None else problem.offset, per_channel=True)
    rows.add(np.arange(len(partitions)), partitions.parent, 1.0)
    rows.add(partitions.owner, partitions.child, -problem.mix)
    if problem.sums_to_one is not None:
        node = np.flatnonzero(problem.sums_to_one.any(axis=1))
        rows.open(len(node), problem.sums_to_one[node], per_channel=False)
        rows.add(np.arange(len(node)), node, problem.sums_to_one[node])
    if problem.ties is not None and problem.tied is not None:
        tie = np.flatnonzero(problem.tied.any(axis=1))
        rows.open(len(tie), 0.0, per_channel=False)
        for ends, sign in zip(problem.ties, (1.0, -1.0)):
            rows.add(np.arange(len(tie)), ends[tie], sign * problem.tied[tie])
    if problem.at_least is None:
        return rows, np.zeros((0, columns), np.bool_)
    row = np.flatnonzero(problem.at_least.any(axis=1))
    rows.entries.append((row, nodes * channels + np.arange(len(row)), np.full((len(row), columns), -1.0)))
    return rows, problem.at_least[row]
