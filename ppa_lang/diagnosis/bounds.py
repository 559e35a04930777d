"""Bounds on questions that were not asked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints
from ppa_arrays.partitions import combine_at
from ppa_arrays.progress import begin
from ppa_lang.diagnosis.cases import Judge
from ppa_lang.errors import LimitError, OptionError
from ppa_lang.estimates.estimates import Estimates, with_target
from ppa_lang.estimates.listing import RunFrame, concatenated, with_runs
from ppa_lang.estimates.questions import FIRST_TARGET
from ppa_lang.files.columns import numbers
from ppa_lang.files.wordings import parse_wordings, wording_texts
from ppa_lang.graph.tables import including
from ppa_lang.language.names import Names
from ppa_lang.model.claims import Claims, unit_of
from ppa_lang.model.groups import Group, Member, all_groups
from ppa_lang.text import shown
from ppa_solvers.fractions import PRECISION, least_ratios

_CLAIMS_AT_ONCE = 200_000
_CLAIMS_AT_MOST = 20_000_000


@dataclass(frozen=True)
class Bounds:
    runs: pl.DataFrame
    rows: RunFrame

    @cached_property
    def bounds(self) -> pl.DataFrame:
        """The run columns, `target`, `given`, `outcome`, `lower`, `upper`, and `within`: how far estimates could
        move.
        """
        return with_runs(self.runs, *self.rows)


class Questions(NamedTuple):
    """Entries of one member's figure, for some subgroups and cases."""

    subgroup: Ints
    entry: Ints
    case: Ints


def unanswered(member: Member, nodes: int) -> Questions:
    panel, view = member.panel, member.panel.layout.view
    answered = np.zeros((nodes, len(member.column)), np.bool_)
    combine_at(np.logical_or, answered, panel.subgroup, ~np.isnan(member.of_cases(panel.centre[:, 0])))
    case, place = np.nonzero((~answered[view.subgroups] & (member.column >= 0)).T)
    return _with_entries(member, view.subgroups[place], case)


def _with_entries(member: Member, subgroup: Ints, case: Ints) -> Questions:
    entries = member.panel.centre.shape[1]
    return Questions(np.repeat(subgroup, entries), np.tile(np.arange(entries), len(case)), np.repeat(case, entries))


def named(
    estimates: Estimates, group: Group, member: Member, asked: Questions, given: pl.Series | None = None
) -> RunFrame:
    layout, column = member.panel.layout, member.column[asked.case]
    wordings = layout.view.canonical[0][layout.view.place(asked.subgroup)]
    frame = {
        "target": estimates.target_names.gather(layout.target[column]),
        "given": wording_texts(estimates.graph.space, wordings) if given is None else given.gather(0 * column),
        "outcome": estimates.outcome_names(layout.target[column], np.maximum(layout.option[column], asked.entry)),
    }
    return RunFrame(group.run[asked.case], pl.DataFrame(frame))


def find_bounds(estimates: Estimates, target_name: str, given: str | None, within: float, step: float) -> Bounds:
    spec, names = estimates.graph.spec, Names(estimates.graph.spec.targets)
    if (index := names.find(target_name)) is None:
        raise OptionError(f"--target: {names.complaint(target_name, 'a target of the spec')}")
    estimates, subgroup = with_target(estimates, FIRST_TARGET + index), None
    if given is not None:
        estimates, subgroup = _with_subgroup(
            estimates, estimates.graph.views[spec.targets[names.known[index]].within].within, given
        )
    judge, parts = Judge(estimates, step), []
    begin("Finding bounds")
    for group, member in _members(estimates, FIRST_TARGET + index):
        cases = np.flatnonzero(member.column >= 0)
        asked = (
            unanswered(member, len(estimates.graph.rows))
            if subgroup is None
            else _with_entries(member, 0 * cases + subgroup, cases)
        )
        claims = judge.claims(group, [asked.subgroup])
        room = np.maximum(claims.radii()[0], within)
        lower, upper = _extremes(claims, member, asked, room)
        run, frame = named(estimates, group, member, asked, None if given is None else pl.Series([given.strip()]))
        held = judge.holds_shares(group)
        parts.append(
            RunFrame(
                run,
                frame.with_columns(
                    lower=numbers(lower), upper=numbers(upper), within=room[asked.case], shares_held=held
                ),
            )
        )
    return Bounds(estimates.dump.runs, concatenated(parts))


def _with_subgroup(estimates: Estimates, within: Ints, given: str) -> tuple[Estimates, int]:
    space = estimates.graph.space
    wording, causes = parse_wordings(space, pl.Series([given]))
    rows, exists = space.narrow(space.everyone(), np.hstack([wording, within[None]]))
    if causes or not exists[0]:
        raise OptionError(f"--given: {causes.get(0, f'the subgroup {shown(given)} cannot exist for this target')}")
    graph, found = including(estimates.graph, rows)
    return replace(estimates, graph=graph), int(found[0])


def _members(estimates: Estimates, target: int) -> Iterator[tuple[Group, Member]]:
    for group in all_groups(estimates):
        for index, member in enumerate(group.members):
            if (cases := (member.column >= 0) & (member.panel.layout.target[member.column] == target)).any():
                taken = group.take(cases)
                yield taken, taken.members[index]


def _extremes(claims: Claims, member: Member, asked: Questions, room: Floats) -> tuple[Floats, Floats]:
    work = 2 * np.bincount(claims.case, minlength=len(room))[asked.case] + claims.model.cone.rows.shape[1]
    if work.sum() > _CLAIMS_AT_MOST:
        raise LimitError(
            f"{len(work):,} questions of this size are too many to bound at once. Ask for one with --given."
        )
    found, model = np.empty((len(work), 2)), claims.model
    for part in np.split(np.arange(len(work)), np.flatnonzero(np.diff(np.cumsum(work) // _CLAIMS_AT_ONCE)) + 1):
        subgroup, entry, case = (np.repeat(each[part], 2) for each in asked)
        factor = np.tile([1.0, -1.0], len(part)) / unit_of(member)[case]
        trial, claim = claims.pairs(case)
        top = model.combination(model.figure_row(subgroup, member.key, entry)[:, None], factor[:, None])
        least = least_ratios(
            claims.trials(len(case), trial, claim),
            room[case] + PRECISION / 100,
            claims.scale[claim],
            top,
            model.row(subgroup),
        )[0]
        found[part] = (np.round(least, 8) / factor).reshape(-1, 2) + 0.0
    lower, upper = (bound[member.column[asked.case]] for bound in member.panel.bounds)
    # A subgroup with no members may have any value.
    return np.fmin(np.fmax(found[:, 0], lower), upper), np.fmax(np.fmin(found[:, 1], upper), lower)
