"""Where each name of a spec is declared and used."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ppa_lang.language import syntax
from ppa_lang.language.diagnostics import Span
from ppa_lang.language.logic import AFTER_OF, IN_A_CONDITION, IN_A_FIGURE, Preference

Symbol = tuple[str, ...]
"""A kind and a name. A branch has its split's name, then its own."""

_KINDS = {syntax.Attribute: "attribute", syntax.Split: "split", syntax.Outcomes: "outcomes", syntax.Target: "target"}


class Reference(NamedTuple):
    symbol: Symbol
    span: Span
    declares: bool = False


def references(statements: Sequence[syntax.Statement]) -> Iterator[Reference]:
    events = _Events(statements)
    for each in statements:
        if isinstance(each, syntax.Attribute | syntax.Split | syntax.Outcomes | syntax.Target):
            yield Reference((_KINDS[type(each)], each.name.text), each.name.span, True)
        if isinstance(each, syntax.Split):
            yield from _uses("attribute", each.attribute)
            yield from _conditions(each.within)
            for entry in each.entries or ():
                yield Reference(("branch", each.name.text, entry.name.text), entry.name.span, True)
        elif isinstance(each, syntax.Target):
            yield from _uses("attribute", each.kind.attribute)
            yield from _uses("outcomes", each.kind.entries, each.kind.excluded)
            yield from events.uses(each.kind.event, AFTER_OF)
            yield from events.uses(each.kind.given, IN_A_CONDITION)
            yield from _conditions(each.within)
        elif isinstance(each, syntax.Structure):
            yield from _uses("split", *each.splits)
        elif isinstance(each, syntax.Require):
            for call in _calls(list(each.sides)):
                yield from events.uses_in(call)
        elif isinstance(each, syntax.Column) and isinstance(each.meaning, syntax.Call):
            yield from events.uses_in(each.meaning)
        elif isinstance(each, syntax.Column) and isinstance(each.meaning, list):
            yield from _uses("split", *each.meaning)
        elif isinstance(each, syntax.Law):
            yield from events.uses(each.event, IN_A_FIGURE)


class _Events:
    """An editor asks while the spec has errors, so what a name means is told from the declarations as typed."""

    def __init__(self, statements: Sequence[syntax.Statement]) -> None:
        self._parts: dict[Symbol, set[str]] = {}
        for each in statements:
            if isinstance(each, syntax.Attribute):
                self._parts["attribute", each.name.text] = {name.text for name in each.names}
            elif isinstance(each, syntax.Split | syntax.Target):
                entries = each.entries if isinstance(each, syntax.Split) else each.kind.entries
                listed = () if entries is None or isinstance(entries, syntax.Name) else entries
                self._parts[_KINDS[type(each)], each.name.text] = {entry.name.text for entry in listed}

    def uses_in(self, call: syntax.Call) -> Iterator[Reference]:
        yield from self.uses(call.event, IN_A_CONDITION if call.function.text in ("share", "count") else IN_A_FIGURE)
        yield from self.uses(call.given, IN_A_CONDITION)

    def uses(self, event: syntax.Event | None, preference: Preference) -> Iterator[Reference]:
        waiting = [event] if event else []
        while waiting:
            if isinstance(each := waiting.pop(), syntax.Compound):
                waiting += each.parts
                continue
            values = [item for item in (each.values.items if each.values else ()) if isinstance(item, syntax.Name)]
            kind = self._kind(each.name.text, values, preference) if each.values else "target"
            yield Reference((kind, each.name.text), each.name.span)
            if kind == "split":
                yield from (Reference(("branch", each.name.text, value.text), value.span) for value in values)

    def _kind(self, name: str, values: list[syntax.Name], preference: Preference) -> str:
        declared = [kind for kind in preference if (kind, name) in self._parts]
        having = [kind for kind in declared if values and values[0].text in self._parts[kind, name]]
        if not values and "attribute" in declared:
            return "attribute"
        return [*having, *declared, *preference][0]


def _uses(kind: str, *names: object) -> Iterator[Reference]:
    return (Reference((kind, name.text), name.span) for name in names if isinstance(name, syntax.Name))


def _conditions(conditions: Iterable[syntax.Condition]) -> Iterator[Reference]:
    for split, branch in conditions:
        yield Reference(("split", split.text), split.span)
        yield Reference(("branch", split.text, branch.text), branch.span)


def _calls(waiting: list[syntax.Expression]) -> Iterator[syntax.Call]:
    while waiting:
        each = waiting.pop()
        if isinstance(each, syntax.Operation):
            waiting += each.left, each.right
        elif isinstance(each, syntax.Call):
            yield each
