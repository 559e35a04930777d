"""What a member of the population can be: a cell of the joint tables, and a vertex for its targets' outcomes."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ppa_arrays.grouping import Floats, Ints, Mask, find
from ppa_arrays.partitions import Partitions
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.cells import Cells
from ppa_lang.graph.constraint_graph import EVERYONE, ConstraintGraph
from ppa_lang.graph.space import Space
from ppa_lang.graph.tables import joint_tables, tables_apart
from ppa_lang.model.families import Family
from ppa_lang.model.world_columns import WorldColumns

if TYPE_CHECKING:
    from ppa_lang.model.world_pool import WorldPool

_MANY_CELLS = 32
_FEW_COMBINATIONS, _MOST_COMBINATIONS = 32, 1024


@dataclass(frozen=True)
class Events:
    """Joint tables that hold some subgroups. Each subgroup is an event: the worlds of the cells under its node."""

    graph: ConstraintGraph
    sums: Partitions
    rows: Ints
    node: Ints
    """Each subgroup's node in `sums`, or -1."""
    joint: WorldColumns | None = None
    """If set, these are small tables apart, and they have a population only if they are a sum of these worlds."""

    @cached_property
    def cells(self) -> Ints:
        return np.flatnonzero(self.sums.ways == 0)

    def on_nodes(self, on_subgroups: NDArray[Any], otherwise: float = 0) -> NDArray[Any]:
        """From [subgroup, case] to [node, case]."""
        on_nodes = np.full((self.sums.nodes + 1, on_subgroups.shape[1]), otherwise, on_subgroups.dtype)
        on_nodes[self.node] = on_subgroups
        return on_nodes[:-1]

    @property
    def overlap_much(self) -> bool:
        """Whether overlapping subgroups have cut the population into many more cells than there are of them."""
        return len(self.cells) > max(_MANY_CELLS, int((self.node >= 0).sum()))

    @property
    def is_one_table(self) -> bool:
        """Separate tables meet in nodes that each splits in its own way."""
        return bool(self.sums.ways.max() <= 1)


def events_for(graph: ConstraintGraph, subgroups: Sequence[Ints], families: Sequence[Family], cells: int) -> Events:
    """The smallest tables that hold these subgroups and the rules'. Raises `LimitError` if one needs more cells."""
    rows = wanted_rows(graph, subgroups)
    tables = joint_tables(graph.space, rows, cells)
    if tables.sums.ways.max() > 1 and any(_combinations(family) > _FEW_COMBINATIONS for family in families):
        with suppress(LimitError):
            tables = joint_tables(graph.space, rows, limits.JUDGED_CELLS, in_one=True)
    node = np.arange(len(rows)) if len(rows) == len(graph.rows) else find(tables.rows, graph.rows)
    return Events(graph, tables.sums, tables.rows, node)


def events_apart(graph: ConstraintGraph, subgroups: Sequence[Ints], effort: float) -> Events:
    """For a projection, where a joint table would be too large."""
    tables = tables_apart(graph.space, wanted_rows(graph, subgroups))
    joint = WorldColumns(Cells(graph.space, tables.rows[tables.sums.ways == 0]), 1, effort)
    return Events(graph, tables.sums, tables.rows, find(tables.rows, graph.rows), joint)


def wanted_rows(graph: ConstraintGraph, subgroups: Sequence[Ints]) -> Ints:
    """Of everyone, these subgroups, and the rules'."""
    wanted = np.zeros(len(graph.rows), np.bool_)
    wanted[EVERYONE] = True
    for each in (*subgroups, *map(np.array, graph.quantities.values())):
        wanted[each] = True
    return graph.rows[wanted]


def possible_vertices(space: Space, rows: Ints, family: Family) -> Mask:
    """Over [subgroup, vertex]. A split on a target's attribute rules outcomes out."""
    by_axis = []
    for axis in family.axes:
        if axis.attribute:
            by_axis.append(space.meets(rows, axis.attribute, axis.stretches))
        elif axis.split:
            by_axis.append(space.meets_branches(rows, axis.split, axis.stretches))
        else:
            by_axis.append(np.ones((len(rows), len(axis.mass)), np.bool_))
    possible = np.hstack(by_axis)
    for worlds, values in () if family.is_unlisted else family.pieces:
        possible &= (possible @ values.T == 0) @ worlds == 0
    return possible


def _combinations(family: Family) -> float:
    """Of the outcomes of targets that rules or events tie together."""
    if family.is_unlisted:
        return math.inf
    return math.prod(int(axis.mass.sum()) for axis in family.axes) if len(family.axes) > 1 else 1


@dataclass(frozen=True)
class Worlds:
    """A population is a mass ≥ 0 for each cell and *state*, such that the tables agree wherever they meet.

    In one table, a state is a vertex of one axis: within a cell, the axes can be taken as independent. Separate
    tables must agree on how the axes go together too, so there a state is a combination of vertices, or a ray.
    """

    events: Events
    family: Family
    effort: float = 1

    @cached_property
    def unlisted(self) -> tuple[Ints, WorldPool] | None:
        """The states whose totals in each cell must be a sum of worlds, and those worlds."""
        found = [(index, axis.unlisted) for index, axis in enumerate(self.family.axes) if axis.unlisted]
        if not found:
            return None
        if len(found) > 1:
            raise LimitError("a rule joins two sets of events that are each too large to list")
        from ppa_lang.model.world_pool import WorldPool

        ((index, circuit),) = found
        pool = WorldPool(circuit, len(self.events.cells), self.effort)
        return np.flatnonzero(self.family.axis_of_vertex == index), pool

    @property
    def is_exact(self) -> bool:
        """If not, there are too many combinations to list, and tables that agree may still have no population."""
        return self.events.is_one_table or _combinations(self.family) <= _MOST_COMBINATIONS

    @property
    def has_combinations(self) -> bool:
        return not self.events.is_one_table and 1 < _combinations(self.family) <= _MOST_COMBINATIONS

    @cached_property
    def vertices(self) -> Floats:
        """Over [vertex, state], 1 where the state has that vertex."""
        own = np.eye(len(self.family.axis_of_vertex))
        if not self.has_combinations:
            return own
        points = [own[mass > 0] for mass in self.family.masses]
        combined = np.array([np.sum(each, axis=0) for each in itertools.product(*points)])
        return np.vstack([combined[~(combined @ self.family.ties.T).any(axis=1)], own[self.family.is_ray]]).T

    @property
    def states(self) -> int:
        return int(self.vertices.shape[1])

    def of_states(self, factors: Floats) -> Floats:
        """From [..., vertex, case] to [..., state, case]: the product over each state's vertices."""
        if not self.has_combinations:
            return factors
        return np.stack([factors[..., has > 0, :].prod(axis=-2) for has in self.vertices.T], axis=-2)

    @cached_property
    def possible(self) -> Mask:
        """Over [cell, state]."""
        possible = possible_vertices(self.events.graph.space, self.events.rows[self.events.cells], self.family)
        return np.asarray(~possible @ self.vertices == 0)
