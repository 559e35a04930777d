"""The spec's `require` rules."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_lang.checks.block import IS_EMPTY, NO_FIGURE, NOISE, Block, Columns, Evidence, Terms, judged
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.rounding import error_from_counts
from ppa_lang.estimates.kinds import Mean, kind_of, relative
from ppa_lang.estimates.lookup import ABSENT, Choice
from ppa_lang.estimates.questions import target_names
from ppa_lang.language.spec import Quantity, Requirement, Spec
from ppa_lang.model.families import key_of
from ppa_lang.model.groups import Group
from ppa_lang.model.shares.statements import Statements


class _Figure:
    """A quantity's value in each run."""

    def __init__(
        self, quantity: Quantity, statements: Statements, groups: list[Group], breakdowns: Mapping[int, Breakdown]
    ) -> None:
        graph, runs = statements.graph, statements.value.shape[1]
        self.quantity, self.space, (self.base, self.part) = quantity, graph.space, graph.quantities[quantity]
        pair = statements.find(np.array([self.base]), np.array([self.part]))
        self.choice = Choice(statements.lookup, statements.preferred(graph.views[()], pair))
        self.mean: Mean | None = None
        if quantity.target == "share":
            stated, mass = self.choice.values()[0, 0], statements.masses.mass
            self.column = np.arange(runs)
            self.value = np.where(np.isnan(stated), ratio(mass[self.part], mass[self.base]), stated)
            return
        key, entry = key_of(graph.spec, quantity.target, quantity.outcome)
        self.column, self.value = np.full(runs, -1), np.full(runs, np.nan)
        for run, member in [(group.run, each) for group in groups for each in group.members if each.key == key]:
            breakdown = breakdowns[id(member.panel)]
            self.choice = breakdown.centre.choice(np.array([self.part]))
            self.column[run], self.value[run] = member.column, member.of_cases(self.choice.values()[0, entry])
            self.mean = breakdown.kind.take(self.column) if isinstance(breakdown.kind, Mean) else None

    def terms(self, runs: Ints) -> Terms:
        column = self.column[runs]
        rows = np.where(column >= 0, self.choice.chosen(0 * runs, np.maximum(column, 0)), ABSENT)
        label = "=".join(filter(None, [self.quantity.target, self.quantity.outcome]))
        wording = np.repeat(self.space.wordings([self.quantity.part]), len(runs), axis=0)
        return Terms(
            label, np.arange(len(runs)), wording, self.value[runs, None], self.choice.lookup.rows(rows, column)
        )


def requirements(
    statements: Statements,
    groups: list[Group],
    breakdowns: Mapping[int, Breakdown],
    tolerance: float | None,
    step: float,
) -> Iterator[Block]:
    spec = statements.graph.spec
    for rule in spec.requirements:
        # A figure that nobody is asked for is left to the joint check.
        if not any(each.target in spec.unasked for each, _ in rule.terms) and _can_fail(rule, spec):
            figures = [_Figure(quantity, statements, groups, breakdowns) for quantity, _ in rule.terms]
            yield _block(rule, figures, statements, tolerance, step)


def _block(
    rule: Requirement, figures: list[_Figure], statements: Statements, tolerance: float | None, step: float
) -> Block:
    spec, runs = statements.graph.spec, statements.value.shape[1]
    left, right, distance = _sides_and_distance(rule, figures, statements, step)

    def evidence(_: Ints, at: Ints) -> Evidence:
        given = np.zeros((len(at), 0), np.int32)
        return Evidence(given, left[at, None], right[at, None], [each.terms(at) for each in figures])

    name = next((quantity.target for quantity, _ in rule.terms if quantity.target != "share"), "share")
    own = spec.targets[name].tolerance if name in spec.targets else None
    columns = Columns.of_runs(runs, target_names(statements.graph).index(name), tolerance or own or spec.tolerance)
    empty = np.asarray(statements.empty[[each.base for each in figures]].any(axis=0))
    lacking = (empty, IS_EMPTY), (np.isnan(distance), NO_FIGURE)
    return judged("require", columns, distance[None], evidence, *lacking, rule=rule.text)


def _sides_and_distance(
    rule: Requirement, figures: list[_Figure], statements: Statements, step: float
) -> tuple[Floats, Floats, Floats]:
    """For each run. The rule is rearranged so that both its sides have only positive coefficients."""
    coefficients = np.array([coefficient for _, coefficient in rule.terms])
    constant = np.full(statements.value.shape[1], rule.constant)
    terms = np.vstack([coefficients[:, None] * [each.value for each in figures], constant])
    on_left = np.append(coefficients > 0, rule.constant > 0)
    left, right = terms[on_left].sum(axis=0), -terms[~on_left].sum(axis=0)
    miss = np.abs(left - right) if rule.equal else np.maximum(right - left, 0)
    if means := [(each.mean, float(abs(factor))) for each, factor in zip(figures, coefficients) if each.mean]:
        larger_side = np.maximum(np.abs(terms[on_left]).sum(axis=0), np.abs(terms[~on_left]).sum(axis=0))
        return left, right, relative(miss, _divisor(means, larger_side))
    # A share that follows from counts has the errors of its own count and of the total.
    of_counts = 2 * error_from_counts(statements)
    errors = [step / 2 + of_counts[each.part] * (each.quantity.target == "share") for each in figures]
    return left, right, np.clip(miss - np.abs(coefficients) @ errors, 0, 1)


def _divisor(means: list[tuple[Mean, float]], magnitude: Floats) -> Floats:
    """The largest of the means' divisors, each in the rule's units. Those with a `scale` go before the others."""
    scaled = [(mean, factor) for mean, factor in means if not np.isnan(mean.scale).all()]
    divisors: list[Floats] = [factor * mean.divisor(magnitude / factor) for mean, factor in scaled or means]
    return np.asarray(np.max(divisors, axis=0))


def _can_fail(rule: Requirement, spec: Spec) -> bool:
    """Not if it holds for all probabilities: they lie in [0, 1], and those of a partition were made to sum to 1."""
    partitions: dict[tuple[object, int], list[float]] = {}
    for quantity, coefficient in rule.terms:
        if quantity.target == "share":
            splits = tuple(each.split for each in quantity.part if each not in quantity.given)
            key: object = quantity.given, splits
            size = math.prod(len(spec.splits[name].branches) for name in splits)
        elif kind_of(target := spec.targets[quantity.target]).is_fraction:
            key = key_of(spec, quantity.target, quantity.outcome)[0], quantity.part
            size = max(len(target.outcomes), 2)
        else:
            return True
        partitions.setdefault((key, size), []).append(coefficient)
    corners = [named if len(named) == size else [*named, 0] for (_, size), named in partitions.items()]
    least, most = (rule.constant + sum(map(extreme, corners)) for extreme in (min, max))
    noise = NOISE * max(abs(coefficient) for _, coefficient in rule.terms)
    return least < -noise or (rule.equal and most > noise)
