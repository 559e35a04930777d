"""Where each name of a spec is declared and used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ppa_lang.language import syntax
from ppa_lang.language.diagnostics import Span

Symbol = tuple[str, ...]
"""A kind and a name. A branch has its split's name, then its own."""

_KINDS = {syntax.Attribute: "attribute", syntax.Split: "split", syntax.Outcomes: "outcomes", syntax.Target: "target"}


class Reference(NamedTuple):
    symbol: Symbol
    span: Span
    declares: bool = False


def references(statements: Iterable[syntax.Statement]) -> Iterator[Reference]:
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
            yield from _conditions(each.within)
        elif isinstance(each, syntax.Structure):
            yield from _uses("split", *each.splits)
        elif isinstance(each, syntax.Require):
            yield from _in_rule(list(each.sides))


def _uses(kind: str, *names: object) -> Iterator[Reference]:
    return (Reference((kind, name.text), name.span) for name in names if isinstance(name, syntax.Name))


def _conditions(conditions: Iterable[tuple[syntax.Name, syntax.Name | None]]) -> Iterator[Reference]:
    for split, branch in conditions:
        yield from _uses("split", split)
        if branch:
            yield Reference(("branch", split.text, branch.text), branch.span)


def _in_rule(waiting: list[syntax.Expression]) -> Iterator[Reference]:
    while waiting:
        each = waiting.pop()
        if isinstance(each, syntax.Operation):
            waiting += each.left, each.right
        elif isinstance(each, syntax.Call):
            of_share = each.function.text == "share"
            yield from _conditions([*each.given, *each.arguments] if of_share else each.given)
            yield from _uses("target", None if of_share else each.arguments[0][0])
