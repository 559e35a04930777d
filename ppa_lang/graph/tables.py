"""The smallest joint tables that hold some subgroups.

Subgroups that constrain different attributes need not share a table. The attributes are gathered into the cliques of
a junction tree: tables that agree wherever neighbours overlap always have a common population (Vorob'ev's theorem).
So a crosstab over 30 splits needs 30 small tables, while all pairs of 30 splits need one with 2^30 cells.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find, join, number, number_rows
from ppa_arrays.partitions import Partitions, stacked
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.constraint_graph import NO_SPLIT, ConstraintGraph
from ppa_lang.graph.space import NO_CONDITION, Space
from ppa_lang.text import listed, shown


class TooManyCellsError(LimitError):
    def __init__(self, cells: int, message: str) -> None:
        super().__init__(message)
        self.cells = cells


@dataclass(frozen=True)
class Tables:
    """Subgroups, each split down to the cells of a table. Any masses ≥ 0 that add up along `sums` are a population.

    The subgroups asked for come first, in their order.
    """

    rows: Ints
    sums: Partitions


def joint_tables(space: Space, rows: Ints, cells: int = limits.CELLS, in_one: bool = False) -> Tables:
    """`rows` are distinct subgroups, the first being everyone. `in_one` asks for a single table."""
    cutter = _Cutter(space, rows)
    scope_of, first = number_rows(np.packbits(rows != 0, axis=1))
    scopes: Mask = rows[first] != 0
    cliques = _cliques(np.atleast_2d(scopes.any(axis=0)) if in_one else scopes, space.context)
    work: list[list[Ints]] = [[rows[:1]] for _ in cliques]
    placed: Mask = np.zeros(len(scopes), np.bool_)
    for index, (axes, neighbour, overlap) in enumerate(cliques):
        inside: Mask = ~placed & (scopes[:, axes].sum(axis=1) == scopes.sum(axis=1))
        placed |= inside
        work[index].append(rows[inside[scope_of]])
        cutter.check_size(axes, max(cells, len(rows)))
        if overlap:
            separator = cutter.close(rows[:1], overlap)[0]
            work[index].append(separator)
            work[neighbour].append(separator)

    closed = [cutter.close(np.concatenate(seeds), axes) for seeds, (axes, _, _) in zip(work, cliques)]
    return _joined(space, rows, closed)


def _joined(space: Space, rows: Ints, closed: list[tuple[Ints, Partitions, Ints]]) -> Tables:
    everything = np.concatenate([rows, *(table for table, _, _ in closed)])
    numbers, first = number_rows(everything)
    parts, start = [], len(rows)
    for table, sums, _ in closed:
        own, start = numbers[start : start + len(table)], start + len(table)
        parts.append(replace(sums, parent=own[sums.parent], child=own[sums.child]))
    sums = stacked(parts, space.ranks(everything[first]))
    along = np.concatenate([np.zeros(0, np.int64), *(axes for _, _, axes in closed)])
    return Tables(everything[first], sums.select(number(sums.parent, along)[1]).partitions)


def tables_apart(space: Space, rows: Ints) -> Tables:
    """A table for each largest set of axes that a subgroup constrains. They may agree, and yet have no population."""
    cutter, (scope_of, first) = _Cutter(space, rows), number_rows(np.packbits(rows != 0, axis=1))
    scopes = rows[first] != 0
    closed = []
    for scope in scopes:
        if (scopes[:, scope].all(axis=1)).sum() == 1:
            axes, inside = np.flatnonzero(scope).tolist(), ~scopes[:, ~scope].any(axis=1)
            cutter.check_size(axes, max(limits.CELLS, len(rows)))
            closed.append(cutter.close(np.concatenate([rows[:1], rows[inside[scope_of]]]), axes))
    return _joined(space, rows, closed)


def including(graph: ConstraintGraph, rows: Ints) -> tuple[ConstraintGraph, Ints]:
    """The graph with these subgroups in it, and their numbers. New ones are tied to the rest if that is cheap."""
    known = len(graph.rows)
    everything = np.concatenate([graph.rows, rows])
    numbers, first = number_rows(everything)
    if len(first) == known:
        return graph, numbers[known:]
    try:
        tables = joint_tables(graph.space, everything[first], cells=2**12)
    except LimitError:
        tables = Tables(everything[first], stacked([], graph.space.ranks(everything[first])))
    fresh = tables.sums.select(np.flatnonzero(~among(tables.sums, graph.identities))).partitions
    identities = stacked([graph.identities, fresh], tables.sums.rank)
    split = np.append(graph.split, np.full(len(fresh), NO_SPLIT))
    condition = np.append(graph.condition, np.full(len(fresh.child), NO_CONDITION))
    return replace(graph, rows=tables.rows, identities=identities, split=split, condition=condition), numbers[known:]


def among(sums: Partitions, others: Partitions) -> Mask:
    """For each of the sums, whether one of the others splits the same parent into the same children."""
    both = stacked([sums, others], sums.rank)
    key = number(both.parent, both.arity, both.reduce(np.add, both.child))[0]
    own, other = join(key[: len(sums)], key[len(sums) :])
    (pair, own_edges), other_edges = sums.edges_of(own), others.edges_of(other)[1]
    nodes = max(sums.nodes, others.nodes)
    children = np.sort(pair * nodes + sums.child[own_edges], kind="stable")
    differs = children != np.sort(pair * nodes + others.child[other_edges], kind="stable")
    found = np.zeros(len(sums), np.bool_)
    found[np.delete(own, pair[differs])] = True
    return found


def atoms_of(space: Space, rows: Ints, axis: int) -> list[int]:
    """The sets of an axis's values that none of the subgroups tells apart, as bits."""
    atoms = [space.bits(axis, 0)]
    for state in np.unique(rows[:, axis]).tolist():
        bits = space.bits(axis, state)
        atoms = [part for atom in atoms for part in (atom & bits, atom & ~bits) if part]
    return atoms


