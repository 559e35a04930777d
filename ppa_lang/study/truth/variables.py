"""What each split and target needs from a column of survey records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.kinds import Distribution, Mean, kind_of
from ppa_lang.language.spec import Attribute, Part, Spec, Split, Target
from ppa_lang.language.value_sets import HIGHEST, LOWEST, Cut, Domain, ValueSet, position

BLANK = -1
"""The stretch of a record with no value."""


@dataclass(frozen=True)
class Variable:
    """An attribute and the sets that divide it. A *stretch* lies between two neighbouring cuts of any of them."""

    attribute: Attribute
    sets: tuple[ValueSet, ...]

    @property
    def column(self) -> str:
        return self.attribute.column or self.attribute.name

    @cached_property
    def thresholds(self) -> Floats:
        """A value's stretch is the number of these that it reaches."""
        if self.attribute.domain.kind == "listed":
            return np.arange(1.0, len(self.attribute.domain.names))
        return _thresholds(sorted({cut for each in self.sets for cut in each.cuts if cut[0].is_finite()}))

    def holds(self, values: ValueSet, stretch: Ints) -> Mask:
        inside = np.searchsorted(_thresholds(values.cuts), self._members, "right") % 2 == 1
        of_stretches: Mask = np.append(inside, values.missing)
        return of_stretches[stretch]

    def part(self, parts: Sequence[Part], stretch: Ints) -> Ints:
        """Which of the parts takes each stretch, or -1."""
        every = np.append(np.arange(len(self._members)), BLANK)
        taken = np.array([self.holds(part.values or position(index), every) for index, part in enumerate(parts)])
        return np.asarray(np.where(taken.any(axis=0), taken.argmax(axis=0), -1)[stretch])

    @cached_property
    def _members(self) -> Floats:
        """A number in each stretch."""
        return np.append(np.nextafter(self.thresholds[:1], -np.inf) if len(self.thresholds) else 0, self.thresholds)


def _thresholds(cuts: Sequence[Cut]) -> Floats:
    return np.array([math.nextafter(float(at), math.inf) if after else float(at) for at, after in cuts])


def of_split(spec: Spec, split: Split) -> Variable:
    if split.attribute is None:
        return _listed(split.name, split.branches)
    return Variable(spec.attributes[split.attribute], tuple(each.values or ValueSet() for each in split.branches))


def of_target(spec: Spec, target: Target) -> list[Variable]:
    """A target with no attribute is read from the column of its name, and an option from `target.option`."""
    if target.attribute:
        sets = [target.event, *(each.values for each in target.outcomes)]
        return [Variable(spec.attributes[target.attribute], tuple(each for each in sets if each is not None))]
    if isinstance(kind_of(target), Mean):
        low, high = target.bounds
        cuts = max((Decimal(low), 0), LOWEST), min((Decimal(high), 1), HIGHEST)
        return [Variable(Attribute(target.name, Domain("real", ValueSet(cuts, True))), ())]
    if isinstance(kind_of(target), Distribution):
        return [_listed(target.name, target.outcomes)]
    names = [f"{target.name}.{each.name}" for each in target.outcomes] or [target.name]
    return [_listed(name, (Part("0"), Part("1"))) for name in names]


def figures_of(target: Target, variable: Variable, stretch: Ints) -> Floats:
    """Over [item, entry], 1 where the event or the outcome holds. NaN where a blank leaves that open."""
    if isinstance(kind_of(target), Distribution):
        part = variable.part(target.outcomes, stretch)[:, None]
        return np.where(part < 0, np.nan, part == np.arange(len(target.outcomes)))
    if target.event is None:
        return np.where(stretch == BLANK, np.nan, stretch)[:, None]
    return variable.holds(target.event, stretch)[:, None].astype(np.float64)


def _listed(name: str, parts: Sequence[Part]) -> Variable:
    values = ValueSet(((Decimal(0), 0), (Decimal(len(parts)), 0)), missing=True)
    return Variable(Attribute(name, Domain("listed", values, tuple(part.name for part in parts))), ())
