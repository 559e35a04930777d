"""A spec with every name resolved."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ppa_lang.language.diagnostics import Diagnostic, Source, Span
from ppa_lang.language.events import Event
from ppa_lang.language.value_sets import Domain, ValueSet

DEFAULT_TOLERANCE = 0.02
MOMENTS = ("mean", "sd", "variance")
"""What a dump can say of a numeric target."""

SIZES = ("share", "count")
"""What a dump has in place of a target, for the size of a subgroup."""

TargetKind = Literal["probability", "ordinal", "nominal", "numeric"]


class Condition(NamedTuple):
    split: str
    branch: str


@dataclass(frozen=True)
class Attribute:
    name: str
    domain: Domain
    column: str | None = None
    default: str | None = None


@dataclass(frozen=True)
class Part:
    """A branch of a split, or an outcome of a target. It has values if its owner is tied to an attribute."""

    name: str
    values: ValueSet | None = None
    wording: str | None = None


@dataclass(frozen=True)
class Split:
    name: str
    branches: tuple[Part, ...]
    attribute: str | None = None
    within: tuple[Condition, ...] = ()
    """The subgroup in which the split exists, with every condition that those in the spec imply, outermost first."""

    @property
    def axis(self) -> tuple[bool, str]:
        """What it cuts: its attribute, or with none, one of its own."""
        return not self.attribute, self.attribute or self.name


@dataclass(frozen=True)
class Target:
    name: str
    kind: TargetKind
    outcomes: tuple[Part, ...] = ()
    """Of a probability, the options of `probability each`."""
    off_scale: frozenset[str] = frozenset()
    attribute: str | None = None
    event: ValueSet | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    scale: float | None = None
    within: tuple[Condition, ...] = ()
    wording: str | None = None
    tolerance: float | None = None
    definition: Event | None = None
    condition: Event | None = None
    """It is the probability of its `definition`, given this. One attribute's values alone are its `event` instead."""
    text: str = field(default="", compare=False)
    """The definition and the condition, as the spec has them."""

    @property
    def entries(self) -> tuple[str, ...]:
        """What the `outcome` column of a dump may hold for this target."""
        if self.kind == "numeric":
            return MOMENTS
        return tuple(outcome.name for outcome in self.outcomes) or ("",)


@dataclass(frozen=True)
class Structure:
    """A tree or a lattice."""

    name: str
    kind: Literal["tree", "lattice"]
    splits: tuple[str, ...]
    depth: int
    span: Span = field(compare=False)


class Quantity(NamedTuple):
    """A figure that a rule speaks of: a target's outcome in the subgroup `given`, or the share of it that `part` is."""

    target: str
    outcome: str
    given: tuple[Condition, ...]
    part: tuple[Condition, ...]


@dataclass(frozen=True)
class Requirement:
    """Σ coefficient × quantity + constant is at least 0, or if `equal`, is 0."""

    terms: tuple[tuple[Quantity, float], ...]
    constant: float
    equal: bool
    text: str = field(compare=False)
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Law:
    """A rule that an event holds of every member."""

    event: Event
    text: str = field(compare=False)
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Column:
    """What a column of a file holds."""

    name: str
    role: str
    """`figure`, `split`, `ignore`, or the name of a column of the long layout."""
    figure: Quantity | None = None
    """Its target may also be `count`. A `share` with no `part` is that of the row's subgroup."""
    splits: tuple[str, ...] = ()
    percent: bool = False


@dataclass(frozen=True)
class Spec:
    """What `load` and `parse` give: a spec without errors, with its `splits` and `targets` by name, and its `warnings`.

    Two specs are equal when they mean the same, however they are laid out.

    >>> ppa.parse("target rain: probability") == ppa.parse("target  rain : probability  # tomorrow")
    True
    """

    attributes: dict[str, Attribute]
    splits: dict[str, Split]
    targets: dict[str, Target]
    structures: tuple[Structure, ...]
    requirements: tuple[Requirement, ...]
    population: str | None
    tolerance: float
    runs: tuple[str, ...] | None
    weight: str | None
    source: Source = field(compare=False)
    warnings: tuple[Diagnostic, ...] = field(default=(), compare=False)
    laws: tuple[Law, ...] = ()
    unasked: dict[str, Target] = field(default_factory=dict)
    """The probabilities of events that only rules speak of, by their text."""
    columns: tuple[Column, ...] = ()
    everyone: tuple[str, ...] = ()
    """A file's own words for a row or column that is not conditioned on a split."""

    @property
    def split_order(self) -> list[str]:
        """That of the trees and lattices, and then any other split."""
        return list(dict.fromkeys([*(name for each in self.structures for name in each.splits), *self.splits]))

    @property
    def has_logic(self) -> bool:
        return bool(self.laws or self.unasked) or any(each.definition for each in self.targets.values())

    def figure(self, name: str) -> Target:
        """The target of a rule's quantity."""
        return self.targets.get(name) or self.unasked[name]

    def _repr_html_(self) -> str:
        from html import escape

        rows = [
            *(("split", each.name, [part.name for part in each.branches]) for each in self.splits.values()),
            *((each.kind, each.name, [part.name for part in each.outcomes]) for each in self.targets.values()),
            *((each.kind, each.name, list(each.splits)) for each in self.structures),
        ]
        cells = (f"<tr><td>{kind}<th>{escape(name)}<td>{escape(', '.join(parts))}" for kind, name, parts in rows)
        return f"<table>{''.join(cells)}</table>"

    def __repr__(self) -> str:
        return f"<Spec {self.source.name}: splits {list(self.splits)}, targets {list(self.targets)}>"
