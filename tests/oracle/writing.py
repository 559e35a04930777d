"""A study as the product reads it. `factor` multiplies every quantity that has units."""

import math
from decimal import Decimal
from itertools import pairwise

import polars as pl

from oracle.events import Answer, Branch, Comparison
from oracle.model import ATTRIBUTE

SCHEMA = {"target": pl.String, "given": pl.String, "outcome": pl.String, "value": pl.Float64}
POWERS = {"mean": 1, "sd": 1, "variance": 2}  # of the unit
PRECEDENCE = ("implies", "or", "and", "not")  # the loosest first


def spec_text(study, factor=1):
    design = study.design
    lines = []
    if design.domain:
        kind = "integer" if design.domain.integer else "real"
        lines.append(f"attribute {ATTRIBUTE}: {kind}{range_text(design.domain, factor)}")
    lines += [split_text(split, factor) for split in design.splits]
    lines += [target_text(target, factor) for target in design.targets]
    lines += design.structure
    lines += [f"require {event_text(event, factor)}" for event in design.requirements]
    lines += [rule_text(design, rule, factor) for rule in study.rules]
    return "\n".join(lines) + "\n"


def number(value, factor=1):
    return f"{(Decimal(str(value)) * Decimal(str(factor))).normalize():f}"


def wording(conditions):
    return " & ".join(f"{split}={branch}" for split, branch in conditions)


def within_text(conditions):
    return f" within {wording(conditions)}" if conditions else ""


def range_text(domain, factor):
    ends = [number(end, factor) if math.isfinite(end) else "" for end in (domain.low, domain.high)]
    return " " + "..".join(ends) if any(ends) else ""


def braces(entries):
    return "{ " + ", ".join(entries) + " }"


def bins_text(names, cuts, factor):
    cuts = [number(cut, factor) for cut in cuts]
    sets = [f"< {cuts[0]}", *[f"[{low}, {high})" for low, high in pairwise(cuts)], f">= {cuts[-1]}"]
    return braces(f"{name}: {values}" for name, values in zip(names, sets))


def split_text(split, factor):
    if split.cuts:
        return f"split {split.name} on {ATTRIBUTE} {bins_text(split.branches, split.cuts, factor)}"
    return f"split {split.name}{within_text(split.within)} {braces(split.branches)}"


def target_text(target, factor):
    scale = f" scale {number(target.scale, factor)}" if target.scale else ""
    return f"target {target.name}: {target.kind}{answers_text(target, factor)}{scale}{within_text(target.within)}"


def event_text(event, factor, inside="implies"):
    """With brackets only where the connective that it stands inside binds more tightly."""
    if isinstance(event, Answer):
        return f"{event.target.name}={event.part}" if event.part else event.target.name
    if isinstance(event, Branch):
        return f"{event.split.name}={event.branch}"
    if isinstance(event, Comparison):
        return f"{ATTRIBUTE} {event.relation} {number(event.cut, factor)}"
    word = event.connective
    if word not in PRECEDENCE:
        return f"{word} {braces(event_text(part, factor) for part in event.parts)}"
    parts = [event_text(part, factor, word) for part in event.parts]
    text = f"not {parts[0]}" if word == "not" else f" {word} ".join(parts)
    return f"({text})" if PRECEDENCE.index(word) < PRECEDENCE.index(inside) else text


def answers_text(target, factor):
    if target.event:
        given = f" given {event_text(target.condition, factor)}" if target.condition else ""
        return f" of {event_text(target.event, factor)}{given}"
    if target.kind == "numeric":
        return f" of {ATTRIBUTE}" if target.linked else range_text(target.domain, factor)
    if target.kind == "probability":
        return f" of {ATTRIBUTE} >= {number(target.cuts[0], factor)}" if target.linked else ""
    if target.linked:
        return f" of {ATTRIBUTE} {bins_text(target.outcomes, target.cuts, factor)}"
    if target.excluding:
        return f" {braces(target.outcomes[:-1])} excluding {braces(target.outcomes[-1:])}"
    return f" {braces(target.outcomes)}"


def rule_text(design, rule, factor):
    first = rule.terms[0]
    unnamed = [target for target in design.unnamed if target.name == first.target]
    left = unnamed_text(unnamed[0], first, factor) if unnamed else term_text(first)
    for term in rule.terms[1:]:
        left += (" - " if term.factor < 0 else " + ") + term_text(term)
    constant = number(rule.constant, factor if rule.terms[0].part == "mean" else 1)
    return f"require {left} {rule.relation} {constant}"


def unnamed_text(target, term, factor):
    conditions = [event_text(target.condition, factor, "and")] if target.condition else []
    conditions += [f"{split}={branch}" for split, branch in term.given]
    given = " | " + " and ".join(conditions) if conditions else ""
    times = f"{term.factor} * " if term.factor != 1 else ""
    return f"{times}P({event_text(target.event, factor)}{given})"


def term_text(term):
    """Without its sign. A rule's first term is positive."""
    given = f" | {wording(term.given)}" if term.given else ""
    times = f"{abs(term.factor)} * " if abs(term.factor) != 1 else ""
    if term.target == "share":
        return f"{times}share({wording(term.part)}{given})"
    if term.part == "mean":
        return f"{times}mean({term.target}{given})"
    return f"{times}P({term.target}{'=' if term.part else ''}{term.part}{given})"


def row_key(question, part):
    return question.target, wording(question.given), wording(part) if question.target == "share" else part


def dump(study, factor=1):
    frame = midpoints(study, factor)
    if not any(question.margins for question in study.questions):
        return frame
    entries = [
        (question, part, factor ** POWERS.get(part, 0)) for question in study.questions for part, _ in question.stated
    ]
    frame = frame.with_columns(value=pl.Series([value_text(*entry) for entry in entries]))
    moes = pl.Series([question.margin(part).moe * unit or None for question, part, unit in entries], dtype=pl.Float64)
    if "se" in study.features:
        return frame.with_columns(se=moes / 2)
    return frame.with_columns(moe=moes) if "moe" in study.features else frame


def value_text(question, part, unit):
    numbers = question.margin(part).interval or [dict(question.stated)[part]]
    return "..".join(repr(float(value * unit)) for value in numbers)


def midpoints(study, factor=1):
    rows = [
        (*row_key(question, part), value * factor ** POWERS.get(part, 0))
        for question in study.questions
        for part, value in question.stated
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def known_shares(study):
    """The frame for `shares=`, if any: counts if the dump has shares of its own, else shares."""
    if any(question.target == "share" for question in study.questions):
        rows = [("count", wording(part), "", float(count)) for part, count in study.known]
    else:
        rows = [("share", "", wording(part), study.known_share(part)) for part, _ in study.known]
    return pl.DataFrame(rows, SCHEMA, orient="row") if len(rows) > 1 else None
