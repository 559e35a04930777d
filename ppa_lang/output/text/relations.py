"""Why figures of related events cannot hold together, in the spec's own words."""

from __future__ import annotations

from collections.abc import Sequence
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


def in_words(spec: Spec, figures: Sequence[Stated]) -> list[str]:
    """For a conflict: what it comes to if it has just two figures, and the definitions and rules that it rests on."""
    if not spec.has_logic:
        return []
    from ppa_lang.graph.logic import logics

    named = {label: (target, atom) for target in spec.targets.values() for label, atom in _events(target)}
    own = [named[each.label] for each in figures if each.label in named]
    lines = [f"{shown(each.name)} is {each.text}" for each in dict.fromkeys(each for each, _ in own) if each.definition]
    for logic in logics(spec):
        events = [event for target, atom in own if logic.speaks_of(target) for event in _measured(target, atom)]
        if len(figures) == len(own) == len(events) == 2 and figures[0].given == figures[1].given:
            lines[:0] = _of_two(logic, events, figures)
        lines += [f"require {law.text}" for law in _needed(logic, events)] if events else []
    return [*map(printable, lines[:_LINES])]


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


def _of_two(logic: Logic, events: list[Event], figures: Sequence[Stated]) -> list[str]:
    from ppa_lang.graph.logic import can_hold

    (higher, one), (lower, other) = sorted(zip(figures, events), key=lambda pair: -pair[0].value)
    ways = [all_of([one, negated(other)]), all_of([one, other]), all_of([negated(one), negated(other)])]
    found = can_hold(logic.circuit(ways))
    assert found
    only_the_higher, both, neither = found[0]
    first, second, total = shown(higher.label), shown(lower.label), higher.value + lower.value
    pair = f"{first} is {figure(higher.value)} and {second} is {figure(lower.value)}"
    if not only_the_higher:
        return [f"{first} is {figure(higher.value)}, but cannot be likelier than {second}, {figure(lower.value)}"]
    if not both and total > 1:
        return [f"{pair}, but they cannot both hold, so they add up to at most 1"]
    return [f"{pair}, but one of them must hold, so they add up to at least 1"] * (not neither and total < 1)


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
