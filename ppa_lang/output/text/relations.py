"""Why figures of related events cannot hold together, in the spec's own words."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ppa_lang.language.events import YES, Atom, Event, Variable, all_of, negated
from ppa_lang.language.spec import Law, Spec, Target
from ppa_lang.language.value_sets import position
from ppa_lang.output.text.layout import figure
from ppa_lang.text import printable, shown

if TYPE_CHECKING:
    from ppa_lang.graph.logic import Logic

_LINES = 8


class Stated(NamedTuple):
    label: str
    """The target, and after a space its outcome."""
    given: str
    value: float


class _Ways(NamedTuple):
    """Which can happen, of two events."""

    only_the_first: bool
    only_the_second: bool
    both: bool
    neither: bool


class Relations:
    """Many conflicts are between the same events, whose logic is then worked out once."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self._of_labels = spec, cache(self._between)

    def in_words(self, figures: Sequence[Stated]) -> list[str]:
        """What a conflict comes to if it has just two figures, and the definitions and rules that it rests on."""
        if not self.spec.has_logic:
            return []
        ways, grounds = self._of_labels(tuple(each.label for each in figures))
        upshot = _of_two(ways, *figures) if ways and figures[0].given == figures[1].given else []
        return [*map(printable, [*upshot, *grounds][:_LINES])]

    def _between(self, labels: tuple[str, ...]) -> tuple[_Ways | None, list[str]]:
        from ppa_lang.graph.logic import logics

        named = {label: (target, atom) for target in self.spec.targets.values() for label, atom in _events(target)}
        own, ways = [named[each] for each in labels if each in named], None
        lines = [f"{shown(e.name)} is {e.text}" for e in dict.fromkeys(target for target, _ in own) if e.definition]
        for logic in logics(self.spec):
            events = [event for target, atom in own if logic.speaks_of(target) for event in _measured(target, atom)]
            if len(labels) == len(own) == len(events) == 2:
                ways = _ways(logic, *events)
            lines += [f"require {law.text}" for law in _needed(logic, events)] if events else []
        return ways, lines


def _events(target: Target) -> list[tuple[str, Atom]]:
    if target.kind == "numeric":
        return []
    if target.kind == "probability":
        atoms = [Atom(Variable("target", target.name, option), YES) for option in target.entries]
    else:
        atoms = [Atom(Variable("target", target.name), position(index)) for index in range(len(target.entries))]
    return [(f"{target.name} {entry}".strip(), atom) for entry, atom in zip(target.entries, atoms)]


def _measured(target: Target, atom: Atom) -> list[Event]:
    from ppa_lang.graph.logic import events_of

    return events_of(target) if target.definition else [atom]


def _ways(logic: Logic, one: Event, other: Event) -> _Ways:
    from ppa_lang.graph.logic import can_hold

    ways: list[list[Event]] = [
        [one, negated(other)],
        [negated(one), other],
        [one, other],
        [negated(one), negated(other)],
    ]
    found = can_hold(logic.circuit([*map(all_of, ways)]))
    assert found
    return _Ways(*found[0])


def _of_two(ways: _Ways, one: Stated, other: Stated) -> list[str]:
    higher, lower = (one, other) if one.value >= other.value else (other, one)
    only_the_higher = ways.only_the_first if higher is one else ways.only_the_second
    first, second, total = shown(higher.label), shown(lower.label), higher.value + lower.value
    pair = f"{first} is {figure(higher.value)} and {second} is {figure(lower.value)}"
    if not only_the_higher:
        return [f"{first} is {figure(higher.value)}, but cannot be likelier than {second}, {figure(lower.value)}"]
    if not ways.both and total > 1:
        return [f"{pair}, but they cannot both hold, so they add up to at most 1"]
    if not ways.neither and total < 1:
        return [f"{pair}, but one of them must hold, so they add up to at least 1"]
    return []


def _needed(logic: Logic, events: list[Event]) -> list[Law]:
    """Those without which these events could go together in more ways. With too many ways to count, all of them."""
    from ppa_lang.graph.circuit import Circuit
    from ppa_lang.graph.logic import truth_table

    def ways(laws: list[Law]) -> int | None:
        table = truth_table(Circuit(logic.spec, events, [law.event for law in laws]))
        return None if table is None else table.shape[1]

    needed = logic.laws_around(events)
    if (count := ways(needed)) is None:
        return needed
    for law in list(needed):
        fewer = [other for other in needed if other is not law]
        needed = fewer if ways(fewer) == count else needed
    return needed
