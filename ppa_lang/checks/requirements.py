"""The spec's `require` rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_lang.checks.block import IS_EMPTY, NO_FIGURE, Block, Columns, Evidence, Terms, judge
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.lookup import ABSENT, Choice
from ppa_lang.estimates.questions import target_names
from ppa_lang.language.spec import Quantity, Requirement
from ppa_lang.model.families import key_of
from ppa_lang.model.groups import Group
from ppa_lang.model.shares.statements import Statements

Figure = tuple[Floats, Callable[[Ints], Terms]]
"""A quantity's value in each run, and its term for some runs."""


def requirements(
    statements: Statements,
    groups: list[Group],
    breakdowns: Mapping[int, Breakdown],
    tolerance: float | None,
    step: float,
) -> Iterator[Block]:
    for rule in statements.graph.spec.requirements:
        figures = [_figure(quantity, statements, groups, breakdowns) for quantity, _ in rule.terms]
        yield _block(rule, figures, statements, tolerance, step)


def _block(
    rule: Requirement, figures: list[Figure], statements: Statements, tolerance: float | None, step: float
) -> Block:
    graph, spec, runs = statements.graph, statements.graph.spec, statements.value.shape[1]
    coefficients = np.array([coefficient for _, coefficient in rule.terms])[:, None]
    parts = np.vstack([coefficients * np.array([value for value, _ in figures]), np.full(runs, rule.constant)])
    positive = np.append(coefficients > 0, rule.constant > 0)
    left, right = parts[positive].sum(axis=0), -parts[~positive].sum(axis=0)
    distance = np.abs(left - right) if rule.equal else np.maximum(right - left, 0)
    targets = [spec.targets[quantity.target] for quantity, _ in rule.terms if quantity.target != "share"]
    if means := [target for target in targets if target.kind == "numeric"]:
        distance = np.where(
            np.isnan(distance), np.nan, ratio(distance, means[0].scale or np.maximum(np.abs(left), np.abs(right)), 0)
        )
    else:
        distance = np.maximum(distance - step / 2 * np.abs(coefficients).sum(), 0)
    same = np.ones(runs, np.int64)
    limit = tolerance or (targets[0].tolerance if targets else None) or spec.tolerance
    columns = Columns(
        np.arange(runs), same * target_names(graph).index(targets[0].name if targets else "share"), -same, same * limit
    )
    empty = statements.empty[[graph.quantities[quantity][0] for quantity, _ in rule.terms]].any(axis=0)
    distance = np.minimum(distance, 1)[None]

    def evidence(_: Ints, at: Ints) -> Evidence:
        return Evidence(
            np.zeros((len(at), 0), np.int32), left[at, None], right[at, None], lambda: [term(at) for _, term in figures]
        )

    status = judge(distance, columns, (np.asarray(empty), IS_EMPTY), (np.isnan(distance), NO_FIGURE))
    return Block("require", columns, np.array([-1]), distance, status, evidence, rule=rule.text)


def _figure(
    quantity: Quantity, statements: Statements, groups: list[Group], breakdowns: Mapping[int, Breakdown]
) -> Figure:
    graph, runs = statements.graph, statements.value.shape[1]
    base, part = (np.array([each]) for each in graph.quantities[quantity])
    choice = Choice(statements.lookup, statements.preferred(graph.views[()], statements.find(base, part)))
    column, value = np.arange(runs), choice.values()[0, 0]
    if quantity.target == "share":
        value = np.where(
            np.isnan(value), ratio(statements.masses.mass[part[0]], statements.masses.mass[base[0]]), value
        )
    else:
        key, entry = key_of(graph.spec, quantity.target, quantity.outcome)
        column, value = np.full(runs, -1), np.full(runs, np.nan)
        for group, member in ((each, own) for each in groups for own in each.members if own.key == key):
            choice = breakdowns[id(member.panel)].centre.choice(part)
            column[group.run], value[group.run] = member.column, member.of_cases(choice.values()[0, entry])

    def term(at: Ints) -> Terms:
        rows = np.where(column[at] >= 0, choice.chosen(0 * at, np.maximum(column[at], 0)), ABSENT)
        label = "=".join(filter(None, [quantity.target, quantity.outcome]))
        wording = np.repeat(graph.space.wordings([quantity.part]), len(at), axis=0)
        return Terms(label, np.arange(len(at)), wording, value[at, None], choice.lookup.rows(rows, column[at]))

    return value, term
