"""The constraint graph: subgroups, and the identities that tie each to its children."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Ints, Mask
from ppa_arrays.partitions import Partitions
from ppa_lang.graph.space import Space, stacked_wordings
from ppa_lang.language.spec import Condition, Quantity, Spec

EVERYONE = 0
"""The number of the whole population among the subgroups."""
NO_SPLIT = -1


@dataclass(frozen=True)
class Level:
    """One level of a tree: subgroups that share out the root, worded along their paths."""

    tree: str
    depth: int
    subgroups: Ints
    wordings: Ints
    above: Ints
    """Where each subgroup's parent (or itself, if the split left it whole) stands in the level above."""


@dataclass(frozen=True)
class View:
    """The spec's trees and lattices, grown from one root: everyone, or the subgroup that a target is `within`."""

    within: Ints
    root: int
    identities: Ints
    subgroups: Ints
    canonical: tuple[Ints, ...]
    """The wording of each of `subgroups`. Under `within` there are two: without its conditions, and with them."""
    levels: tuple[Level, ...]
    by_depth: tuple[Ints, ...]
    """The subgroups at each level of any tree or lattice."""

    def place(self, subgroups: Ints) -> Ints:
        """Where each subgroup stands in `self.subgroups`, or -1 if no tree or lattice reaches it."""
        return self._places[np.minimum(subgroups, len(self._places) - 1)]

    def reaches(self, subgroups: Ints) -> Mask:
        return self.place(subgroups) >= 0

    @cached_property
    def _places(self) -> Ints:
        places = np.full(int(self.subgroups.max()) + 2, -1)
        places[self.subgroups] = np.arange(len(self.subgroups))
        return places


@dataclass(frozen=True)
class ConstraintGraph:
    """Identity i says that its parent is the share-weighted mixture of its children under split `split[i]`.

    Identities with `NO_SPLIT` are not the spec's. They tie subgroups that only a dump names to the others.
    """

    spec: Spec
    space: Space
    rows: Ints
    identities: Partitions
    split: Ints
    condition: Ints
    """What each edge adds to its parent's wording."""
    views: dict[tuple[Condition, ...], View]
    quantities: dict[Quantity, tuple[int, int]] = field(default_factory=dict)
    """The subgroups `given` and `part` of each figure that a rule speaks of."""

    def canonical(self, subgroups: Ints) -> tuple[Ints, Mask]:
        """Each subgroup's wording in the first view that reaches it, and whether any does."""
        row, start = np.full(len(subgroups), -1), 0
        for view in self.views.values():
            place = view.place(subgroups)
            row, start = np.where((row < 0) & (place >= 0), start + place, row), start + len(view.subgroups)
        return stacked_wordings(*(view.canonical[-1] for view in self.views.values()))[row], row >= 0
