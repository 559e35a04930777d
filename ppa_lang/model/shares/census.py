"""Known shares are rounded when they are published. They may not move, so they must first be made to agree."""

import numpy as np

from ppa_arrays.grouping import Floats, Mask, number
from ppa_lang.graph.constraint_graph import EVERYONE, ConstraintGraph
from ppa_lang.graph.tables import tables_apart
from ppa_lang.model.shares.masses import Ratios, work_out
from ppa_lang.model.shares.population import fit_population

KNOWN_SHARE_NOISE = 1e-6
"""How far any known share may be from one that agrees with the others."""
_DECIMALS = (3, 4, 5, 6)
_AGREED = 1e-14


def leeway(typed: Floats) -> float:
    """How far rounding may have put these known shares off: two steps of their last decimal, the third at least."""
    steps = [10.0**-each for each in _DECIMALS if np.allclose(typed, typed.round(each), 0, 1e-12, equal_nan=True)]
    return 2 * steps[0] if steps and len(typed) else KNOWN_SHARE_NOISE


def coherent(graph: ConstraintGraph, known: Ratios) -> Floats:
    """Over [ratio, run], the nearest shares that add up exactly."""
    distinct, column = np.unique(np.nan_to_num(known.value, nan=-1), axis=1, return_inverse=True)
    value = np.where(distinct < 0, np.nan, distinct)
    if (disagree := _disagree(graph, Ratios(known.base, known.part, value))).any():
        used = np.flatnonzero(~np.isnan(value).all(axis=1) & (known.base != known.part))
        subgroups = np.concatenate([[EVERYONE], known.base[used], known.part[used]])
        node, first = number(subgroups)
        base, part = node[1:].reshape(2, -1)
        ratios = Ratios(base, part, value[used][:, disagree])
        sums = tables_apart(graph.space, graph.rows[subgroups[first]]).sums
        mass = fit_population(sums, ratios, np.ones(ratios.value.shape), None, "auto").mass
        with np.errstate(invalid="ignore"):
            value[used[:, None], np.flatnonzero(disagree)] = mass[ratios.part] / mass[ratios.base]
    return value[:, column]


def _disagree(graph: ConstraintGraph, ratios: Ratios) -> Mask:
    sums = graph.identities
    mass = work_out(sums, ratios).mass
    misses = mass[sums.parent] - sums.sum(mass[sums.child]), mass[ratios.part] - ratios.value * mass[ratios.base]
    return np.asarray((np.abs(np.vstack(misses)) > _AGREED).any(axis=0))
