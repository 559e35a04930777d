"""Resolves targets."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ppa_lang.language import syntax
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.domains import Partitioner, resolve_values
from ppa_lang.language.rules import Rule
from ppa_lang.language.spec import Attribute, Part, Target, TargetKind
from ppa_lang.language.splits import SplitResolver
from ppa_lang.language.values import Domain, ValueSet, between
from ppa_lang.text import shown


def resolve_tolerance(typed: syntax.Number, findings: Findings) -> float:
    if not 0 < typed.value <= 1:
        advice = "Write a fraction, `0.02`, or a percentage, `2%`."
        findings.add(Rule.BAD_NUMBER, typed.span, "a tolerance must be above 0 and at most 1", advice)
    return float(typed.value)


def resolve_target(typed: syntax.Target, splits: SplitResolver, findings: Findings) -> Target | None:
    name, kind = typed.name, typed.kind
    if name.text in ("share", "count"):
        message = f"a dump uses `{name.text}` for the sizes of subgroups"
        findings.add(Rule.RESERVED_NAME, name.span, message, "Give the target another name.")
    tolerance = resolve_tolerance(typed.tolerance, findings) if typed.tolerance else None
    within = splits.within(typed.within)
    attribute = splits.attribute(kind.attribute) if kind.attribute else None
    if within is None or (kind.attribute and not attribute):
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
        return replace(
            target, event=resolve_values(kind.values, attribute, findings) if kind.values and attribute else None
        )
    return replace(target, outcomes=_outcomes(typed, attribute, available, findings))


def _outcomes(
    typed: syntax.Target, attribute: Attribute | None, available: ValueSet, findings: Findings
) -> tuple[Part, ...]:
    kind, partitioner = typed.kind, Partitioner(typed.name, "outcome", findings)
    if kind.entries is not None:
        return partitioner.cut(kind.entries, attribute, available) if attribute else partitioner.free(kind.entries)
    if kind.range and attribute:
        message = "outcomes come from an attribute or from a range, not both"
        findings.add(Rule.WRONG_KIND, kind.range.span, message, "Remove the range, and state it on the attribute.")
        return ()
    if attribute:
        return partitioner.one_per_value(attribute, available)
    if kind.range:
        numbers = between(kind.range.low, kind.range.high, whole=True)
        parts = partitioner.one_per_value(Attribute(typed.name.text, Domain("integer", numbers)), numbers)
        return tuple(Part(part.name) for part in parts)
    message, advice = (
        f"{shown(typed.name.text)} has no outcomes",
        "List them, `{ low, high }`, or number them, `1..10`.",
    )
    findings.add(Rule.TOO_FEW_PARTS, typed.name.span, message, advice)
    return ()


def _with_range(
    target: Target, typed: syntax.Target, attribute: Attribute | None, available: ValueSet, findings: Findings
) -> Target:
    kind, (low, high) = typed.kind, target.bounds
    if attribute and kind.attribute:
        if attribute.domain.kind == "listed" or not available.cuts:
            message = f"{shown(attribute.name)} has no numbers to take the mean of"
            findings.add(
                Rule.WRONG_KIND, kind.attribute.span, message, "Use `nominal` or `ordinal` in place of `numeric`."
            )
            return target
        low, high = Domain(attribute.domain.kind, available).bounds()
        if available.missing and attribute.default in (None, "missing"):
            message = (
                f"{shown(attribute.name)} can be missing, and a mean over only some members does not add up by shares"
            )
            advice = "Give the attribute a `default`, or put the target `within` the subgroup that has a value."
            findings.add(Rule.MEAN_OF_MISSING, kind.attribute.span, message, advice)
    if kind.range:
        low, high = max(low, float(kind.range.low[0])), min(high, float(kind.range.high[0]))
        if low >= high:
            findings.add(
                Rule.EMPTY_SET, kind.range.span, "this range leaves a mean no room", "Put the lower end first."
            )
    if kind.scale and kind.scale.value <= 0:
        advice = "Give the difference that counts as the largest possible: `scale 10`."
        findings.add(Rule.BAD_NUMBER, kind.scale.span, "a scale must be above 0", advice)
    return replace(target, bounds=(low, high), scale=float(kind.scale.value) if kind.scale else None)
