"""The tables of a spec's lattices. Each shares out the root, as a tree's level does."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints
from ppa_lang.checks.breakdown import Breakdown

_MOST_TABLES = 64


class LatticeTable(NamedTuple):
    splits: tuple[str, ...]
    subgroups: Ints


def lattice_tables(breakdown: Breakdown) -> list[LatticeTable]:
    """Those that are no tree's level, the coarsest first."""
    graph = breakdown.estimates.graph
    if breakdown.panel.layout.is_conditional or all(each.kind == "tree" for each in graph.spec.structures):
        return []
    levels = {np.sort(each.subgroups).tobytes() for each in breakdown.branches.view.levels}
    return list(islice((e for e in _tables(breakdown) if e.subgroups.tobytes() not in levels), _MOST_TABLES))


def _tables(breakdown: Breakdown) -> Iterator[LatticeTable]:
    identities, split_of = breakdown.identities, breakdown.branches.split
    names = [each.name for each in breakdown.estimates.graph.space.splits]
    tables, seen = [LatticeTable((), np.array([breakdown.branches.view.root]))], set[bytes]()
    for table in tables:
        inside = np.isin(identities.parent, table.subgroups)
        for split in np.unique(split_of[inside]).tolist():
            own = np.flatnonzero(inside & (split_of == split))
            undivided = np.setdiff1d(table.subgroups, identities.parent[own])
            subgroups = np.union1d(undivided, identities.child[identities.edges_of(own)[1]]).astype(np.int64)
            if subgroups.tobytes() not in seen:
                seen.add(subgroups.tobytes())
                tables.append(LatticeTable((*table.splits, names[split]), subgroups))
                yield tables[-1]
