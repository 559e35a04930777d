"""Resolves events, and the targets that they define or speak of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from ppa_lang import limits
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings, Span
from ppa_lang.language.domains import resolve_values
from ppa_lang.language.events import YES, Atom, Count, Event, Variable, all_of, negated, positions
from ppa_lang.language.names import spelled, suggestion
from ppa_lang.language.scope import Scope
from ppa_lang.language.spec import Attribute, Condition, Law, Part, Target
from ppa_lang.language.splits import SplitResolver
from ppa_lang.language.targets import resolve_target
from ppa_lang.language.value_sets import Domain, ValueSet
from ppa_lang.text import shown

Preference = Sequence[Literal["target", "split", "attribute"]]
"""Targets, splits and attributes have separate names. A name means the first of these that has the values."""
AFTER_OF: Preference = ("attribute", "split", "target")
IN_A_FIGURE: Preference = ("target", "split", "attribute")
IN_A_CONDITION: Preference = ("split", "target", "attribute")


class Invalid(Exception):
    """The statement has a fault, which has been reported."""


class LogicResolver:
    """Resolves each target once, after those that its definition names. A target with errors resolves to None."""

    def __init__(
        self, scope: Scope[syntax.Target], splits: SplitResolver, lists: Scope[syntax.Outcomes], findings: Findings
    ) -> None:
        self.scope, self.splits, self.findings, self._lists = scope, splits, findings, lists
        self._resolved: dict[str, Target | None] = {}
        self._open: list[str] = []
        self._depth = 0

    def targets(self) -> dict[str, Target]:
        return {name: target for name, typed in self.scope.declared.items() if (target := self.find(typed.name))}

    def find(self, name: syntax.Name) -> Target | None:
        typed = self.scope.find(name)
        if name.text in self._open:
            circle = " by ".join(map(shown, [*self._open[self._open.index(name.text) :], name.text]))
            advice = "Leave one of them a plain `probability`, or say `require A implies B`."
            self.findings.add(Code.CIRCULAR_EVENT, name.span, f"the definitions go in a circle: {circle}", advice)
        elif typed is not None and name.text not in self._resolved:
            self._open.append(name.text)
            self._resolved[name.text] = self._target(typed)
            self._open.pop()
        return self._resolved.get(name.text)

    def laws(self, statements: Sequence[syntax.Statement]) -> Iterator[Law]:
        for typed in (each for each in statements if isinstance(each, syntax.Law)):
            try:
                yield Law(self.event(typed.event, IN_A_FIGURE), self.text(typed.event.span), typed.event.span)
            except Invalid:
                continue

    def event(self, typed: syntax.Event, preference: Preference) -> Event:
        """Raises `Invalid` if it has a fault."""
        if self._depth >= limits.NESTING:
            message = f"events, and definitions that come later, are nested more than {limits.NESTING} deep"
            raise self.fault(Code.TOO_LARGE, typed.span, message, "Declare each target before those that name it.")
        self._depth += 1
        try:
            if isinstance(typed, syntax.Test):
                return self._atom(typed, preference)
            return _joined(typed.word, [self.event(part, preference) for part in typed.parts])
        finally:
            self._depth -= 1

    def given(self, typed: syntax.Event | None) -> tuple[list[syntax.Condition], Event | None]:
        """What follows `given`, as the conditions that name a subgroup, and the rest."""
        conditions, rest = [], []
        for part in _conjuncts(typed):
            event = self.event(part, IN_A_CONDITION)
            if isinstance(event, Atom) and event.variable.kind == "split" and len(positions(event.values)) == 1:
                split = self.splits.find(syntax.Name(event.variable.name, part.span))
                assert split is not None
                names = split.name, split.branches[positions(event.values)[0]].name
                conditions.append(typed_condition(Condition(*names), part.span))
            else:
                rest.append(event)
        return conditions, all_of(rest) if rest else None

    def text(self, span: Span) -> str:
        return self.findings.source.words(span)

    def fault(self, code: Code, span: Span, message: str, advice: str) -> Invalid:
        self.findings.add(code, span, message, advice)
        return Invalid()

    def _target(self, typed: syntax.Target) -> Target | None:
        if typed.kind.event is None:
            return resolve_target(typed, self.splits, self._lists, self.findings)
        try:
            event, (conditions, condition) = self.event(typed.kind.event, AFTER_OF), self.given(typed.kind.given)
        except Invalid:
            return None
        text = self.text(typed.kind.event.span.through((typed.kind.given or typed.kind.event).span))
        typed = typed._replace(within=(*typed.within, *conditions))
        if (target := resolve_target(typed, self.splits, self._lists, self.findings)) is None:
            return None
        if condition is None and isinstance(event, Atom) and event.variable.kind == "attribute":
            return replace(target, attribute=event.variable.name, event=event.values)
        return replace(target, definition=event, condition=condition, text=text)

    def _atom(self, typed: syntax.Test, preference: Preference) -> Atom:
        name = typed.name
        scopes: dict[str, Scope[Any]] = {
            "target": self.scope,
            "split": self.splits.scope,
            "attribute": self.splits.attributes,
        }
        kinds = [kind for kind in preference if name.text in scopes[kind]]
        if not kinds:
            kind = "target" if typed.values is None else preference[0]
            others = [each for scope in scopes.values() for each in scope.declared] if typed.values else []
            scopes[kind].find(name, others)
            raise Invalid
        if typed.values is None:
            return self._whole_target(name, "target" in kinds)
        for kind in kinds:
            quiet = Findings(self.findings.source)
            if (atom := self._having(kind, name, typed.values, quiet)) is None and not quiet.errors:
                raise Invalid
            if atom is not None and not quiet.errors:
                return atom
        # No kind has the values, so the complaint is about the likeliest.
        self._having(kinds[0], name, typed.values, self.findings)
        raise Invalid

    def _whole_target(self, name: syntax.Name, is_target: bool) -> Atom:
        target = self._usable(name) if is_target else None
        if is_target and target is None:
            raise Invalid
        if target is None or target.kind != "probability" or target.outcomes:
            message = f"{shown(name.text)} is not an event that is true or false"
            raise self.fault(Code.WRONG_KIND, name.span, message, _how_to_test(name.text, target))
        return Atom(Variable("target", name.text), YES)

    def _usable(self, name: syntax.Name) -> Target | None:
        if (target := self.find(name)) and target.condition:
            message = f"{shown(name.text)} is a conditional probability, and so no event"
            raise self.fault(Code.WRONG_KIND, name.span, message, "Write out the event that you mean.")
        return target

    def _having(self, kind: str, name: syntax.Name, typed: syntax.Values, findings: Findings) -> Atom | None:
        if kind == "attribute":
            if (attribute := self.splits.attribute(name)) is None:
                return None
            return Atom(Variable("attribute", name.text), resolve_values(typed, attribute, findings))
        if kind == "split":
            if (split := self.splits.find(name)) is None:
                return None
            return Atom(Variable("split", name.text), _among(split.branches, "branch", name, typed, findings))
        if (target := self._usable(name)) is None:
            return None
        if not target.outcomes:
            message = f"{shown(name.text)} has no outcomes to choose from"
            findings.add(Code.WRONG_KIND, typed.span, message, _how_to_test(name.text, target))
            return None
        values = _among(target.outcomes, "outcome", name, typed, findings)
        if target.kind != "probability":
            return Atom(Variable("target", name.text), values)
        if len(options := positions(values)) > 1:
            advice = "A member can have several. Name each on its own, and join them with `and` or `or`."
            findings.add(Code.WRONG_KIND, typed.span, f"this names several options of {shown(name.text)}", advice)
        return Atom(Variable("target", name.text, target.outcomes[options[0]].name), YES) if options else None


def typed_condition(condition: Condition, span: Span) -> syntax.Condition:
    return syntax.Condition(syntax.Name(condition.split, span), syntax.Name(condition.branch, span))


def _joined(word: str, parts: list[Event]) -> Count:
    if word == "implies":
        return Count((negated(parts[0]), parts[1]), 1, 2)
    count = len(parts)
    ends = {"not": (0, 0), "and": (count, count), "or": (1, count), "least": (1, count), "most": (0, 1)}
    return Count(tuple(parts), *ends.get(word, (1, 1)))


def _conjuncts(typed: syntax.Event | None) -> Sequence[syntax.Event]:
    if isinstance(typed, syntax.Compound) and typed.word == "and":
        return typed.parts
    return [typed] if typed else []


def _among(parts: Sequence[Part], what: str, owner: syntax.Name, typed: syntax.Values, findings: Findings) -> ValueSet:
    """The positions of the branches or outcomes that are named. A range takes those whose names are numbers in it."""
    names = tuple(part.name for part in parts)
    items = [syntax.Name("missing", each.span) if isinstance(each, syntax.Missing) else each for each in typed.items]
    for item in items:
        if isinstance(item, syntax.Name) and item.text not in names:
            message = f"{shown(item.text)} is not an outcome of {shown(owner.text)}"
            if what == "branch":
                message = f"the split {shown(owner.text)} has no branch {shown(item.text)}"
            findings.add(Code.UNKNOWN_NAME, item.span, message, suggestion(item.text, names))
            return ValueSet()
    domain = Domain("listed", ValueSet(((Decimal(0), 0), (Decimal(len(names)), 0))), names)
    return resolve_values(syntax.Values(tuple(items), typed.span), Attribute(owner.text, domain), findings)


def _how_to_test(name: str, target: Target | None) -> str:
    name = spelled(name)
    if target is None or target.outcomes:
        return f"Say which of its values you mean: {shown(name + '=VALUE')}."
    if target.kind == "numeric":
        return f"Compare its attribute with a number, or in a rule, write {shown(f'mean({name})')}."
    return f"Write {shown(name)} or {shown('not ' + name)}; or for its figure in a rule, {shown(f'P({name})')}."
