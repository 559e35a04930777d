"""Gives meaning to typed values: an attribute's domain, a set within it, a partition of it."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from ppa_lang import limits
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings, Span
from ppa_lang.language.names import spelled, suggestion
from ppa_lang.language.spec import Attribute, Part
from ppa_lang.language.value_sets import HIGHEST, LOWEST, MISSING, Domain, ValueSet, between, first_overlap, position
from ppa_lang.text import shown

_NUMBERS = ValueSet((LOWEST, HIGHEST))


def resolve_attribute(typed: syntax.Attribute, findings: Findings) -> Attribute | None:
    errors, name = findings.errors, typed.name.text
    if typed.kind == "listed":
        check_names(typed.names, "value", findings)
        values = ValueSet(((Decimal(0), 0), (Decimal(len(typed.names)), 0)), typed.or_missing)
        domain = Domain("listed", values, tuple(value.text for value in typed.names))
    else:
        domain = Domain("integer" if typed.kind == "integer" else "real", ValueSet(_NUMBERS.cuts, True))
        values = resolve_values(typed.values, Attribute(name, domain), findings) if typed.values else _NUMBERS
        if not values.cuts and findings.errors == errors:
            findings.add(Code.EMPTY_SET, typed.name.span, f"{shown(name)} has no values", "Give it a range: `0..99`.")
        domain = Domain(domain.kind, ValueSet(values.cuts, values.missing or typed.or_missing))
    if findings.errors > errors:
        return None
    default = typed.default.text if typed.default else None
    attribute = Attribute(name, domain, typed.column.text if typed.column else None, default)
    if typed.default and not (default == "missing" and domain.values.missing):
        resolve_values(syntax.Values((typed.default,), typed.default.span), attribute, findings)
    return attribute


def resolve_values(typed: syntax.Values, attribute: Attribute, findings: Findings) -> ValueSet:
    """The attribute's values that the items name. An item that names none is reported."""
    return ValueSet.union(_resolve_item(item, attribute, findings) for item in typed.items)


def _resolve_item(
    item: syntax.Name | syntax.Range | syntax.Missing, attribute: Attribute, findings: Findings
) -> ValueSet:
    domain, name = attribute.domain, shown(attribute.name)
    typed = shown(findings.source.text[item.span.start : item.span.end])
    if isinstance(item, syntax.Missing):
        if domain.values.missing:
            return MISSING
        advice = 'Quote the value: `"missing"`.' if "missing" in domain.names else "Add `or missing` to the attribute."
        findings.add(Code.OUTSIDE_DOMAIN, item.span, f"{name} is never missing", advice)
        return ValueSet()
    if isinstance(item, syntax.Name) and domain.kind == "listed":
        if (index := _positions(domain.names).get(item.text)) is not None:
            return position(index)
        advice = suggestion(item.text, domain.names)
        findings.add(Code.UNKNOWN_NAME, item.span, f"{typed} is not a value of {name}", advice)
        return ValueSet()
    if isinstance(item, syntax.Range):
        low, high = item.low, item.high
    elif item.number is not None:
        low, high = (item.number, 0), (item.number, 1)
    else:
        advice = (
            "Use `else` alone, without `|`."
            if item.text == "else"
            else "Write a number, a range such as `31..68`, or `else`."
        )
        findings.add(Code.WRONG_KIND, item.span, f"{name} takes numbers, and {typed} is not one", advice)
        return ValueSet()
    if low >= high:
        findings.add(Code.EMPTY_SET, item.span, f"the range {typed} is empty", "Put the lower end first.")
        return ValueSet()
    if domain.kind == "listed":
        codes = [(Decimal(code), index) for index, code in enumerate(domain.names) if re.fullmatch(r"-?[0-9]+", code)]
        values = ValueSet.union(position(index) for code, index in codes if low <= (code, 0) < high)
    else:
        values = between(low, high, domain.kind == "integer") & domain.values
    if not values:
        advice = "Change it, or widen the attribute's domain." if domain.kind != "listed" else "Join names with `|`."
        findings.add(Code.OUTSIDE_DOMAIN, item.span, f"{typed} holds no value of {name}", advice)
    return values


@lru_cache(maxsize=16)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


def check_names(names: Sequence[syntax.Name], what: str, findings: Findings) -> None:
    """Each name of a list must be usable in a dump, and be there once."""
    if len(names) > limits.BRANCHES:
        report_too_many(names[limits.BRANCHES].span, findings)
    seen: set[str] = set()
    for name in names:
        if name.text in seen:
            advice = "Remove one, or rename it."
            findings.add(Code.DUPLICATE, name.span, f"the {what} {shown(name.text)} is listed twice", advice)
        seen.add(name.text)
        check_name(name, findings)


def check_name(name: syntax.Name, findings: Findings) -> None:
    if not name.text.strip():
        findings.add(Code.RESERVED_NAME, name.span, "a name cannot be blank", "Put a word between the quotes.")
    elif name.number is not None and not re.fullmatch(r"[+-]?[0-9_]+", name.text):
        advice = f'Quote it, as a dump spells it: `"{name.text}"`.'
        findings.add(Code.UNQUOTED_NAME, name.span, f"`{name.text}` is not a whole number", advice)


