"""Resolves targets."""

from dataclasses import replace
from typing import cast

from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.domains import Partitioner
from ppa_lang.language.names import suggestion
from ppa_lang.language.scope import Scope
from ppa_lang.language.spec import SIZES, Attribute, Part, Target, TargetKind
from ppa_lang.language.splits import SplitResolver
from ppa_lang.language.value_sets import Domain, ValueSet, between
from ppa_lang.text import shown

Entries = tuple[syntax.Entry, ...]


def resolve_tolerance(typed: syntax.Number, findings: Findings) -> float:
    if not 0 < typed.value <= 1:
        advice = "Write a fraction, `0.02`, or a percentage, `2%`."
        findings.add(Code.BAD_NUMBER, typed.span, "a tolerance must be above 0 and at most 1", advice)
    return float(typed.value)


def resolve_target(
    typed: syntax.Target, splits: SplitResolver, lists: Scope[syntax.Outcomes], findings: Findings
) -> Target | None:
    """Without the event of a probability."""
    name, kind = typed.name, typed.kind
    if name.text in SIZES:
        message = f"a dump uses `{name.text}` for the sizes of subgroups"
        findings.add(Code.RESERVED_NAME, name.span, message, "Give the target another name.")
    tolerance = resolve_tolerance(typed.tolerance, findings) if typed.tolerance else None
    within = splits.within(typed.within)
    attribute = splits.attribute(kind.attribute) if kind.attribute else None
    entries, excluded = _entries(kind.entries, lists), _entries(kind.excluded, lists)
    if within is None or (kind.attribute and not attribute) or entries is None or excluded is None:
        return None
    available = splits.available(attribute, within) if attribute else ValueSet()
    target = Target(
        name.text,
        cast(TargetKind, kind.word),
        attribute=attribute.name if attribute else None,
        within=within,
        wording=typed.wording,
        tolerance=tolerance,
    )
    if kind.word == "numeric":
        return _with_range(target, typed, attribute, available, findings)
    if kind.word == "probability":
        return replace(target, outcomes=Partitioner(name, "option", findings).named(entries))
    outcomes = _outcomes(typed, entries, excluded, attribute, available, findings)
    off_scale = frozenset(entry.name.text for entry in excluded)
    if excluded and kind.word == "nominal":
        message = "a nominal target has no scale for an answer to be off"
        findings.add(Code.WRONG_KIND, excluded[0].name.span, message, "List it with the others, or use `ordinal`.")
    elif excluded and outcomes:
        for entry in excluded:
            if entry.name.text not in (known := [outcome.name for outcome in outcomes]):
                message = f"{shown(entry.name.text)} is not an outcome of {shown(name.text)}"
                findings.add(Code.UNKNOWN_NAME, entry.name.span, message, suggestion(entry.name.text, known))
        Partitioner(name, "outcome on its scale", findings).enough(
            each for each in outcomes if each.name not in off_scale
        )
    return replace(target, outcomes=outcomes, off_scale=off_scale)


def _entries(typed: tuple[syntax.Entry, ...] | syntax.Name | None, lists: Scope[syntax.Outcomes]) -> Entries | None:
    """None if they are a list that is not declared."""
    if isinstance(typed, syntax.Name):
        declared = lists.find(typed)
        return declared.entries if declared else None
    return typed or ()


def _outcomes(
    typed: syntax.Target,
    entries: Entries,
    excluded: Entries,
    attribute: Attribute | None,
    available: ValueSet,
    findings: Findings,
) -> tuple[Part, ...]:
    """Those that are excluded from the scale come last, unless they are listed with the others too."""
    kind, partitioner = typed.kind, Partitioner(typed.name, "outcome", findings)
    if entries:
        listed = {entry.name.text for entry in entries}
        entries = (*entries, *(entry for entry in excluded if entry.name.text not in listed))
        return partitioner.cut(entries, attribute, available) if attribute else partitioner.free(entries)
    if kind.range and attribute:
        message = "outcomes come from an attribute or from a range, not both"
        findings.add(Code.WRONG_KIND, kind.range.span, message, "Remove the range, and state it on the attribute.")
        return ()
    if attribute:
        return partitioner.one_per_value(attribute, available)
    if kind.range:
        numbers = between(kind.range.low, kind.range.high, whole=True)
        parts = partitioner.one_per_value(Attribute(typed.name.text, Domain("integer", numbers)), numbers)
        names = {part.name for part in parts}
        return (
            *(Part(part.name) for part in parts),
            *partitioner.named([each for each in excluded if each.name.text not in names]),
        )
    message, advice = (
        f"{shown(typed.name.text)} has no outcomes",
        "List them, `{ low, high }`, or number them, `1..10`.",
    )
    findings.add(Code.TOO_FEW_PARTS, typed.name.span, message, advice)
    return ()


def _with_range(
    target: Target, typed: syntax.Target, attribute: Attribute | None, available: ValueSet, findings: Findings
) -> Target:
    kind, (low, high) = typed.kind, target.bounds
    if attribute and kind.attribute:
        if attribute.domain.kind == "listed" or not available.cuts:
            message = f"{shown(attribute.name)} has no numbers to take the mean of"
            findings.add(
                Code.WRONG_KIND, kind.attribute.span, message, "Use `nominal` or `ordinal` in place of `numeric`."
            )
            return target
        low, high = Domain(attribute.domain.kind, available).bounds()
        if available.missing and attribute.default in (None, "missing"):
            message = (
                f"{shown(attribute.name)} can be missing, and a mean over only some members does not add up by shares"
            )
            advice = "Give the attribute a `default`, or put the target `within` the subgroup that has a value."
            findings.add(Code.MEAN_OF_MISSING, kind.attribute.span, message, advice)
    if kind.range:
        low, high = max(low, float(kind.range.low[0])), min(high, float(kind.range.high[0]))
        if low >= high:
            findings.add(
                Code.EMPTY_SET, kind.range.span, "this range leaves a mean no room", "Put the lower end first."
            )
    if kind.scale and kind.scale.value <= 0:
        advice = "Give the difference that counts as the largest possible: `scale 10`."
        findings.add(Code.BAD_NUMBER, kind.scale.span, "a scale must be above 0", advice)
    return replace(target, bounds=(low, high), scale=float(kind.scale.value) if kind.scale else None)
