"""A panel's estimates, placed on the nodes of the joint tables."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ppa_arrays.grouping import Floats, Mask, add_by, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.estimates.panels import Panel
from ppa_lang.model.shares.masses import EMPTY
from ppa_lang.model.shares.population import Population, mixture, same_drift
from ppa_lang.repairs.setting import Setting
from ppa_solvers.problem import BINARY, ENTRY, SQUARED, Observations

_SMALL = 1e-2
_UNCHANGED = 4e-9
"""Estimates that are consistent to 1e-9 would move by no more than this, and come back as they are."""


class Placement:
    """The population as one panel sees it. Arrays end in the panel's columns."""

    def __init__(self, setting: Setting, population: Population, panel: Panel) -> None:
        self.setting, self.population, self.panel, self.sums = setting, population, panel, setting.sums
        self.mass, self.drift = (each.take(panel.layout.run, axis=1) for each in (population.mass, population.drift))
        self.mix = mixture(self.sums, self.mass)
        self.empty: Mask = self.mass < EMPTY
        node, view = setting.node[panel.subgroup], panel.layout.view
        self.root, self.node = int(setting.node[view.root]), np.maximum(node, 0)
        # An estimate that no tree reaches takes part if its share is determined. Otherwise it is kept as it is.
        self.takes_part: Mask = (node >= 0)[:, None] & (self.mass[self.node] > 0)
        if not (reached := view.reaches(panel.subgroup)).all():
            self.takes_part &= reached[:, None] | same_drift(self.drift[self.node], self.drift[self.root])
        self.moves: Mask = self.takes_part & ~self.empty[self.node]

    def on_nodes(self, on_questions: Mask) -> Mask:
        found = np.zeros(self.mass.shape, np.bool_)
        combine_at(np.logical_or, found, self.node, on_questions)
        return found

    def lacking_shares(self) -> Mask:
        """Over [question, column], the estimates that overlap another whose size relative to theirs is not known."""
        stated = self.moves & ~np.isnan(self.panel.value).all(axis=1)
        if not self.drift.any():
            return np.zeros(stated.shape, np.bool_)
        sums, own = self.sums, np.where(self.on_nodes(stated), self.drift, np.nan)
        above = [sums.carry_down(extreme, own) for extreme in (np.fmin, np.fmax)]
        clash = (above[1] > above[0]) & ~same_drift(*above)
        # Subgroups of different tables overlap without sharing a cell.
        below = [sums.reduce(extreme, sums.carry_up(extreme, own)[sums.child]) for extreme in (np.fmin, np.fmax)]
        crossing = add_by(sums.parent, ~np.isnan(below[0]), sums.nodes) > 1
        ends = np.full((2, *own.shape), np.nan)
        for extreme, end, values in zip((np.fmin, np.fmax), ends, below):
            combine_at(extreme, end, sums.parent, values)
        clash |= crossing & ~same_drift(ends[0], ends[1])
        lacking: Mask = stated & clash.any(axis=0) & ~same_drift(self.drift[self.node], self.drift[self.root])
        return lacking


class Figures:
    """Estimates over [question, entry, column], pooled by node: their weighted mean, their weight and their tier."""

    def __init__(self, placement: Placement, value: Floats, usable: Mask, repeats: Callable[[], Repeats]) -> None:
        setting, nodes = placement.setting, placement.sums.nodes
        self.placement, self.value = placement, value
        self.stated: Mask = usable & ~np.isnan(value[:, 0])
        weight: Floats = self.stated.astype(np.float64)
        layout = placement.panel.layout
        weight *= setting.estimates.dump.trust_in(layout.rows, layout.slot, weight.shape)
        self.stiffness: Floats | None = None
        if setting.trust.policy == "samples":
            weight *= setting.trust.weights(repeats())
        elif setting.trust.policy == "levels":
            self.stiffness = np.maximum(ratio(placement.mass, placement.mass[placement.root], 1), 1e-12)
            weight *= self.stiffness[placement.node]
        self._weight = weight
        self.weight = add_by(placement.node, weight, nodes)
        self.estimate = ratio(
            add_by(placement.node, weight[:, None] * np.nan_to_num(value), nodes), self.weight[:, None]
        )

        panel, self.tier = placement.panel, None
        empty = (
            placement.empty[setting.node] & (setting.node >= 0)[:, None]
            if setting.trust.policy == "leaves"
            else placement.empty
        )
        by_question = setting.trust.tiers(
            setting.estimates.graph, panel.layout.view, panel.subgroup, self.stated, empty
        )
        if by_question is not None:
            self.tier = np.zeros(self.weight.shape, np.int64)
            combine_at(np.maximum, self.tier, placement.node, by_question * self.stated)

        # A node without an estimate bends the objective by its squared weight in the estimates around it.
        counts = (self.weight > 0) & (self.tier is None or self.tier == 0)
        if self.stiffness is None and (~counts & (placement.mass < _SMALL)).any():
            around = placement.sums.carry_down(np.minimum, np.where(counts, placement.mass, 1))
            self.stiffness = np.clip(ratio(placement.mass, _SMALL * around, 1) ** 2, 1e-12, 1)

    def observations(self, origin: Floats | float = 0, unit: Floats | float = 1) -> Observations:
        panel = self.placement.panel
        form = ENTRY if panel.is_distribution else BINARY if panel.layout.kind == "probability" else SQUARED
        return Observations(
            self.placement.node, (self.value - origin) / unit, self._weight, np.full(len(self.value), form)
        )

    def written(self, on_nodes: Floats) -> Floats:
        """Back over [question, entry, column]. What did not take part is kept."""
        return np.where((self.stated & self.placement.moves)[:, None], on_nodes[self.placement.node], self.value)


def is_unchanged(given: Floats, repaired: Floats, unit: Floats | float) -> Mask:
    moved = np.abs(repaired - given) > _UNCHANGED * unit
    return np.asarray(~moved.reshape(-1, given.shape[-1]).any(axis=0))


def settled(given: Floats, repaired: Floats, unit: Floats | float) -> Floats:
    """A column that hardly moved comes back as it was given, and so does an entry that moved only by float noise."""
    return np.where(is_unchanged(given, repaired, unit) | (np.abs(repaired - given) <= 1e-13 * unit), given, repaired)


def numeric_unit(panel: Panel, values: Floats) -> Floats:
    """What a move of each mean or sd is small against."""
    return np.asarray(np.fmin(np.maximum(np.abs(values), 1e-4 * panel.largest), panel.scale))