def report_too_many(span: Span, findings: Findings) -> None:
    findings.add(Code.TOO_LARGE, span, f"a list may hold at most {limits.BRANCHES:,} entries", "Merge some of them.")


class Partitioner:
    """Resolves the branches of one split, or the outcomes of one target."""

    def __init__(self, owner: syntax.Name, what: str, findings: Findings) -> None:
        self.owner, self.what, self.findings = owner, what, findings

    def free(self, entries: Sequence[syntax.Entry]) -> tuple[Part, ...]:
        return self.enough(self.named(entries))

    def named(self, entries: Sequence[syntax.Entry]) -> tuple[Part, ...]:
        """Parts that are only names."""
        check_names([entry.name for entry in entries], self.what, self.findings)
        if valued := next((entry.values for entry in entries if entry.values), None):
            advice = f"Name it before the braces with `{'on' if self.what == 'branch' else 'of'} ATTRIBUTE`."
            self.findings.add(Code.WRONG_KIND, valued.span, "values need an attribute to belong to", advice)
        return tuple(Part(entry.name.text, None, entry.wording) for entry in entries)

    def one_per_value(self, attribute: Attribute, available: ValueSet) -> tuple[Part, ...]:
        domain = attribute.domain
        if domain.kind == "real" or not all(number.is_finite() for number, _ in available.cuts):
            message = f"{shown(attribute.name)} has no list of values to take one {self.what} each"
            self.findings.add(Code.WRONG_KIND, self.owner.span, message, "Add a list: `{ low: < 10, high: else }`.")
            return ()
        spans = [range(int(low[0]), int(high[0])) for low, high in available.intervals()]
        if sum(span.stop - span.start for span in spans) > limits.BRANCHES:
            report_too_many(self.owner.span, self.findings)
            return ()
        parts = [Part(domain.names[n] if domain.names else str(n), position(n)) for span in spans for n in span]
        if available.missing:
            parts.append(Part("missing", MISSING))
        check_names([syntax.Name(part.name, self.owner.span) for part in parts], self.what, self.findings)
        return self.enough(parts)

    def cut(self, entries: Sequence[syntax.Entry], attribute: Attribute, available: ValueSet) -> tuple[Part, ...]:
        """Parts that must share out the available values, each value to exactly one."""
        findings, errors = self.findings, self.findings.errors
        check_names([entry.name for entry in entries], self.what, findings)
        sets = [self._values(entry, attribute) & available for entry in entries]
        rest = available - ValueSet.union(sets)
        takers = [index for index, entry in enumerate(entries) if isinstance(entry.values, syntax.Else)]
        for index in takers[1:]:
            message = f"only one {self.what} can be `else`"
            findings.add(Code.DUPLICATE, entries[index].name.span, message, "Give this one its values.")
        if findings.errors == errors:
            if takers:
                sets[takers[0]], rest = rest, ValueSet()
            self._check_cover(entries, sets, rest, attribute)
        return self.enough(Part(entry.name.text, values, entry.wording) for entry, values in zip(entries, sets))

    def enough(self, parts: Iterable[Part]) -> tuple[Part, ...]:
        parts = tuple(parts)
        if len(parts) < 2:
            message = f"{shown(self.owner.text)} needs more than one {self.what}"
            self.findings.add(Code.TOO_FEW_PARTS, self.owner.span, message, "Add one for everything else.")
        return parts

    def _values(self, entry: syntax.Entry, attribute: Attribute) -> ValueSet:
        if isinstance(entry.values, syntax.Else):
            return ValueSet()
        if entry.values is None and entry.name.number is None and entry.name.text not in attribute.domain.names:
            message = f"{shown(entry.name.text)} does not say which values of {shown(attribute.name)} it takes"
            advice = f"Write {shown(spelled(entry.name.text) + ': VALUES')}, or give it `else`."
            self.findings.add(Code.WRONG_KIND, entry.name.span, message, advice)
            return ValueSet()
        return resolve_values(entry.values or syntax.Values((entry.name,), entry.name.span), attribute, self.findings)

    def _check_cover(
        self, entries: Sequence[syntax.Entry], sets: Sequence[ValueSet], rest: ValueSet, attribute: Attribute
    ) -> None:
        def example(values: ValueSet) -> str:
            return shown(f"{attribute.name} {attribute.domain.example(values)}")[1:-1]

        for entry, values in zip(entries, sets):
            if not values:
                message = f"no value is left for the {self.what} {shown(entry.name.text)}"
                self.findings.add(Code.EMPTY_SET, entry.name.span, message, "Remove it, or change the others.")
        if overlap := first_overlap(sets):
            one, other = entries[overlap[0]], entries[overlap[1]]
            message = f"{shown(one.name.text)} and {shown(other.name.text)} both take {example(overlap[2])}"
            advice = "Give it to one of them. `a..b` includes both ends; `[a, b)` leaves out the upper one."
            self.findings.add(Code.OVERLAP, (other.values or other.name).span, message, advice)
        if rest:
            message, advice = f"no {self.what} takes {example(rest)}", f"Widen one {self.what}, or give one `else`."
            self.findings.add(Code.GAP, self.owner.span, message, advice)
