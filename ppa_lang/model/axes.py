"""The values that one member of the population can have for a target, or for several that go together.

A *vertex* is such a value: an outcome, or one end of a stretch of an attribute's values. Any distribution over a
stretch has the mean of some mix of its ends. A *ray* stands for an end at infinity: it moves a mean and has no mass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING

import numpy as np

from ppa_arrays.grouping import Floats, Mask, ratio
from ppa_lang.language.events import Atom, Variable
from ppa_lang.language.spec import Attribute, Spec, Target
from ppa_lang.language.value_sets import MISSING, Domain, ValueSet

if TYPE_CHECKING:
    from ppa_lang.graph.circuit import Circuit
    from ppa_lang.graph.logic import Logic

Key = tuple[str, str]
"""A target, with the option if it is a `probability each`."""


@dataclass(frozen=True)
class Axis:
    """Vertices that share out each cell's mass. `figures` are over [entry, vertex]."""

    mass: Floats
    figures: dict[Key, Floats]
    attribute: str | None = None
    stretches: tuple[ValueSet, ...] = ()
    """Each vertex's values, if they are an attribute's. `attribute` is set if splits on it rule vertices out."""
    values: Floats | None = None
    """If a mean is taken, each vertex's number."""
    whole: bool = False
    """Whether those numbers are integers, and so is every member's."""
    split: str | None = None
    """If set, the stretches are sets of its branches, and only events speak of them."""
    conditions: dict[Key, Floats] = field(default_factory=dict)
    """Over [1, vertex], for conditional probabilities. Their figures are of the event and the condition together."""
    pieces: dict[Variable, list[tuple[ValueSet, Floats]]] = field(default_factory=dict)
    """For each split and attribute that its events speak of: sets of values, each with the vertices that have it."""
    logic: Logic | None = None
    """If set, the vertices are its kinds of world."""
    unlisted: Circuit | None = None
    """If set, they are instead the mass and these events, whose totals must be those of some of its worlds."""

    @property
    def variable(self) -> Variable | None:
        if self.split:
            return Variable("split", self.split)
        return Variable("attribute", self.attribute) if self.attribute else None

    @property
    def is_ray(self) -> Mask:
        return np.asarray((self.mass == 0) & (self.values is not None))

    @cached_property
    def in_stretch(self) -> Mask:
        """Over [stretch, vertex]. Without stretches, all the vertices are of one stretch."""
        if not self.stretches:
            return np.ones((1, len(self.mass)), np.bool_)
        return np.array([[own == each for own in self.stretches] for each in dict.fromkeys(self.stretches)])

    def size(self, typical: Floats) -> Floats:
        """Over [vertex, case], how much of it moves a mean by about `typical`; for a point, at most 1."""
        if self.values is None:
            return np.ones((len(self.mass), len(typical)))
        magnitude = np.abs(self.values)
        nearest_to_0 = np.where(self.in_stretch & (self.mass > 0), magnitude, np.inf).min(axis=1) @ self.in_stretch
        typical = np.where(typical > 0, typical, (magnitude * self.mass).max() or 1)
        size = ratio(np.maximum(typical, nearest_to_0[:, None]), magnitude[:, None], 1)
        return np.where(self.mass[:, None] > 0, np.minimum(size, 1), size)

    def rays_in(self, events: Floats) -> Floats:
        """Over [event, vertex], 1 for the rays of the stretches that each event holds."""
        held = events @ self.in_stretch.T > 0
        return np.asarray((held @ self.in_stretch) & self.is_ray, np.float64)


def is_whole(spec: Spec, target: Target) -> bool:
    """Whether it is the mean of integers."""
    if target.kind != "numeric" or not target.attribute:
        return False
    attribute = spec.attributes[target.attribute]
    return attribute.domain.kind == "integer" and (
        attribute.default in (None, "missing") or Decimal(attribute.default or 0) % 1 == 0
    )


def least_variance(mean: Floats, whole: bool) -> Floats:
    """Integers vary least when all are one of the two around their mean."""
    above = np.nan_to_num(mean) % 1
    return np.asarray(above * (1 - above) * whole)


def own_axis(spec: Spec, target: Target, key: Key) -> Axis:
    if target.kind == "numeric":
        mass, value = _ends(*target.bounds)
        return Axis(np.array(mass), {key: np.array([value])}, values=np.array(value), whole=is_whole(spec, target))
    figures = np.eye(2)[:1] if target.kind == "probability" else np.eye(len(target.outcomes))
    return Axis(np.ones(figures.shape[1]), {key: figures})


