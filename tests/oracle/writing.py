"""A study as the product reads it. `factor` multiplies every quantity that has units."""

import math
from decimal import Decimal
from itertools import pairwise

import polars as pl

from oracle.model import ATTRIBUTE

SCHEMA = {"target": pl.String, "given": pl.String, "outcome": pl.String, "value": pl.Float64}
POWERS = {"mean": 1, "sd": 1, "variance": 2}  # of the unit


def spec_text(study, factor=1):
    design = study.design
    lines = []
    if design.domain:
        kind = "integer" if design.domain.integer else "real"
        lines.append(f"attribute {ATTRIBUTE}: {kind}{range_text(design.domain, factor)}")
    lines += [split_text(split, factor) for split in design.splits]
    lines += [target_text(target, factor) for target in design.targets]
    lines += design.structure
    lines += [rule_text(rule, factor) for rule in study.rules]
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


def answers_text(target, factor):
    if target.kind == "numeric":
        return f" of {ATTRIBUTE}" if target.linked else range_text(target.domain, factor)
    if target.kind == "probability":
        return f" of {ATTRIBUTE} >= {number(target.cuts[0], factor)}" if target.linked else ""
    if target.linked:
        return f" of {ATTRIBUTE} {bins_text(target.outcomes, target.cuts, factor)}"
    if target.excluding:
        return f" {braces(target.outcomes[:-1])} excluding {braces(target.outcomes[-1:])}"
    return f" {braces(target.outcomes)}"


def rule_text(rule, factor):
    left = term_text(rule.terms[0])
    for term in rule.terms[1:]:
        left += (" - " if term.factor < 0 else " + ") + term_text(term)
    constant = number(rule.constant, factor if rule.terms[0].part == "mean" else 1)
    return f"require {left} {rule.relation} {constant}"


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
    return pl.DataFrame(rows, SCHEMA, orient="row") if rows else None
