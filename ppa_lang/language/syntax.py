"""The syntax tree: a spec as it was typed, each part with its place in the source."""

from decimal import Decimal
from typing import Any, NamedTuple

from ppa_lang.language.diagnostics import Span
from ppa_lang.language.value_sets import Cut


class Name(NamedTuple):
    """A word, quoted text, or a number (which then has a value)."""

    text: str
    span: Span
    number: Decimal | None = None


class Number(NamedTuple):
    value: Decimal
    span: Span


class Range(NamedTuple):
    low: Cut
    high: Cut
    span: Span


class Missing(NamedTuple):
    span: Span


class Values(NamedTuple):
    items: tuple[Name | Range | Missing, ...]
    span: Span


class Else(NamedTuple):
    span: Span


class Entry(NamedTuple):
    """A branch or an outcome."""

    name: Name
    values: Values | Else | None
    wording: str | None


class Condition(NamedTuple):
    split: Name
    branch: Name


class Test(NamedTuple):
    """A target alone; or a target, a split or an attribute with some of its values."""

    name: Name
    values: Values | None
    span: Span


class Compound(NamedTuple):
    """`word` is `not`, `and`, `or` or `implies`; or before `one of`, `exactly`, `most` or `least`."""

    word: str
    parts: tuple[Event, ...]
    span: Span


Event = Test | Compound


class Population(NamedTuple):
    text: str
    span: Span


class Tolerance(NamedTuple):
    value: Number
    span: Span


class Runs(NamedTuple):
    columns: tuple[Name, ...]
    span: Span


class Weight(NamedTuple):
    column: Name
    span: Span


class Attribute(NamedTuple):
    name: Name
    kind: str
    values: Values | None
    names: tuple[Name, ...]
    or_missing: bool
    column: Name | None
    default: Name | None


class Split(NamedTuple):
    name: Name
    attribute: Name | None
    within: tuple[Condition, ...]
    entries: tuple[Entry, ...] | None


class Outcomes(NamedTuple):
    """A list that several targets can use."""

    name: Name
    entries: tuple[Entry, ...]


class Kind(NamedTuple):
    """What follows a target's colon. `range` numbers outcomes or bounds a mean."""

    word: str
    attribute: Name | None = None
    event: Event | None = None
    given: Event | None = None
    entries: tuple[Entry, ...] | Name | None = None
    range: Range | None = None
    scale: Number | None = None
    excluded: tuple[Entry, ...] | Name | None = None


class Target(NamedTuple):
    name: Name
    kind: Kind
    within: tuple[Condition, ...]
    wording: str | None
    tolerance: Number | None


class Structure(NamedTuple):
    name: Name
    kind: str
    splits: tuple[Name, ...]
    depth: Number | None


class Call(NamedTuple):
    function: Name
    event: Event
    given: Event | None
    span: Span


class Operation(NamedTuple):
    left: Any
    sign: str
    right: Any
    span: Span


Expression = Number | Call | Operation


class Require(NamedTuple):
    """`signs[i]` stands between `sides[i]` and `sides[i + 1]`."""

    sides: tuple[Expression, ...]
    signs: tuple[str, ...]
    span: Span


class Law(NamedTuple):
    """A `require` of an event."""

    event: Event


class Column(NamedTuple):
    """It holds a figure, or what one word says, or the branches of some splits."""

    name: Name
    meaning: Call | Name | list[Name]
    percent: Span | None


class Everyone(NamedTuple):
    words: tuple[Name, ...]


class Broken(NamedTuple):
    """A statement that did not parse. Its name is kept, so that uses of it are not reported as unknown."""

    keyword: str
    name: str


Statement = (
    Population
    | Tolerance
    | Runs
    | Weight
    | Attribute
    | Split
    | Outcomes
    | Target
    | Structure
    | Require
    | Law
    | Column
    | Everyone
    | Broken
)