def logic_axis(logic: Logic) -> Axis:
    """A vertex is a kind of world, if those can be listed."""
    events = len(logic.measured.events)
    holds = np.eye(1 + events) if logic.table is None else np.vstack([np.ones(logic.table.shape[1]), logic.table])
    axis, first = Axis(holds[0], {}, logic=logic, unlisted=logic.measured if logic.table is None else None), 1
    for variable, measured in logic.figures.items():
        own, first = holds[first : first + len(measured)], first + len(measured)
        if variable.kind != "target":
            axis.pieces[variable] = [(atom.values, row) for atom, row in zip(measured, own) if isinstance(atom, Atom)]
        elif logic.spec.figure(variable.name).condition:
            axis.figures[variable.name, ""], axis.conditions[variable.name, ""] = own[:1], own[1:]
        else:
            axis.figures[variable.name, variable.option] = own
    return axis


def split_axis(name: str, pieces: Sequence[ValueSet]) -> Axis:
    return Axis(np.ones(len(pieces)), {}, stretches=tuple(pieces), split=name)


def linked_axes(spec: Spec, in_events: dict[str, list[ValueSet]]) -> list[Axis]:
    """`in_events` has the sets of values that events tell apart, by attribute."""
    tied: dict[str, list[Target]] = {name: [] for name in in_events}
    for target in spec.targets.values():
        if target.attribute:
            tied.setdefault(target.attribute, []).append(target)
    axes = []
    for name, targets in tied.items():
        attribute = spec.attributes[name]
        cuts = [branch.values for split in spec.splits.values() if split.attribute == name for branch in split.branches]
        domain, is_mean = attribute.domain, [target.kind == "numeric" for target in targets]
        if domain.values.missing and attribute.default in (None, "missing"):
            # Bins and splits say nothing of a mean that leaves out those with no value.
            present = replace(attribute, domain=replace(domain, values=domain.values - MISSING))
            if any(is_mean) and _has_gaps(present):
                axis = _attribute_axis(spec, present, list(compress(targets, is_mean)), [])
                axes.append(replace(axis, attribute=None))
            targets = [target for target in targets if target.kind != "numeric"]
        elif any(is_mean) and _has_gaps(attribute):
            cuts.append(domain.values)
        if len(targets) > 1 or (targets and cuts) or name in in_events:
            axes.append(_attribute_axis(spec, attribute, targets, [*filter(None, cuts), *in_events.get(name, ())]))
    return axes


def _has_gaps(attribute: Attribute) -> bool:
    """A mean that lies in a gap between the values needs a variance to get there."""
    return len(attribute.domain.values.cuts) > 2


def _attribute_axis(spec: Spec, attribute: Attribute, targets: Sequence[Target], cuts: Sequence[ValueSet]) -> Axis:
    domain, default = attribute.domain, attribute.default
    events = {
        target.name: [target.event]
        if target.event is not None
        else [outcome.values or ValueSet() for outcome in target.outcomes]
        for target in targets
    }
    places = sorted(
        {cut for each in (domain.values, *cuts, *(e for sets in events.values() for e in sets)) for cut in each.cuts}
    )
    stretches = [stretch for ends in pairwise(places) if (stretch := ValueSet(ends)) & domain.values] + [
        MISSING
    ] * domain.values.missing
    has_mean = any(target.kind == "numeric" for target in targets)
    vertices: list[tuple[ValueSet, float, float]] = []
    for stretch in stretches:
        if not has_mean:
            vertices.append((stretch, 1, 0))
        else:
            ends = Domain(domain.kind, stretch).bounds() if stretch.cuts else (float(Decimal(default or 0)),) * 2
            vertices += [(stretch, *each) for each in zip(*_ends(*ends))]
    mass, value = (np.array([vertex[index] for vertex in vertices], np.float64) for index in (1, 2))
    figures = {
        (target.name, ""): value[None]
        if target.kind == "numeric"
        else mass * np.array([[bool(vertex[0] & event) for vertex in vertices] for event in events[target.name]])
        for target in targets
    }
    whole = any(is_whole(spec, target) for target in targets)
    return Axis(mass, figures, attribute.name, tuple(each[0] for each in vertices), value if has_mean else None, whole)


def _ends(low: float, high: float) -> tuple[list[float], list[float]]:
    """The masses and values of an interval's vertices and rays.

    Where it holds 0, that is a vertex too, so that a small mean need not be the difference of two large ends.
    """
    points = sorted({end for end in (low, high, min(max(0.0, low), high)) if math.isfinite(end)})
    rays = [math.copysign(1, end) for end in (low, high) if math.isinf(end)]
    return [1.0] * len(points) + [0.0] * len(rays), points + rays
