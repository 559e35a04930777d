"""Subgroups as sets.

A subgroup is a row with one column for each attribute that a split cuts (a split without an attribute brings its
own). The entry is a *state*: the number of a set of that attribute's values, 0 being all of them. Two wordings name
one subgroup exactly when they give the same row.
"""

import bisect
import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints, Mask, number, offsets, spans
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.language.events import positions
from ppa_lang.language.spec import Attribute, Condition, Spec, Split
from ppa_lang.language.value_sets import ValueSet, all_cuts, as_bits

STATE = np.uint16
NO_CONDITION = -1
"""Pads a wording, which is a row of conditions' numbers in the order in which they were put."""


class Division(NamedTuple):
    """The result of splitting subgroups: which requests divided anything, and their children one after another."""

    divided: Ints
    arity: Ints
    rows: Ints
    conditions: Ints


class Space:
    """The attributes and conditions of a spec, by number."""

    def __init__(self, spec: Spec) -> None:
        self.splits = list(spec.splits.values())
        self.split_number = {split.name: index for index, split in enumerate(self.splits)}
        self.conditions = [Condition(split.name, branch.name) for split in self.splits for branch in split.branches]
        self.condition_number = {condition: index for index, condition in enumerate(self.conditions)}
        arities = np.array([len(split.branches) for split in self.splits], np.int64)
        self.first_condition = offsets(arities)
        self.split_of = np.repeat(np.arange(len(self.splits)), arities)

        by_axis: dict[tuple[bool, str], list[Split]] = {}
        for split in self.splits:
            by_axis.setdefault(split.axis, []).append(split)
        self._attributes, self._by_axis = dict(spec.attributes), by_axis
        self.axis_names = [name for _, name in by_axis]
        self.axis_of = np.zeros(len(self.splits), np.int64)
        self._bits: list[list[int]] = []
        self._states: list[dict[int, int]] = []
        self._state_of = np.zeros(len(self.conditions), np.int64)
        for axis, splits in enumerate(by_axis.values()):
            whole, *branches = _as_bits(spec, splits)
            self._bits.append([whole])
            self._states.append({whole: 0, 0: -1})
            conditions = [self.condition_number[Condition(s.name, b.name)] for s in splits for b in s.branches]
            self._state_of[conditions] = [self.state(axis, bits) for bits in branches]
            self.axis_of[[self.split_number[split.name] for split in splits]] = axis
        self.within = self.wordings([split.within for split in self.splits])

    def copy(self) -> Space:
        """One that numbers further states without changing this one."""
        other = copy.copy(self)
        other._bits = [bits.copy() for bits in self._bits]
        other._states = [states.copy() for states in self._states]
        return other

    @property
    def axes(self) -> int:
        return len(self._bits)

    def everyone(self, count: int = 1) -> Ints:
        return np.zeros((count, self.axes), STATE)

    def bits(self, axis: int, state: int) -> int:
        """The state's values, one bit for each stretch that no split cuts further."""
        return self._bits[axis][state]

    def state(self, axis: int, bits: int) -> int:
        """The number of this set of values, or -1 for the empty one."""
        state = self._states[axis].setdefault(bits, len(self._bits[axis]))
        if state == len(self._bits[axis]):
            if state > np.iinfo(STATE).max:
                raise LimitError(f"the splits on `{self.axis_names[axis]}` make more than 65,535 sets of its values")
            self._bits[axis].append(bits)
        return state

    def wordings(self, lists: Sequence[Sequence[Condition]]) -> Ints:
        wordings = np.full((len(lists), max(map(len, lists), default=0)), NO_CONDITION, np.int32)
        for wording, conditions in zip(wordings, lists):
            wording[: len(conditions)] = [self.condition_number[condition] for condition in conditions]
        return wordings

    @cached_property
    def context(self) -> list[set[int]]:
        """For each axis, the other axes that its splits lie within."""
        context: list[set[int]] = [set() for _ in range(self.axes)]
        for axis, within in zip(self.axis_of.tolist(), self.within):
            context[axis] |= set(self.axis_of[self.split_of[within[within >= 0]]].tolist()) - {axis}
        return context

    def narrow(self, rows: Ints, wordings: Ints) -> tuple[Ints, Mask]:
        """Each subgroup under further conditions, and whether anyone can meet them."""
        rows, exists = rows.copy(), np.ones(len(rows), np.bool_)
        for conditions in wordings.T:
            index = np.flatnonzero(conditions >= 0)
            conditions = conditions[index]
            for implied in (conditions, *self.within[self.split_of[conditions]].T):
                at, implied = index[implied >= 0], implied[implied >= 0]
                axes, states = self._meet(rows, at, implied)
                exists[at[states < 0]] = False
                rows[at, axes] = np.maximum(states, 0)
        return rows, exists

    def divide(self, rows: Ints, index: Ints, splits: Ints) -> Division:
        """Splits `rows[index]` by `splits`, where the split exists in that subgroup and leaves more than one child."""
        applies = np.arange(len(index))
        for within in self.within.T:
            bound = applies[within[splits[applies]] >= 0]
            axes, states = self._meet(rows, index[bound], within[splits[bound]])
            applies = np.setdiff1d(applies, bound[states != rows[index[bound], axes]], assume_unique=True)
        division = self.cut(rows, index[applies], self.axis_of[splits[applies]], splits[applies], self._branches)
        return division._replace(divided=applies[division.divided])

    def cut(
        self, rows: Ints, index: Ints, axes: Ints, ways: Ints, parts: Callable[[int], Sequence[tuple[int, int]]]
    ) -> Division:
        """Splits `rows[index]` along `axes`. `parts(way)` gives each part's label and bits."""
        current = rows[index, axes]
        kind, first = number(ways, current)
        options = [
            [(label, self.state(axis, met)) for label, bits in parts(way) if (met := bits & self._bits[axis][state])]
            for way, axis, state in zip(ways[first].tolist(), axes[first].tolist(), current[first].tolist())
        ]
        counts = np.array([len(children) for children in options], np.int64)
        labels, states = np.array([child for children in options for child in children], np.int64).reshape(-1, 2).T
        divided = np.flatnonzero(counts[kind] > 1)
        arity = counts[kind[divided]]
        if int(arity.sum()) * self.axes > 2 * limits.SUBGROUPS_BY_ATTRIBUTES:
            raise LimitError(f"more than {limits.SUBGROUPS_BY_ATTRIBUTES:,} subgroups × attributes")
        owner, option = spans(offsets(counts)[kind[divided]], arity)
        children = rows[index[divided][owner]]
        children[np.arange(len(owner)), axes[divided][owner]] = states[option]
        return Division(divided, arity, children, labels[option])

    def holds(self, outer: Ints, inner: Ints) -> Mask:
        """Whether each outer subgroup contains the inner one."""
        index, axes = np.nonzero((outer != 0) & (outer != inner))
        holds = np.ones(len(outer), np.bool_)
        holds[index[self._intersect(axes, outer[index, axes], inner[index, axes]) != inner[index, axes]]] = False
        return holds

    def meets(self, rows: Ints, attribute: str, stretches: Sequence[ValueSet]) -> Mask:
        """Over [subgroup, stretch], whether a member can have a value there. No split may cut a stretch."""
        if (False, attribute) not in self._by_axis:
            return np.ones((len(rows), len(stretches)), np.bool_)
        axis, cuts = (
            list(self._by_axis).index((False, attribute)),
            all_cuts(_value_sets(self._attributes, self._by_axis[False, attribute])),
        )
        places = [bisect.bisect_right(cuts, stretch.cuts[0]) if stretch.cuts else 0 for stretch in stretches]
        states, inverse = np.unique(rows[:, axis], return_inverse=True)
        met = [[self._bits[axis][state] >> place & 1 for place in places] for state in states.tolist()]
        return np.array(met, np.bool_).reshape(len(states), len(places))[inverse]

    def meets_branches(self, rows: Ints, split: str, pieces: Sequence[ValueSet]) -> Mask:
        """The same for sets of the branches of a split that has no attribute."""
        axis = int(self.axis_of[self.split_number[split]])
        bits = [sum(1 << index for index in positions(piece)) for piece in pieces]
        states, inverse = np.unique(rows[:, axis], return_inverse=True)
        return np.array([[bool(self._bits[axis][state] & own) for own in bits] for state in states.tolist()])[inverse]

    def describe(self, rows: Ints) -> Ints:
        """A wording for subgroups that nothing has worded: on each axis, the conditions that hold throughout."""
        wordings: Ints = np.zeros((len(rows), 0), np.int32)
        for axis in np.flatnonzero(rows.any(axis=0)).tolist():
            states, inverse = np.unique(rows[:, axis], return_inverse=True)
            branches = [
                branch for split in np.flatnonzero(self.axis_of == axis).tolist() for branch in self._branches(split)
            ]
            holding = [
                [self.conditions[condition] for condition, bits in branches if not self._bits[axis][state] & ~bits]
                for state in states.tolist()
            ]
            wordings = followed_by(wordings, self.wordings(holding)[inverse])
        return wordings

    def ranks(self, rows: Ints) -> Ints:
        """A number that is larger for a subgroup than for any that holds it."""
        ranks = np.zeros(len(rows), np.int64)
        for bits, states in zip(self._bits, rows.T):
            sizes = [-each.bit_count() for each in bits]
            ranks += np.unique(sizes, return_inverse=True)[1][states]
        return ranks

    def _branches(self, split: int) -> list[tuple[int, int]]:
        conditions = range(self.first_condition[split], self.first_condition[split + 1])
        return [(condition, self._bits[self.axis_of[split]][self._state_of[condition]]) for condition in conditions]

    def _meet(self, rows: Ints, index: Ints, conditions: Ints) -> tuple[Ints, Ints]:
        """The axis of each condition, and the state that it leaves `rows[index]` in there."""
        axes, states = self.axis_of[self.split_of[conditions]], self._state_of[conditions]
        current = rows[index, axes]
        if len(hard := np.flatnonzero((current != 0) & (current != states))):
            states[hard] = self._intersect(axes[hard], current[hard], states[hard])
        return axes, states

    def _intersect(self, axes: Ints, ones: Ints, others: Ints) -> Ints:
        kind, first = number(axes, ones, others)
        triples = zip(*(column[first].tolist() for column in (axes, ones, others)))
        met = [self.state(axis, self._bits[axis][one] & self._bits[axis][other]) for axis, one, other in triples]
        return np.array(met, np.int64)[kind]


