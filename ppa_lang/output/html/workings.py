"""One check as the page explains it: what it demands, what was found, and how that comes to its distance."""

import math
from typing import NamedTuple

import numpy as np

from ppa_lang.checks.checker import Checked
from ppa_lang.estimates.kinds import Distribution, kind_of, width_of
from ppa_lang.language.spec import Target
from ppa_lang.output.text.arithmetic import Row, arithmetic
from ppa_lang.output.text.layout import figure, figures
from ppa_lang.output.text.relations import Relations
from ppa_lang.text import printable

MOST_TERMS = 100


class Kind(NamedTuple):
    demand: str
    finding: str


KINDS = {
    "split": Kind(
        "A group's figure must be the average of its subgroups' figures, weighted by their shares.",
        "It is stated as {stated}, but the subgroups by {split} average {implied}.",
    ),
    "order": Kind(
        "Two wordings of one question, such as its conditions in another order, must get the same answer.",
        "It is {stated} in this wording, but {implied} in another.",
    ),
    "variance": Kind(
        "A group's variance must be the variance within its subgroups plus the variance between their means.",
        "Its standard deviation is stated as {stated}, but the subgroups by {split} imply {implied}.",
    ),
    "contraction": Kind(
        "A group's variance cannot be less than the average variance within its subgroups.",
        "Its standard deviation is stated as {stated}, but the subgroups by {split} make it at least {implied}.",
    ),
    "hull": Kind(
        "Even with shares or subgroups unstated, a group's figure must be one that its subgroups can average to.",
        "It is stated as {stated}, but the nearest that the subgroups by {split} can come is {implied}.",
    ),
    "bridge": Kind(
        "Where a subgroup has no estimate, its own subgroups stand in for it, and must average to the group's figure.",
        "It is stated as {stated}, but the finer subgroups average {implied}.",
    ),
    "range": Kind(
        "A mean must lie in its range, and a standard deviation must be one that the range allows.",
        "It is stated as {stated}, but the nearest that its range allows is {implied}.",
    ),
    "link": Kind(
        "Targets that describe one attribute must agree with each other.",
        "It comes to {stated}, but the other targets of its attribute allow {implied}.",
    ),
    "require": Kind("A rule of the spec must hold.", "The rule {rule} fails: its sides are {stated} and {implied}."),
    "joint": Kind(
        "One population must have all the figures at once. Related targets share one conflict, which each lists.",
        "{lead} is stated as {stated}, but the nearest that the other figures allow is {implied}.",
    ),
    "share": Kind(
        "A subgroup's share or count must be the same by whichever route it is worked out.",
        "It comes to {stated} by one route, but to {implied} by another.",
    ),
    "sum": Kind(
        "The probabilities of a distribution, or the shares of a split, must add up to 1.",
        "They add up to {stated}, not to 1.",
    ),
}


class Working(NamedTuple):
    finding: str
    relations: list[str]
    rows: list[list[str]]
    measure: str


def working(check: Row, checked: Checked, events: Relations) -> Working:
    """`check` has its `terms`. One that passed has no finding."""
    target = checked.estimates.graph.spec.targets.get(check["target"])
    _, relations, rows, terms = arithmetic(check, events, MOST_TERMS)
    if terms > MOST_TERMS:
        rows.append(["", f"and {terms - MOST_TERMS:,} more terms", "", ""])
    if relations and ", but " in relations[0]:
        finding, relations = f"{relations[0]}.", relations[1:]
    elif check["stated"] is None or check["implied"] is None:
        finding = "No population has these figures together."
    elif check["kind"] == "order" and len(check["stated"]) == 2 and target and target.kind == "numeric":
        own, other = (" and ".join(map(figure, check[side])) for side in ("stated", "implied"))
        finding = f"Its mean and standard deviation are {own} in this wording, but {other} in another."
    else:
        sides = {side: figures(check[side]) for side in ("stated", "implied")}
        names = {"split": check["split"], "rule": f"`{check['rule']}`", "lead": _lead(check)}
        finding = KINDS[check["kind"]].finding.format(**sides, **names)
    finding = printable(finding) if check["status"] == "violated" else ""
    measure = _measure(check, target, checked)
    return Working(finding, relations, [[*map(printable, row)] for row in rows], measure)


def _lead(check: Row) -> str:
    """The figure that a conflict is about, which may be a related target's."""
    first = next((each for each in check["terms"] if each["value"]), None)
    if first is None:
        return "It"
    return f"`{first['role']}` for `{first['given']}`" if first["given"] else f"`{first['role']}`"


