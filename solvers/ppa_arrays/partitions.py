"""Nodes that are split into children, and passes over them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ppa_arrays.grouping import Floats, Ints, Mask, offsets, spans


@dataclass(frozen=True)
class Partitions:
    """Partition i splits node `parent[i]` into the next `arity[i]` nodes of `child`. Each such child is an edge.

    A node may be split in several ways. `rank` is larger for a child than for any of its parents.
    """

    parent: Ints
    arity: Ints
    child: Ints
    rank: Ints

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def nodes(self) -> int:
        return len(self.rank)

    @cached_property
    def start(self) -> Ints:
        return offsets(self.arity)

    @cached_property
    def owner(self) -> Ints:
        """Each edge's partition."""
        return np.repeat(np.arange(len(self)), self.arity)

    @cached_property
    def ways(self) -> Ints:
        """In how many ways each node is split."""
        return np.bincount(self.parent, minlength=self.nodes)

    @cached_property
    def even_arity(self) -> int:
        """The arity of all the partitions if they have one, else 0."""
        return int(self.arity[0]) if len(self) and (self.arity == self.arity[0]).all() else 0

    @cached_property
    def layers(self) -> list[Layer]:
        """The partitions by their parent's rank, the widest parents first."""
        ranks = self.rank[self.parent]
        order = np.argsort(ranks, kind="stable")
        return [self.select(part) for part in np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1)]

    @cached_property
    def upward(self) -> tuple[Ints, Ints]:
        """If no node is split in two ways: the cells and then each layer's parents, and each node's place there."""
        order = np.concatenate(
            [np.flatnonzero(self.ways == 0), *(each.partitions.parent for each in self.layers[::-1])]
        )
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        return order, place

    def select(self, ids: Ints) -> Layer:
        edges = self.edges_of(ids)[1]
        return Layer(Partitions(self.parent[ids], self.arity[ids], self.child[edges], self.rank), ids, edges)

    def edges_of(self, ids: Ints) -> tuple[Ints, Ints]:
        """For the edges of these partitions: the position of each one's partition in `ids`, and the edge."""
        return spans(self.start[ids], self.arity[ids])

    def reduce(self, operation: np.ufunc, on_edges: NDArray[Any]) -> NDArray[Any]:
        """Combines each partition's edges along the first axis."""
        result: NDArray[Any]
        if self.even_arity > 8 or not len(self):
            result = operation.reduce(on_edges.reshape(len(self), self.even_arity or 1, *on_edges.shape[1:]), axis=1)
        elif self.even_arity:
            result = on_edges[:: self.even_arity].copy()
            for position in range(1, self.even_arity):
                operation(result, on_edges[position :: self.even_arity], out=result)
        else:
            result = operation.reduceat(on_edges, self.start[:-1], axis=0)
        return result

    def sum(self, on_edges: Floats) -> Floats:
        return self.reduce(np.add, on_edges)

    def count(self, on_edges: Mask) -> Ints:
        return self.reduce(np.add, on_edges.astype(np.int32))

    def all(self, on_edges: Mask) -> Mask:
        return self.reduce(np.logical_and, on_edges)

    def any(self, on_edges: Mask) -> Mask:
        return self.reduce(np.logical_or, on_edges)

    def spread(self, on_partitions: NDArray[Any]) -> NDArray[Any]:
        """Gives each edge its partition's value."""
        return np.repeat(on_partitions, self.even_arity or self.arity, axis=0)

    def carry_down(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Each node's value combined with those of all its ancestors."""
        values = values.copy()
        for layer, _, _ in self.layers:
            combine_at(operation, values, layer.child, layer.spread(values[layer.parent]))
        return values

    def carry_up(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Each node's value combined with those of all its descendants."""
        values = values.copy()
        for layer, _, _ in reversed(self.layers):
            combine_at(operation, values, layer.parent, layer.reduce(operation, values[layer.child]))
        return values

    def add_up(self, values: Floats) -> Floats:
        """Gives every node that is split the sum of its children."""
        values = values.copy()
        for layer, _, _ in reversed(self.layers):
            values[layer.parent] = layer.sum(values[layer.child])
        return values


class Layer(NamedTuple):
    """Some of the partitions, with their numbers and their edges' numbers in the whole."""

    partitions: Partitions
    ids: Ints
    edges: Ints


def stacked(parts: Sequence[Partitions], rank: Ints) -> Partitions:
    """All the partitions, over nodes with these ranks."""
    parent, arity, child = (
        np.concatenate([np.zeros(0, np.int64), *(getattr(part, name) for part in parts)])
        for name in ("parent", "arity", "child")
    )
    return Partitions(parent, arity, child, rank)


def combine_at(operation: np.ufunc, values: NDArray[Any], nodes: Ints, others: NDArray[Any]) -> None:
    """`operation.at` for a [node, ...] array, through its fast one-dimensional form."""
    width = math.prod(values.shape[1:])
    operation.at(values.reshape(-1), (nodes[:, None] * width + np.arange(width)).ravel(), others.ravel())


def fill_at(values: Floats, nodes: Ints, candidates: Floats) -> Mask:
    """Gives each NaN of the nodes its first candidate that is a number. Returns which candidates were on offer."""
    offered: Mask = np.isnan(values[nodes]) & ~np.isnan(candidates)
    item, *rest = (axis[::-1] for axis in np.nonzero(offered))
    values[nodes[item], *rest] = candidates[item, *rest]
    return offered
