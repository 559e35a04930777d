"""Finds rules that no population can meet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ppa_lang.errors import LimitError
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Diagnostic, SpecError
from ppa_lang.language.spec import Requirement
from ppa_lang.model.families import NO_TARGET, Family, families
from ppa_lang.model.lowering import Model, has_one_divisor, tables_for
from ppa_lang.text import listed, shown
from ppa_solvers.fractions import Trials, least_ratios, margins


def ruled_family(graph: ConstraintGraph) -> Family:
    """Every target that a rule bears on, as one family."""
    axes = tuple(axis for family in families(graph.spec) if family.rules for axis in family.axes)
    return Family(axes or NO_TARGET.axes, graph.spec.requirements)


def check_requirements(graph: ConstraintGraph) -> None:
    """Raises `SpecError` with a set of rules that clash, none of which can be dropped."""
    spec, rules = graph.spec, list(graph.spec.requirements)
    try:
        model = Model(graph, tables_for(graph, []), ruled_family(graph))
    except LimitError as error:
        message = f"the rules are too entangled to check: {error}"
        raise SpecError(
            [Diagnostic(Code.TOO_LARGE, message, "Use fewer splits in rules.", spec.source, rules[-1].span)]
        ) from None
    if _can_hold(model, rules):
        return
    for rule in spec.requirements:
        fewer = [other for other in rules if other is not rule]
        rules = rules if _can_hold(model, fewer) else fewer
    others = list(
        dict.fromkeys(
            f"{shown('require ' + rule.text, 200)} (line {spec.source.position(rule.span.start)[0]})"
            for rule in rules[:-1]
        )
    )
    message = f"no population meets this `require`{' together with ' * bool(others)}{listed(others, at_most=20)}"
    advice = "Loosen or remove one of them." if others else "Loosen or remove it."
    raise SpecError([Diagnostic(Code.CLASHING_RULES, message, advice, spec.source, rules[-1].span)])


def _can_hold(model: Model, rules: Sequence[Requirement]) -> bool:
    """Exact for rules with one divisor each. The others are tested through the range that they leave each figure."""
    if not rules:
        return True
    simple = [rule for rule in rules if has_one_divisor(model.graph, rule)]
    trials = _trials(model, simple, rules, 1)
    if not margins(trials, np.zeros(1), np.ones(len(trials.trial))).feasible[0]:
        return False
    if len(simple) == len(rules):
        return True
    quantities = list(dict.fromkeys(quantity for rule in rules for quantity, _ in rule.terms))
    tops, bottoms = np.repeat([model.quantity_rows(quantity) for quantity in quantities], 2, axis=0).T
    trials, signs = _trials(model, simple, rules, len(tops)), np.tile([1.0, -1.0], len(quantities))
    top = model.combination(tops[:, None], signs[:, None])
    ranges = (signs * least_ratios(trials, np.zeros(len(tops)), np.ones(len(trials.trial)), top, bottoms)[0]).reshape(
        -1, 2
    )
    matrix = np.array([[dict(rule.terms).get(quantity, 0) for quantity in quantities] for rule in rules])
    constants, equal = np.array([rule.constant for rule in rules]), np.array([rule.equal for rule in rules])
    implied = []
    for index, sign in np.ndindex(len(quantities), 2):
        cost = np.eye(len(quantities))[index] * (1 - 2 * sign)
        bounds = ranges + np.array([-1e-9, 1e-9])
        result = linprog(cost, -matrix[~equal], constants[~equal], matrix[equal], -constants[equal], bounds)
        if result.status == 2:
            return False
        if result.fun is not None and result.success:
            implied.append(
                replace(rules[0], terms=((quantities[index], 1.0 - 2 * sign),), constant=1e-8 - result.fun, equal=False)
            )
    trials = _trials(model, [*simple, *implied], rules, 1)
    # The slack that was just allowed must not pass for room: a subgroup that only fits in it has vanished.
    return bool(margins(trials, np.zeros(1), np.ones(len(trials.trial))).margin[0] < -1e-6)


def _trials(model: Model, obeyed: Sequence[Requirement], rules: Sequence[Requirement], count: int) -> Trials:
    """The `obeyed` rules, and some mass for every subgroup that any rule conditions on."""
    bases = sorted({model.quantity_rows(quantity)[1] for rule in rules for quantity, _ in rule.terms})
    rows = [model.rule_row(rule) for rule in obeyed]
    combination = sparse.vstack(
        [*(row for row, _ in rows), sparse.csr_array((len(bases), model.cone.rows.shape[0]))], "csr"
    )
    claim = np.tile(np.arange(combination.shape[0]), count)
    base, width = np.array([*(base for _, base in rows), *bases]), np.array([0.0] * len(rows) + [1.0] * len(bases))
    one_sided = np.array([*(not rule.equal for rule in obeyed), *[True] * len(bases)])
    trial = np.repeat(np.arange(count), combination.shape[0])
    return Trials(
        model.cone, count, trial, combination[claim], base[claim], width[claim], np.zeros(len(claim)), one_sided[claim]
    )
