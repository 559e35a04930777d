"""Events: what is true or false of one member of the population."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ppa_lang.language.value_sets import ValueSet, position

YES = position(1)
"""The values of a probability target whose event holds."""


class Variable(NamedTuple):
    kind: Literal["target", "split", "attribute"]
    name: str
    option: str = ""
    """Of a `probability each`."""


class Atom(NamedTuple):
    """The variable has one of these values. Outcomes and branches stand for their positions."""

    variable: Variable
    values: ValueSet


class Count(NamedTuple):
    """From `least` to `most` of the parts hold. `not`, `and`, `or` and `exactly one of` are all such counts."""

    parts: tuple[Event, ...]
    least: int
    most: int


Event = Atom | Count


def negated(event: Event) -> Count:
    return Count((event,), 0, 0)


def all_of(events: Iterable[Event]) -> Event:
    parts = tuple(events)
    return parts[0] if len(parts) == 1 else Count(parts, len(parts), len(parts))


def atoms(event: Event) -> Iterator[Atom]:
    if isinstance(event, Atom):
        yield event
    else:
        for part in event.parts:
            yield from atoms(part)


def positions(values: ValueSet) -> list[int]:
    return [index for low, high in values.intervals() for index in range(int(low[0]), int(high[0]))]
