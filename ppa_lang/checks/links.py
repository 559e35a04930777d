"""Targets that are tied to one attribute must agree with each other, and with the splits that cut it.

Arrays are over [subgroup, entry, case].
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows
from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Evidence, Terms, judged, looked_up
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.kinds import Mean
from ppa_lang.estimates.lookup import ABSENT
from ppa_lang.model.axes import Axis
from ppa_lang.model.groups import Group, Member


class _Bins(NamedTuple):
    """Another target's probabilities, and which vertices each is of."""

    vertices: Mask
    value: Floats


class _Limits(NamedTuple):
    lower: Floats
    upper: Floats
    binding: Mask
    """Whether they rule out any value."""


class _Linked:
    def __init__(self, member: Member, breakdown: Breakdown, axis: Axis, subgroups: Ints) -> None:
        self.member, self.breakdown, self.figures = member, breakdown, axis.figures[member.key]
        self.is_mean = isinstance(breakdown.kind, Mean)
        self.choice = breakdown.centre.choice(subgroups)
        self.value = member.of_cases(self.choice.values())

    def bins(self, at: Mask, points: Mask) -> _Bins:
        """A probability has two: its event, and the rest."""
        vertices, value = (self.figures > 0) & points, self.value[at]
        if len(vertices) > 1:
            return _Bins(vertices, value)
        return _Bins(np.vstack([vertices, points & ~vertices]), np.concatenate([value, 1 - value], axis=1))

    def terms(self, checks: Ints, cases: Ints) -> Terms:
        columns = self.member.column[cases]
        rows = np.where(columns >= 0, self.choice.chosen(checks, columns), ABSENT)
        return looked_up(self.member.key[0], self.choice.lookup, rows, columns)


def links(group: Group, breakdowns: Mapping[int, Breakdown], step: float) -> Iterator[Block]:
    for axis in group.family.axes:
        members = [member for member in group.members if member.key in axis.figures]
        if axis.attribute and members:
            subgroups = np.unique(np.concatenate([member.panel.subgroup for member in members]))
            linked = [_Linked(member, breakdowns[id(member.panel)], axis, subgroups) for member in members]
            graph = linked[0].breakdown.estimates.graph
            possible = graph.space.meets(graph.rows[subgroups], axis.attribute, axis.stretches)
            for own in linked:
                others = [each for each in linked if each is not own]
                yield _block(subgroups, own, others, _worst_entries(axis, possible, own, others, step))


def _block(subgroups: Ints, own: _Linked, others: list[_Linked], worst: Floats) -> Block:
    breakdown, cases = own.breakdown, np.flatnonzero(own.member.column >= 0)
    column, (stated, allowed) = own.member.column[cases], worst[..., cases]
    if isinstance(breakdown.kind, Mean):
        distance = breakdown.kind.take(column).distance(stated, allowed)
    else:
        distance = np.abs(stated - allowed)[:, 0]

    def evidence(checks: Ints, at: Ints) -> Evidence:
        terms = [each.terms(checks, cases[at]) for each in (own, *others)]
        return Evidence(terms[0].wording, stated[checks, :, at], allowed[checks, :, at], terms)

    lacking = (np.isnan(distance), NOT_MADE), (breakdown.empty[subgroups][:, column], IS_EMPTY)
    return judged("link", breakdown.columns.take(column), distance, evidence, *lacking)


def _worst_entries(axis: Axis, possible: Mask, own: _Linked, others: list[_Linked], step: float) -> Floats:
    """The stated figure that is furthest outside its limits, stacked on the nearest that they allow."""
    worst = np.full((2, len(possible), 1, own.value.shape[2]), np.nan)
    pattern, first = number_rows(possible.view(np.int8))
    for index, vertices in enumerate(possible[first]):
        at, points = pattern == index, vertices & (axis.mass > 0)
        bins = [each.bins(at, points) for each in others if not each.is_mean]
        if own.is_mean:
            value, limits = own.value[at], _mean_limits(axis, own.figures[0], vertices, bins, step)
            for mean in (each.value[at] for each in others if each.is_mean):
                binding = limits.binding | ~np.isnan(mean)
                limits = _Limits(np.fmax(limits.lower, mean), np.fmin(limits.upper, mean), binding)
        else:
            # An ordinal's bins also make the events "this bin or a lower one".
            sums = np.vstack([np.eye(len(own.figures)), np.tri(len(own.figures))[1:-1]])
            value, error = sums @ own.value[at], step / 2 * sums.sum(axis=1)[:, None]
            lower, upper, binding = _event_limits(sums @ own.figures > 0, points, bins, step)
            limits = _Limits(lower - error, upper + error, binding)
        too_low = limits.lower - value > value - limits.upper
        nearest = np.where(too_low, np.maximum(value, limits.lower), np.minimum(value, limits.upper))
        nearest = np.where(limits.binding, nearest, np.nan)
        entry = np.nan_to_num(np.abs(nearest - value), nan=-1).argmax(axis=1, keepdims=True)
        worst[:, at] = [np.take_along_axis(each, entry, axis=1) for each in (value, nearest)]
    return worst


def _event_limits(events: Mask, points: Mask, others: list[_Bins], step: float) -> _Limits:
    """An event has at least the bins inside it, and at most what the bins outside it leave."""
    lower: Floats = np.where((points & ~events).any(axis=1), 0.0, 1.0)[None, :, None]
    upper: Floats = np.where((points & events).any(axis=1), 1.0, 0.0)[None, :, None]
    binding = lower == upper
    for vertices, value in others:
        touches, leaves = events @ vertices.T, ~events @ vertices.T
        lower = np.fmax(lower, (touches & ~leaves) @ (value - step / 2))
        upper = np.fmin(upper, 1 - (leaves & ~touches) @ (value - step / 2))
        binding = binding | ((touches != leaves).any(axis=1)[:, None] & ~np.isnan(value[:, :1]))
    return _Limits(lower, upper, binding)


def _mean_limits(axis: Axis, values: Floats, possible: Mask, others: list[_Bins], step: float) -> _Limits:
    """A mean is the least value plus the area under P(value ≥ x), which the bins bound at every x."""
    points = possible & (axis.mass > 0)
    levels = np.unique(values[points])
    least, most, _ = _event_limits(values >= levels[1:, None], points, others, step)
    lower, upper = (levels[0] + np.diff(levels)[None] @ each for each in (least, most))
    for ray in np.flatnonzero(possible & ~points):
        # An open end lifts the limit on its side, unless its bin is stated as 0.
        stretch = np.array([each == axis.stretches[ray] for each in axis.stretches])
        closed = np.any([each.value[:, each.vertices @ stretch] == 0 for each in others], axis=0)
        if values[ray] < 0:
            lower = np.where(closed, lower, -np.inf)
        else:
            upper = np.where(closed, upper, np.inf)
    narrowed = np.any([~np.isnan(each.value[:, :1]) for each in others], axis=0) | (not possible.all())
    return _Limits(lower, upper, narrowed & (np.isfinite(lower) | np.isfinite(upper)))
