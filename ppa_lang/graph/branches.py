"""A view's identities, and which wordings belong to which of its subgroups and edges."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.graph.space import NO_CONDITION, lengths, widened


class Phrasing(NamedTuple):
    """For each of the view's ways to word a subgroup canonically, what each wording of a dump is."""

    canonical: list[Mask]
    edge: list[Ints]
    """The edge that the wording spells as its parent's canonical wording and then the new condition, or -1."""


class Branches:
    """The identities of one view. Its edges are numbered from 0."""

    def __init__(self, graph: ConstraintGraph, view: View) -> None:
        self.graph, self.view = graph, view
        self.identities, _, edges = graph.identities.select(view.identities)
        self.split, self.condition = graph.split[view.identities], graph.condition[edges]

    @cached_property
    def parent(self) -> Ints:
        """Each edge's parent."""
        return self.identities.spread(self.identities.parent)

    def edge(self, parents: Ints, conditions: Ints) -> Ints:
        """The edge that leads from each parent by a condition, or -1."""
        keys, order = self._sorted_edges
        wanted = parents * len(self.graph.space.conditions) + conditions
        at = np.searchsorted(keys[:-1], wanted)
        return np.where((keys[at] == wanted) & (parents >= 0) & (conditions >= 0), order[at], -1)

    def canonical(self, subgroups: Ints, style: int = -1) -> Ints:
        """The canonical wordings of subgroups that the view reaches."""
        return self.view.canonical[style][self.view.place(subgroups)]

    def phrasing(self, wordings: Ints, subgroups: Ints) -> Phrasing:
        length, index = lengths(wordings), np.arange(len(wordings))
        shorter = widened(wordings, wordings.shape[1] + 1)
        last = shorter[index, length - 1]
        shorter[index, length - 1] = NO_CONDITION
        phrasing = Phrasing([], [])
        for style, canonical in enumerate(self.view.canonical):
            width = max(shorter.shape[1], canonical.shape[1])
            same = (widened(self.canonical(subgroups, style), width) == widened(wordings, width)).all(axis=1)
            phrasing.canonical.append(same & self.view.reaches(subgroups))
            parents = np.append(self.view.subgroups, -1)[find(widened(canonical, width), widened(shorter, width))]
            edge = self.edge(parents, last)
            phrasing.edge.append(np.where(np.append(self.identities.child, -1)[edge] == subgroups, edge, -1))
        return phrasing

    @cached_property
    def _sorted_edges(self) -> tuple[Ints, Ints]:
        keys = self.parent * len(self.graph.space.conditions) + self.condition
        order = np.argsort(keys, kind="stable")
        return np.append(keys[order], -1), np.append(order, -1)
