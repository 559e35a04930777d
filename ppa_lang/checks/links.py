"""Targets that are tied to one attribute must agree with each other, and with the splits that cut it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows
from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Columns, Evidence, Terms, judge, looked_up
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.lookup import ABSENT, Choice
from ppa_lang.model.families import Axis
from ppa_lang.model.groups import Group, Member


class _Tied(NamedTuple):
    member: Member
    breakdown: Breakdown
    choice: Choice
    value: Floats
    """[subgroup, entry, case]"""
    figures: Floats


def links(group: Group, breakdowns: Mapping[int, Breakdown], step: float) -> Iterator[Block]:
    for axis in group.family.axes:
        members = [member for member in group.members if member.key in axis.figures]
        if axis.attribute and members:
            subgroups = np.unique(np.concatenate([member.panel.subgroup for member in members]))
            tied = []
            for member in members:
                choice = breakdowns[id(member.panel)].centre.choice(subgroups)
                tied.append(
                    _Tied(
                        member,
                        breakdowns[id(member.panel)],
                        choice,
                        member.of_cases(choice.values()),
                        axis.figures[member.key],
                    )
                )
            yield from (_block(axis, subgroups, own, [each for each in tied if each is not own], step) for own in tied)


def _block(axis: Axis, subgroups: Ints, own: _Tied, others: list[_Tied], step: float) -> Block:
    breakdown, graph = own.breakdown, own.breakdown.estimates.graph
    assert axis.attribute is not None
    possible = graph.space.meets(graph.rows[subgroups], axis.attribute, axis.stretches)
    kind, first = number_rows(possible.view(np.int8))
    stated, allowed = np.full((2, len(subgroups), own.value.shape[2]), np.nan)
    for index, vertices in enumerate(possible[first]):
        at = kind == index
        sources = [(each.figures, each.value[at]) for each in others if not each.breakdown.numeric]
        if breakdown.numeric:
            value = own.value[at]
            lower, upper, telling = _mean_range(axis, own.figures[0], vertices, sources, step)
            for each in (each for each in others if each.breakdown.numeric):
                lower, upper, telling = (
                    np.fmax(lower, each.value[at]),
                    np.fmin(upper, each.value[at]),
                    telling | ~np.isnan(each.value[at]),
                )
        else:
            # An ordinal's bins also make the events "this bin or a lower one".
            sums = np.vstack([np.eye(len(own.figures)), np.tri(len(own.figures))[1:-1]])
            value = np.einsum("ek,skc->sec", sums, own.value[at])
            lower, upper, telling = _event_range(sums @ own.figures > 0, vertices & (axis.mass > 0), sources, step)
            lower, upper = lower - step / 2 * sums.sum(axis=1)[:, None], upper + step / 2 * sums.sum(axis=1)[:, None]
        nearest = np.where(
            telling, np.where(lower - value > value - upper, np.maximum(value, lower), np.minimum(value, upper)), np.nan
        )
        worst = np.nan_to_num(np.abs(nearest - value), nan=-1).argmax(axis=1)[:, None]
        stated[at], allowed[at] = (
            np.take_along_axis(each, worst, axis=1)[:, 0] for each in np.broadcast_arrays(value, nearest)
        )

    cases = np.flatnonzero(own.member.column >= 0)
    column = own.member.column[cases]
    stated, allowed = stated[:, cases], allowed[:, cases]
    distance = breakdown.metric.between(stated, allowed, column)
    columns = Columns(*(each[column] for each in breakdown.columns))  # type: ignore[arg-type]

    def evidence(checks: Ints, at: Ints) -> Evidence:
        def term(each: _Tied) -> Terms:
            their = each.member.column[cases[at]]
            rows = np.where(their >= 0, each.choice.chosen(checks, their), ABSENT)
            return looked_up(each.member.key[0], each.choice.lookup, np.arange(len(checks)), rows, their)

        return Evidence(
            term(own).wording, stated[checks, at, None], allowed[checks, at, None], lambda: [*map(term, [own, *others])]
        )

    status = judge(distance, columns, (np.isnan(distance), NOT_MADE), (breakdown.empty[subgroups][:, column], IS_EMPTY))
    return Block("link", columns, np.full(len(subgroups), -1), distance, status, evidence)


def _event_range(
    events: Mask, possible: Mask, sources: list[tuple[Floats, Floats]], step: float
) -> tuple[Floats, Floats, Mask]:
    """Over [subgroup, event, case]: at least the bins inside an event, at most those that it touches."""
    lower: Floats = np.where((possible & ~events).any(axis=1), 0.0, 1.0)[None, :, None]
    upper: Floats = np.where((possible & events).any(axis=1), 1.0, 0.0)[None, :, None]
    telling = lower == upper
    for figures, value in sources:
        bins = (figures > 0) & possible
        if len(bins) == 1:
            bins, value = np.vstack([bins, possible & ~bins]), np.concatenate([value, 1 - value], axis=1)
        touches, leaves = (1.0 * part @ bins.T > 0 for part in (events, ~events))
        lower = np.fmax(lower, np.einsum("eb,sbc->sec", 1.0 * (touches & ~leaves), value - step / 2))
        upper = np.fmin(upper, 1 - np.einsum("eb,sbc->sec", 1.0 * (leaves & ~touches), value - step / 2))
        telling = telling | ((touches != leaves).any(axis=1)[None, :, None] & ~np.isnan(value[:, :1]))
    return lower, upper, telling


def _mean_range(
    axis: Axis, values: Floats, possible: Mask, sources: list[tuple[Floats, Floats]], step: float
) -> tuple[Floats, Floats, Mask]:
    """A mean is the least value plus the area under P(value ≥ x), which the bins bound at every x."""
    points, rays = possible & (axis.mass > 0), values[possible & (axis.mass == 0)]
    levels = np.unique(values[points])
    least, most, _ = _event_range(values >= levels[1:, None], points, sources, step)
    lower, upper = (levels[0] + np.einsum("e,sec->sc", np.diff(levels), each)[:, None] for each in (least, most))
    lower, upper = np.where((rays < 0).any(), -np.inf, lower), np.where((rays > 0).any(), np.inf, upper)
    informed = np.any([~np.isnan(value[:, :1]) for _, value in sources], axis=0) | (not possible.all())
    return lower, upper, informed & (np.isfinite(lower) | np.isfinite(upper))
