"""Gathers the columns of panels into groups that are judged and repaired together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, find
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import Panel
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.model.families import NO_TARGET, Family, Key, families, own_axis


@dataclass(frozen=True)
class Member:
    key: Key
    """In the group's family. Where targets stand alone, one key serves all that are alike."""
    panel: Panel
    column: Ints
    """For each case, or -1."""

    def of_cases(self, values: Floats) -> Floats:
        """From [..., column] to [..., case]."""
        return np.where(self.column >= 0, values[..., self.column], np.nan)


@dataclass(frozen=True)
class Group:
    """A *case* is one family in one run."""

    family: Family
    members: list[Member]
    run: Ints
    coupled: bool = False
    """Whether links or rules bear on it."""

    def take(self, cases: Ints | Mask) -> Group:
        members = [replace(each, column=each.column[cases]) for each in self.members]
        return replace(self, members=members, run=self.run[cases])


def coupled_groups(estimates: Estimates) -> list[Group]:
    """The groups that links or rules bear on."""
    spec, groups = estimates.graph.spec, []
    numbers = {name: FIRST_TARGET + index for index, name in enumerate(spec.targets)}
    for family in families(spec):
        found = []
        for name, option in family.keys:
            entry = spec.targets[name].entries.index(option) if option else -1
            for panel in estimates.panels:
                if len(
                    columns := np.flatnonzero((panel.layout.target == numbers[name]) & (panel.layout.option == entry))
                ):
                    found.append(((name, option), panel, columns))
        if found:
            run = np.unique(np.concatenate([panel.layout.run[columns] for _, panel, columns in found]))
            members = [
                Member(key, panel, np.append(columns, -1)[find(panel.layout.run[columns], run)])
                for key, panel, columns in found
            ]
            groups.append(Group(family, members, run, coupled=True))
    return groups


def uncoupled(panel: Panel, groups: list[Group]) -> Mask:
    alone = np.ones(len(panel.layout.run) + 1, np.bool_)
    for member in (member for group in groups for member in group.members if member.panel is panel):
        alone[member.column] = False
    return alone[:-1]


def all_groups(estimates: Estimates) -> Iterator[Group]:
    """Every column once, and the shares alone for the runs that have no other estimate."""
    coupled = coupled_groups(estimates)
    yield from coupled
    bare = np.ones(estimates.dump.run_count, np.bool_)
    for panel in estimates.panels:
        bare[panel.layout.run] = False
        columns = np.flatnonzero(uncoupled(panel, coupled))
        ranges = np.column_stack(panel.bounds)[columns]
        for bounds in np.unique(ranges, axis=0):
            alike = columns[(ranges == bounds).all(axis=1)]
            axis = own_axis(panel.targets[panel.layout.target[alike[0]] - FIRST_TARGET], ("", ""))
            yield Group(Family((axis,)), [Member(("", ""), panel, alike)], panel.layout.run[alike])
    if len(runs := np.flatnonzero(bare & ~np.isnan(estimates.shares.value).all(axis=0))):
        yield Group(NO_TARGET, [], runs)
