"""Gathers the columns of panels into groups that are judged and repaired together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, find, join, number
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import Panel
from ppa_lang.estimates.questions import FIRST_TARGET, SHARE
from ppa_lang.estimates.shares import Shares
from ppa_lang.language.spec import Requirement, Spec
from ppa_lang.model.axes import Axis, Key, is_whole, own_axis
from ppa_lang.model.families import NO_TARGET, Family, families


@dataclass(frozen=True)
class Member:
    key: Key
    """In the group's family. Where targets stand alone, one key serves all that are alike."""
    panel: Panel
    column: Ints
    """For each case, or -1."""

    @property
    def bounds(self) -> tuple[float, float]:
        """Of its figures, which are the same in every case."""
        lower, upper = (each[self.column.max()] for each in self.panel.bounds)
        return float(lower), float(upper)

    def of_cases(self, values: Floats) -> Floats:
        """From [..., column] to [..., case]."""
        taken = values.take(self.column, axis=-1)
        return taken if (self.column >= 0).all() else np.where(self.column >= 0, taken, np.nan)


class Targets(NamedTuple):
    case: Ints
    target: Ints
    option: Ints


@dataclass(frozen=True)
class Group:
    """A *case* is one family in one run."""

    family: Family
    members: list[Member]
    run: Ints
    coupled: bool = False
    """Whether links, events or rules bear on it."""

    def take(self, cases: Ints | Mask) -> Group:
        members = [replace(each, column=each.column[cases]) for each in self.members]
        return replace(self, members=members, run=self.run[cases])

    @property
    def has_sds(self) -> bool:
        with_means = (each for each in self.members if not each.panel.kind.is_fraction)
        return any(not np.isnan(each.of_cases(each.panel.sd)).all() for each in with_means)

    @property
    def targets(self) -> Targets:
        """Every target of every case. A group without members has the shares for its target."""
        if not self.members:
            return Targets(np.arange(len(self.run)), np.full(len(self.run), SHARE), np.full(len(self.run), -1))
        parts = []
        for member in self.members:
            case, layout = np.flatnonzero(member.column >= 0), member.panel.layout
            parts.append((case, layout.target[member.column[case]], layout.option[member.column[case]]))
        return Targets(*map(np.concatenate, zip(*parts)))

    def has_margins(self, shares: Shares, of_sds: bool = True) -> Mask:
        """For each case, whether a share or one of its figures has a margin."""
        found = np.zeros(len(self.run), np.bool_)
        if shares.margins is not None:
            found |= shares.margins.room[:, self.run].any(axis=0)
        for member in self.members:
            if (margins := member.panel.margins) is not None:
                room = margins.room if of_sds else margins.room[:, : member.panel.centre.shape[1]]
                found |= member.of_cases(room.sum(axis=(0, 1))) > 0
        return found

    def without_blanks(self) -> Group:
        """A target that a run does not answer is no part of that case, unless the run answers none of them."""
        answered = [~np.isnan(each.of_cases(each.panel.answered)).all(axis=(0, 1)) for each in self.members]
        kept = np.array(answered) | ~np.any(answered, axis=0)
        members = [replace(each, column=np.where(own, each.column, -1)) for each, own in zip(self.members, kept)]
        return replace(self, members=[each for each in members if (each.column >= 0).any()])

    def rows(self, estimates: Estimates) -> tuple[Ints, Ints]:
        """The dump's rows of each case's targets and its run's shares: whose each is, and the row."""
        of_shares = estimates.shares.answers.rows
        case, index = join(self.run, estimates.dump.rows.run[of_shares])
        cases, rows = [case], [of_shares[index]]
        for member in self.members:
            layout = member.panel.layout
            case, index = join(member.column, layout.slot % len(layout.run))
            cases.append(case)
            rows.append(layout.rows[index])
        return np.concatenate(cases), np.concatenate(rows)

    def tolerances(self, spec: Spec, given: float | None) -> Floats:
        """Each case is judged at the strictest of its targets' tolerances, unless one is `given` for all."""
        own = [None] * FIRST_TARGET + [target.tolerance for target in spec.targets.values()]
        by_target = np.array([given or each or spec.tolerance for each in own])
        targets, tolerance = self.targets, np.full(len(self.run), np.inf)
        np.minimum.at(tolerance, targets.case, by_target[targets.target])
        return tolerance


def coupled_groups(estimates: Estimates) -> list[Group]:
    """The groups that links or rules bear on."""
    spec, groups = estimates.graph.spec, []
    numbers = {name: FIRST_TARGET + index for index, name in enumerate(spec.targets)}
    for family in families(spec):
        found = []
        for name, option in (key for key in family.keys if key[0] in spec.targets):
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


def _uncoupled(panel: Panel, groups: list[Group]) -> Mask:
    alone = np.ones(len(panel.layout.run) + 1, np.bool_)
    for member in (member for group in groups for member in group.members if member.panel is panel):
        alone[member.column] = False
    return alone[:-1]


def all_groups(estimates: Estimates) -> Iterator[Group]:
    """Every column once, and the shares alone for the runs that have no other estimate."""
    spec, coupled = estimates.graph.spec, coupled_groups(estimates)
    yield from coupled
    bare = np.ones(estimates.dump.run_count, np.bool_)
    for panel in estimates.panels:
        bare[panel.layout.run] = False
        columns = np.flatnonzero(_uncoupled(panel, coupled))
        ranges: dict[tuple[tuple[float, float], bool], int] = {}
        range_of_target = np.array(
            [ranges.setdefault((each.bounds, is_whole(spec, each)), len(ranges)) for each in panel.targets]
        )
        range_of_column = range_of_target[panel.layout.target[columns] - FIRST_TARGET]
        for each in np.unique(range_of_column):
            alike = columns[range_of_column == each]
            axis = own_axis(spec, panel.targets[panel.layout.target[alike[0]] - FIRST_TARGET], ("", ""))
            yield Group(Family((axis,)), [Member(("", ""), panel, alike)], panel.layout.run[alike])
    if len(runs := np.flatnonzero(bare & ~np.isnan(estimates.shares.value).all(axis=0))):
        yield Group(NO_TARGET, [], runs)


def judged_groups(estimates: Estimates) -> Iterator[Group]:
    return (group.without_blanks() if group.coupled else group for group in all_groups(estimates))


def by_target(group: Group, runs: int) -> Iterator[Group]:
    """Groups with a case for every run, and so with just one of the targets that stand alone."""
    layout, column = group.members[0].panel.layout, group.members[0].column
    target = 0 * column if group.coupled else number(layout.target[column], layout.option[column])[0]
    for each in range(target.max() + 1):
        case = np.full(runs, -1)
        case[group.run[target == each]] = np.flatnonzero(target == each)
        members = [replace(member, column=np.append(member.column, -1)[case]) for member in group.members]
        yield replace(group, members=members, run=np.arange(runs))


def whole_runs(estimates: Estimates) -> Group:
    """All the targets of each run as one case, so that one population must have them all."""
    runs, axes, rules, members = estimates.dump.run_count, list[Axis](), list[Requirement](), list[Member]()
    for group in (own for each in all_groups(estimates) if each.members for own in by_target(each, runs)):
        family, own = group.family, group.members
        if not group.coupled:
            key = "", str(len(axes))
            family = Family((replace(family.axes[0], figures={key: family.figures(own[0].key)}),))
            own = [replace(own[0], key=key)]
        axes, rules, members = [*axes, *family.axes], [*rules, *family.rules], [*members, *own]
    return Group(Family(tuple(axes), tuple(rules)) if axes else NO_TARGET, members, np.arange(runs), coupled=True)
