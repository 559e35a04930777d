"""The variables that add others up: each subgroup's mass in each state is the sum of its cells'.

Claims are written in those totals, so that each has only a few terms. A linear program takes them written out in cells.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, number
from ppa_lang.model.worlds import Events
from ppa_solvers.highs import Sparse

TOTAL, PERSON, FIRST_CELL = range(3)
"""The variables: the mass of everyone, the mass of one member, each cell's states, each subgroup's, and any others."""


@dataclass(frozen=True)
class CellSums:
    events: Events

    def cells_of(self, nodes: Ints) -> Sparse:
        """Over [node, cell]. Each node is the sum of its cells by the first way in which it is split."""
        term = sparse.eye_array(self.events.sums.nodes, format="csr")[nodes]
        holds = term[:, self.events.cells]
        while (term := term @ self._first_children).nnz:
            holds = holds + term[:, self.events.cells]
        return holds

    @cached_property
    def agreements(self) -> Sparse:
        """Over [row, cell], 0 if every further way of splitting a node gives the same sum as the first."""
        sums = self.events.sums
        further = sums.select(np.delete(np.arange(len(sums)), number(sums.parent)[1])).partitions
        each = sparse.csr_array(
            (np.ones(len(further.child)), np.arange(len(further.child)), further.start),
            (len(further), len(further.child)),
        )
        return each @ self.cells_of(further.child) - self.cells_of(further.parent)

    @cached_property
    def _first_children(self) -> Sparse:
        """Over [node, node]."""
        sums = self.events.sums
        first = sums.select(number(sums.parent)[1]).partitions
        return sparse.csr_array(
            (np.ones(len(first.child)), (first.spread(first.parent), first.child)), (sums.nodes,) * 2
        )


@dataclass(frozen=True)
class Totals:
    holds: Sparse
    """Over [subgroup, cell], for the subgroups that are not cells."""
    states: int
    _expansions: dict[int, Sparse] = field(default_factory=dict)

    @property
    def of_cells(self) -> slice:
        return slice(FIRST_CELL, FIRST_CELL + self.holds.shape[1] * self.states)

    @property
    def of_subgroups(self) -> slice:
        return slice(self.of_cells.stop, self.of_cells.stop + self.holds.shape[0] * self.states)

    def free(self, width: int) -> Ints:
        """The variables that are not totals."""
        return np.append(np.arange(self.of_subgroups.start), np.arange(self.of_subgroups.stop, width))

    def expansion(self, width: int) -> Sparse:
        """Over [variable, free variable]."""
        if width not in self._expansions:
            start, free = self.of_subgroups.start, len(self.free(width))
            sums = sparse.kron(self.holds, sparse.eye_array(self.states), "csr")
            sums = sparse.csr_array((sums.data, sums.indices + FIRST_CELL, sums.indptr), (sums.shape[0], free))
            own = sparse.eye_array(free, format="csr")
            self._expansions[width] = sparse.vstack([own[:start], sums, own[start:]], "csr")
        return self._expansions[width]

    def written_out(self, rows: Sparse, width: int) -> Sparse:
        """Over the free variables."""
        return widened(rows, width) @ self.expansion(width)

    def completed(self, free: Floats) -> Floats:
        """From [trial, free variable] to [trial, variable]."""
        width = free.shape[1] + self.of_subgroups.stop - self.of_subgroups.start
        return np.ascontiguousarray((self.expansion(width) @ free.T).T)

    def terms(self, rows: Sparse) -> Floats:
        """How many terms each row has when it is written out."""
        cells = self._cells_in[np.minimum(rows.indices, len(self._cells_in) - 1)]
        return np.asarray(np.diff(np.append(0, np.cumsum(cells))[rows.indptr]))

    @cached_property
    def _cells_in(self) -> Floats:
        of_subgroups = np.repeat(np.diff(self.holds.indptr), self.states)
        return np.concatenate([np.ones(self.of_subgroups.start), of_subgroups, [1]])


def widened(matrix: Sparse, variables: int) -> Sparse:
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], variables))
