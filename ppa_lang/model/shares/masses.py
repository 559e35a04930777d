"""Works out subgroups' shares of the whole population, their *masses*, one identity at a time."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, fill_at
from ppa_lang.graph.constraint_graph import EVERYONE

EMPTY = 1e-9
"""A subgroup with a smaller share has no members."""
NEGLIGIBLE = 1e-7
"""An empty subgroup that weighs less than this on its parent is left out of the identity."""
ROUNDING = 1e-15
"""The rounding error of a sum of shares."""


class Basis(IntEnum):
    """How a mass is known."""

    UNKNOWN = 0
    STATED = 1
    PRODUCT = 2
    SUM = 3
    REMAINDER = 4


@dataclass(frozen=True)
class Ratios:
    """mass[part] = value × mass[base], over [ratio, run]; NaN where a run does not say."""

    base: Ints
    part: Ints
    value: Floats
    links: int = 0
    """So many of the last ratios compare any two subgroups, and may exceed 1. In the others, part lies in base."""

    @property
    def is_link(self) -> Mask:
        return np.arange(len(self.base)) >= len(self.base) - self.links

    def with_links(self, links: Ratios) -> Ratios:
        if not len(links.base):
            return self
        base, part = np.append(self.base, links.base), np.append(self.part, links.part)
        return Ratios(base, part, np.concatenate([self.value, links.value]), self.links + len(links.base))


@dataclass(frozen=True)
class Masses:
    mass: Floats
    basis: Ints


def work_out(identities: Partitions, ratios: Ratios, start: Floats | None = None) -> Masses:
    """Where several routes lead to a mass, the first of these gives it: stated, product, sum, remainder."""
    mass = np.full((identities.nodes, ratios.value.shape[1]), np.nan) if start is None else start.copy()
    mass[EVERYONE] = 1
    whole = ratios.base == EVERYONE
    fill_at(mass, ratios.part[whole], ratios.value[whole])
    basis = np.where(np.isnan(mass), Basis.UNKNOWN, Basis.STATED).astype(np.int8)
    base, part, value = ratios.base[~whole], ratios.part[~whole], ratios.value[~whole]
    ranks = identities.rank[base]
    by_rank = [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]

    def products() -> None:
        for at in by_rank:
            fill_at(mass, part[at], np.where(value[at] == 0, 0, mass[base[at]] * value[at]))

    def sums() -> None:
        for layer, _, _ in reversed(identities.layers):
            if np.isnan(mass[layer.parent]).any():
                fill_at(mass, layer.parent, layer.sum(mass[layer.child]))

    def remainders() -> None:
        for layer, _, _ in identities.layers:
            children = mass[layer.child]
            if (unknown := np.isnan(children)).any():
                rest = np.maximum(mass[layer.parent] - layer.sum(np.where(unknown, 0, children)), 0)
                rest = np.where(rest < ROUNDING, 0, np.where(layer.count(unknown) == 1, rest, np.nan))
                fill_at(mass, layer.child, layer.spread(rest))
        fill_at(mass, base, ratio(mass[part], value))

    rules = [(products, Basis.PRODUCT), (sums, Basis.SUM), (remainders, Basis.REMAINDER)]
    turn = 0
    while turn < len(rules) and not basis.all():
        rule, name = rules[turn]
        rule()
        new = (basis == Basis.UNKNOWN) & ~np.isnan(mass)
        basis[new] = name
        # One pass finds every product, unless a link leads back to a wider subgroup.
        turn = 0 if new.any() and (turn or ratios.links) else turn + 1
    return Masses(mass, basis)


def empty_subgroups(identities: Partitions, mass: Floats) -> Mask:
    empty: Mask = mass < EMPTY
    return identities.carry_down(np.logical_or, empty) if empty.any() and np.isnan(mass).any() else empty


def without_negligible(identities: Partitions, weight: Floats, empty: Mask) -> Floats:
    """Edges' weights with empty children at 0. An identity in which one still matters gets NaN."""
    hollow = empty[identities.child]
    if not hollow.any():
        return weight
    kept = np.where(hollow, np.where(weight > NEGLIGIBLE, np.nan, 0), weight)
    total = identities.sum(kept)
    return ratio(kept, identities.spread(np.where(total > 0, total, 1)))