def _as_bits(spec: Spec, splits: Sequence[Split]) -> list[int]:
    """All the values of the splits' attribute, then each branch's."""
    if splits[0].attribute is None:
        count = len(splits[0].branches)
        return [(1 << count) - 1, *(1 << index for index in range(count))]
    return as_bits(_value_sets(spec.attributes, splits))


def _value_sets(attributes: dict[str, Attribute], splits: Sequence[Split]) -> list[ValueSet]:
    domain = attributes[splits[0].attribute or ""].domain
    return [domain.values, *(branch.values or ValueSet() for split in splits for branch in split.branches)]


def widened(wordings: Ints, width: int) -> Ints:
    padding = np.full((len(wordings), width - wordings.shape[1]), NO_CONDITION, wordings.dtype)
    return np.hstack([wordings, padding])


def stacked_wordings(*parts: Ints) -> Ints:
    width = max(part.shape[1] for part in parts)
    return np.concatenate([widened(part, width) for part in parts])


def lengths(wordings: Ints) -> Ints:
    counts: Ints = np.count_nonzero(wordings >= 0, axis=1)
    return counts


def followed_by(wordings: Ints, more: Ints) -> Ints:
    """Each wording, then its row of further conditions."""
    used, added = lengths(wordings), lengths(more)
    result = widened(wordings, max(wordings.shape[1], int((used + added).max(initial=0))))
    for position, conditions in enumerate(more.T):
        index = np.flatnonzero(conditions >= 0)
        result[index, used[index] + position] = conditions[index]
    return result