def _measure(check: Row, target: Target | None, checked: Checked) -> str:
    """How the stated and the implied figure come to the distance."""
    distance, stated, implied = check["discrepancy"], check["stated"], check["implied"]
    if check["kind"] == "joint":
        least = "" if check["terms"] else "at least "
        return (
            f"The distance, {least}{figure(distance)}, is the least tolerance at which a population has them all. "
            "A figure near 0 or 1 may move by less than the tolerance."
        )
    if check["kind"] == "sum":
        return f"The distance, {figure(distance)}, is what the sum misses 1 by, on average over any samples."
    if stated is None or implied is None:
        return f"The distance is {figure(distance)}."
    kind = kind_of(target) if target else None
    if isinstance(kind, Distribution) and len(stated) == len(kind.on_scale):
        gap = float(kind.distance(np.array(stated)[None, :, None], np.array(implied)[None, :, None])[0, 0])
        return _after_allowances(f"{_between_distributions(kind)} = {figure(gap)}", gap, distance)
    pairs = [each for each in zip(stated, implied) if None not in each and not math.isnan(sum(each))]
    scale = target and target.scale
    one, other = max(pairs, key=lambda e: abs(e[0] - e[1]) / (scale or max(map(abs, e)) or 1), default=(0, 0))
    difference, gap = f"|{figure(one)} − {figure(other)}|", abs(one - other)
    if any("count" in term["role"] for term in check["terms"]) and check["kind"] == "share":
        result = f"= {figure(distance)}" if distance < 1 else "is capped at 1"
        return f"Distance: ({difference} − ½ for each count) ÷ {figure(one)} {result}."
    if target and target.kind == "numeric":
        return _relative(check, (one, other), target, checked.estimates.dump.margins is not None)
    if target and checked.leeway.log_odds and not math.isclose(gap, distance):
        return (
            f"Distance: the difference between the log-odds of {figure(one)} and {figure(other)}, {figure(distance)}."
        )
    return _after_allowances(f"{difference} = {figure(gap)}", gap, distance)


def _between_distributions(kind: Distribution) -> str:
    if kind.has_positions:
        return f"the sum of the differences between the running totals ÷ {len(kind.on_scale) - 1}"
    if kind.ordered:
        return "the probability that must move × how far, with 1 between the scale's ends or to an answer off it"
    return "the sum of the differences ÷ 2"


def _after_allowances(equation: str, gap: float, distance: float) -> str:
    if gap <= distance + 1e-9:
        return f"Distance: {equation}."
    explained = f"Rounding and margins can explain {figure(gap - distance)} of that"
    return f"Difference: {equation}. {explained}, which leaves a distance of {figure(distance)}."


def _relative(check: Row, sides: tuple[float, float], target: Target, has_margins: bool) -> str:
    difference, gap = f"|{figure(sides[0])} − {figure(sides[1])}|", abs(sides[0] - sides[1])
    distance, (divisor, name) = check["discrepancy"], _divisor(check, sides, target)
    if math.isclose(min(gap / divisor, 1), distance, rel_tol=1e-6, abs_tol=1e-12):
        return f"Distance: {difference} ÷ {figure(divisor)} = {_capped(gap / divisor)}. The divisor is {name}."
    has_signs = any(value < 0 for term in check["terms"] for value in term["value"] or () if value is not None)
    if has_margins and not has_signs and 0 < distance < 1 and check["kind"] not in ("require", "link"):
        left = f"({difference} − {figure(gap - distance * divisor)} for the margins)"
        return f"Distance: {left} ÷ {figure(divisor)} = {figure(distance)}. The divisor is {name}."
    if has_margins or not 0 < distance < 1:
        return f"Distance: {difference}, less any margins, relative to the figures' size, is {figure(distance)}."
    return f"Distance: {difference} ÷ {figure(gap / distance)} = {figure(distance)}. The divisor is the terms' size."


def _divisor(check: Row, sides: tuple[float, float], target: Target) -> tuple[float, str]:
    """The usual one. Terms of both signs, and a rule's factors, give another."""
    if target.scale:
        return target.scale, "the target's `scale`"
    larger, is_of_sds = max(map(abs, sides)) or 1, check["kind"] in ("variance", "contraction")
    if width_of(target) < larger and not is_of_sds:
        return width_of(target), "the width of the target's range"
    return larger, "the larger of the two"


def _capped(quotient: float) -> str:
    return f"{figure(quotient)}, which is capped at 1" if quotient > 1 else figure(quotient)