class _Cutter:
    """Cuts subgroups along attributes, as finely as the subgroups in play tell values apart."""

    def __init__(self, space: Space, rows: Ints) -> None:
        self.space, self.rows = space, rows
        self.atoms = cache(self._atoms)
        self.home = cache(self._home)

    def check_size(self, axes: Sequence[int], cells: int) -> None:
        free = [axis for axis in axes if not self.space.context[axis]]
        if (needed := math.prod(len(self.atoms(axis)) for axis in free)) > cells:
            raise self._too_many_cells(axes, cells, needed)

    def close(self, seeds: Ints, axes: Sequence[int]) -> tuple[Ints, Partitions, Ints]:
        """The seeds and their parts, each cut along the first axis that divides it; the sums; each sum's axis."""
        rows, steps, along = seeds[number_rows(seeds)[1]], [], [np.zeros(0, np.int64)]
        uncut = np.arange(len(rows))
        for axis in self._outermost_first(axes):
            index = uncut[self._at_home(rows[uncut], axis)]
            same = np.full(len(index), axis)
            division = self.space.cut(rows, index, same, same, self.atoms)
            parents = index[division.divided]
            uncut = np.setdiff1d(uncut, parents, assume_unique=True)
            # A part can only coincide with a subgroup that is not cut yet.
            twin = find(rows[uncut], division.rows)
            numbers, first = number_rows(division.rows[twin < 0])
            children = np.append(uncut, 0)[twin]
            children[twin < 0] = len(rows) + numbers
            uncut = np.concatenate([uncut, len(rows) + np.arange(len(first))])
            rows = np.concatenate([rows, division.rows[twin < 0][first]])
            if len(uncut) > 16 * limits.CELLS:
                raise self._too_many_cells(axes, limits.CELLS, len(uncut))
            steps.append(Partitions(parents, division.arity, children, children[:0]))
            along.append(np.full(len(parents), axis))
        return rows, stacked(steps, uncut[:0]), np.concatenate(along)

    def _outermost_first(self, axes: Sequence[int]) -> list[int]:
        """Contexts before the splits within them; otherwise the most used first, which is a tree's own order."""
        uses = np.count_nonzero(self.rows[:, axes], axis=0).tolist() if len(axes) > 1 else [0]
        return [axis for *_, axis in sorted((len(self.space.context[a]), -use, a) for a, use in zip(axes, uses))]

    def _atoms(self, axis: int) -> list[tuple[int, int]]:
        return [(NO_CONDITION, atom) for atom in atoms_of(self.space, self.rows, axis)]

    def _home(self, axis: int) -> dict[int, int]:
        """The values of the axis's context where any subgroup in play constrains the axis."""
        users, home = self.rows[self.rows[:, axis] != 0], {}
        for other in self.space.context[axis]:
            home[other] = 0
            for state in np.unique(users[:, other]).tolist():
                home[other] |= self.space.bits(other, state)
        return home

    def _at_home(self, rows: Ints, axis: int) -> Mask:
        """Outside the subgroup that a split lies within, its attribute means nothing and is left whole."""
        inside = np.ones(len(rows), np.bool_)
        for other, bits in self.home(axis).items():
            states, inverse = np.unique(rows[:, other], return_inverse=True)
            inside &= np.array([bool(self.space.bits(other, state) & bits) for state in states.tolist()], np.bool_)[
                inverse
            ]
        return inside

    def _too_many_cells(self, axes: Sequence[int], cells: int, needed: int) -> TooManyCellsError:
        names = listed([shown(self.space.axis_names[axis]) for axis in axes])
        return TooManyCellsError(
            needed,
            f"the overlapping tables on {names} need a joint table of more than {cells:,} cells. "
            "Use `depth 1`, or lattices of fewer splits each.",
        )


def _cliques(scopes: Mask, context: Sequence[set[int]]) -> list[tuple[list[int], int, list[int]]]:
    """A junction tree for these sets of axes: each clique's axes, an earlier neighbour, and the axes they share."""
    neighbours: dict[int, set[int]] = {}
    for axis in np.flatnonzero(scopes.any(axis=0)).tolist():
        neighbours[axis] = set(np.flatnonzero(scopes[scopes[:, axis]].any(axis=0)).tolist()) - {axis}

    def cost(axis: int) -> tuple[int, int, int]:
        return -len(context[axis]), len(neighbours[axis]), axis

    # Eliminate axes one by one, the innermost and least connected first; each leaves its neighbours joined.
    eliminated: dict[int, set[int]] = {}
    queue = sorted(map(cost, neighbours))
    while queue:
        entry = heapq.heappop(queue)
        if (axis := entry[-1]) in neighbours and entry == cost(axis):
            eliminated[axis] = around = neighbours.pop(axis)
            for other in around:
                neighbours[other] |= around - {other}
                neighbours[other].discard(axis)
                heapq.heappush(queue, cost(other))

    turn = {axis: index for index, axis in enumerate(eliminated)}
    cliques: list[tuple[list[int], int, list[int]]] = []
    clique_of: dict[int, int] = {}
    for axis, around in reversed(eliminated.items()):
        host = clique_of[min(around, key=turn.__getitem__)] if around else -1
        if around and len(around) == len(cliques[host][0]):
            cliques[host][0].append(axis)
            clique_of[axis] = host
        else:
            clique_of[axis] = len(cliques)
            cliques.append(([*sorted(around), axis], host, sorted(around)))
    return cliques
