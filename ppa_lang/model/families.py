"""Targets that constrain each other, through an attribute, events or rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.language.spec import Requirement, Spec
from ppa_lang.model.axes import Axis, Key, linked_axes, logic_axis, own_axis, split_axis


@dataclass(frozen=True)
class Family:
    axes: tuple[Axis, ...]
    rules: tuple[Requirement, ...] = ()

    @property
    def keys(self) -> list[Key]:
        return [key for axis in self.axes for key in axis.figures]

    @property
    def axis_of_vertex(self) -> Ints:
        return np.repeat(np.arange(len(self.axes)), [len(axis.mass) for axis in self.axes])

    def padded(self, index: int, vectors: Floats) -> Floats:
        """From one axis's vertices to all."""
        wide = np.zeros((len(vectors), len(self.axis_of_vertex)))
        wide[:, self.axis_of_vertex == index] = vectors
        return wide

    @property
    def masses(self) -> Floats:
        """Over [axis, vertex]. Each row counts every member once."""
        return np.vstack([self.padded(index, axis.mass[None]) for index, axis in enumerate(self.axes)])

    @property
    def is_ray(self) -> Mask:
        return np.concatenate([axis.is_ray for axis in self.axes])

    @cached_property
    def ties(self) -> Floats:
        """Over [tie, vertex], totals that are 0 in every cell: the axes agree on its mass, and on each piece's."""
        return np.vstack([self.masses[1:] - self.masses[0], *((own - theirs)[1:] for own, theirs in self.pieces)])

    @cached_property
    def pieces(self) -> list[tuple[Floats, Floats]]:
        """For each split or attribute in events, over [piece, vertex]: its worlds, and its own axis's vertices."""
        found, place = [], {axis.variable: index for index, axis in enumerate(self.axes)}
        for index, axis in enumerate(self.axes):
            for variable, pieces in axis.pieces.items():
                sets, rows = zip(*pieces)
                inside = np.array([[bool(own & each) for own in self.axes[place[variable]].stretches] for each in sets])
                theirs = self.padded(place[variable], 1.0 * inside) * self.masses[place[variable]]
                found.append((self.padded(index, np.array(rows)), theirs))
        return found

    @property
    def is_unlisted(self) -> bool:
        return any(axis.unlisted for axis in self.axes)

    def is_conditional(self, key: Key) -> bool:
        return key in self.axes[self.axis_of(key)].conditions

    def divisor(self, key: Key) -> Floats:
        """Over [1, vertex], what a figure's total is divided by: its condition's mass, else everyone's."""
        index = self.axis_of(key)
        return self.padded(index, self.axes[index].conditions[key]) if self.is_conditional(key) else self.masses[:1]

    def axis_of(self, key: Key) -> int:
        return next(index for index, axis in enumerate(self.axes) if key in axis.figures)

    def figures(self, key: Key) -> Floats:
        index = self.axis_of(key)
        return self.padded(index, self.axes[index].figures[key])


NO_TARGET = Family((Axis(np.ones(1), {}),))


def key_of(spec: Spec, target: str, outcome: str) -> tuple[Key, int]:
    """A rule's quantity as a member of a family, and its entry there."""
    found = spec.figure(target)
    if found.kind == "probability":
        return (target, outcome), 0
    return (target, ""), found.entries.index(outcome)


def families(spec: Spec) -> list[Family]:
    """Only the targets that a link, an event or a rule bears on. Every other stands alone."""
    groups = _without_rules(spec)
    for rule in spec.requirements:
        keys = {
            key_of(spec, quantity.target, quantity.outcome)[0]
            for quantity, _ in rule.terms
            if quantity.target != "share"
        }
        if not keys:
            continue
        joined = [group for group in groups if keys & set(group.keys)]
        alone = sorted(keys.difference(*(group.keys for group in joined)))
        axes = (
            *(axis for group in joined for axis in group.axes),
            *(own_axis(spec, spec.targets[key[0]], key) for key in alone),
        )
        groups = [group for group in groups if not keys & set(group.keys)]
        groups.append(Family(axes, (*(each for group in joined for each in group.rules), rule)))
    return groups


def _without_rules(spec: Spec) -> list[Family]:
    """Related events come with the axes of the splits and attributes that they speak of."""
    of_events: list[Axis] = []
    if spec.has_logic:
        from ppa_lang.graph.logic import logics

        of_events = [logic_axis(each) for each in logics(spec)]
    sets = {variable: [own for own, _ in pieces] for axis in of_events for variable, pieces in axis.pieces.items()}
    others = linked_axes(spec, {variable.name: own for variable, own in sets.items() if variable.kind == "attribute"})
    others += [split_axis(variable.name, own) for variable, own in sets.items() if variable.kind == "split"]
    by_variable = {axis.variable: axis for axis in others}
    related = [Family((axis, *(by_variable[variable] for variable in axis.pieces))) for axis in of_events]
    return [*(Family((axis,)) for axis in others if axis.variable not in sets), *related]


def ruled_family(spec: Spec) -> Family:
    """Every target that a rule bears on, as one family."""
    axes = tuple(axis for family in families(spec) if family.rules for axis in family.axes)
    return Family(axes or NO_TARGET.axes, spec.requirements)


def share_rules(spec: Spec) -> tuple[Requirement, ...]:
    return tuple(rule for rule in spec.requirements if all(quantity.target == "share" for quantity, _ in rule.terms))
