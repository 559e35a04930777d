"""Which values the members of a subgroup can have."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Ints, Mask
from ppa_lang.graph.space import Space
from ppa_lang.model.families import Family


def possible_vertices(space: Space, rows: Ints, family: Family) -> Mask:
    """Over [subgroup, vertex]."""
    return np.hstack(
        [
            space.meets(rows, axis.attribute, axis.stretches)
            if axis.attribute
            else np.ones((len(rows), len(axis.mass)), np.bool_)
            for axis in family.axes
        ]
    )
