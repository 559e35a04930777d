"""Every node's value as a linear function of the cells', applied one layer at a time.

A node comes from its few children rather than from all its cells, so a lattice of n binary splits costs 2 × 3^n
operations and not 4^n.
"""

from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_arrays.partitions import Partitions


class _Block(NamedTuple):
    rows: slice
    columns: slice
    up: Any
    down: Any


class SummingMatrix:
    """For partitions that split each node in at most one way. Vectors are over [node × column, channel].

    Nodes are put in the order of `partitions.upward`, so each layer is one slice and one sparse matrix.
    """

    def __init__(self, partitions: Partitions, mix: Floats, channels: int) -> None:
        from scipy.sparse import coo_array, csr_array

        self.columns = columns = mix.shape[1]
        self.order, place = partitions.upward
        self.cells = (partitions.nodes - len(partitions)) * columns
        self._values = np.empty((partitions.nodes * columns, channels))
        self._blocks: list[_Block] = []
        first, column = self.cells, np.arange(columns, dtype=np.int32)
        for layer, _, edges in reversed(partitions.layers):
            child = place[layer.child]
            least, rows = int(child.min()), len(layer) * columns
            width = (int(child.max()) - least + 1) * columns
            places = [
                (index.astype(np.int32)[:, None] * np.int32(columns) + column).ravel()
                for index in (layer.owner, child - least)
            ]
            up: Any = coo_array((mix[edges].ravel(), (places[0], places[1])), (rows, width))
            if columns == 1:
                up = csr_array((up.data, places[1], layer.start.astype(np.int32)), up.shape)
            self._blocks.append(
                _Block(slice(first, first + rows), slice(least * columns, least * columns + width), up, up.T)
            )
            first += rows

    def arranged(self, on_nodes: Floats, nodes: int | None = None) -> Floats:
        """From [node, channel, column], for the first `nodes` of the order or all."""
        taken = on_nodes.take(self.order[:nodes], axis=0)
        return np.broadcast_to(taken, (*taken.shape[:2], self.columns)).transpose(0, 2, 1).reshape(-1, taken.shape[1])

    def restored(self, vector: Floats) -> Floats:
        on_nodes = np.empty((len(self.order), vector.shape[1], self.columns))
        on_nodes[self.order] = vector.reshape(len(self.order), self.columns, -1).transpose(0, 2, 1)
        return on_nodes

    def up(self, cells: Floats | float) -> Floats:
        """A × cells. The result is a buffer that the next call overwrites."""
        values = self._values
        values[: self.cells] = cells
        for block in self._blocks:
            values[block.rows] = _times(block.up, values[block.columns])
        return values

    def down(self, values: Floats) -> Floats:
        """Aᵀ × values, which it overwrites."""
        for block in reversed(self._blocks):
            values[block.columns] += _times(block.down, values[block.rows])
        return values[: self.cells].copy()


def _times(matrix: Any, vectors: Floats) -> Floats:
    # scipy's product of a COO matrix drops axes of length 1.
    return np.reshape(matrix @ vectors, (-1, vectors.shape[1]))
