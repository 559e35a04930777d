"""Finds rules that no population can meet."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Diagnostic, SpecError, clash_of_rules
from ppa_lang.model.comparisons import decide
from ppa_lang.model.families import ruled_family
from ppa_lang.model.groups import Group
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.model import Model
from ppa_lang.model.rules import Rule, rules_of
from ppa_lang.model.worlds import Worlds, events_for
from ppa_solvers.highs import Infeasible, LinearProgram, minimise


def rules_alone(graph: ConstraintGraph) -> Lowering:
    """The model of a run that states nothing."""
    family = ruled_family(graph.spec)
    events = events_for(graph, [], [family], limits.JUDGED_CELLS)
    mass, nobody = np.full((events.sums.nodes, 1), np.nan), np.zeros((events.sums.nodes, 1), np.bool_)
    group = Group(family, [], np.zeros(1, np.int64))
    worlds, rules = Worlds(events, family), rules_of(graph, family)
    return Lowering(Model(group, worlds, claims=[], rules=rules, mass=mass, empty=nobody, known_empty=nobody))


def check_requirements(graph: ConstraintGraph) -> None:
    """Raises `SpecError` with a set of rules that clash, none of which can be dropped."""
    spec = graph.spec
    try:
        model = rules_alone(graph).model
    except LimitError as error:
        message, span = f"the rules are too entangled to check: {error}", spec.requirements[-1].span
        raise SpecError(
            [Diagnostic(Code.TOO_LARGE, message, "Use fewer splits in rules.", spec.source, span)]
        ) from None
    if not _clash(model, model.rules):
        return
    needed = model.rules
    for rule in model.rules:
        fewer = [other for other in needed if other is not rule]
        needed = fewer if _clash(model, fewer) else needed
    rules = [(rule.requirement.text, rule.requirement.span) for rule in needed]
    code, span, message, advice = clash_of_rules(rules, spec.source)
    raise SpecError([Diagnostic(code, message, advice, spec.source, span)])


def _clash(model: Model, rules: list[Rule]) -> bool:
    if not rules:
        return False
    return _clash_as_numbers(rules) or bool(decide(Lowering(replace(model, rules=rules)), np.zeros(1)).refuted[0])


def _clash_as_numbers(rules: list[Rule]) -> bool:
    """Whatever the figures stand for, as in a circle of `>`. Branching never ends on that if means have no range."""
    quantities = list(dict.fromkeys(quantity for rule in rules for quantity, _ in rule.requirement.terms))
    matrix = sparse.csr_array([[dict(rule.requirement.terms).get(each, 0.0) for each in quantities] for rule in rules])
    least = np.array([-rule.constant for rule in rules])
    most, free = np.where([rule.equal for rule in rules], least, np.inf), np.full(len(quantities), np.inf)
    size = np.full(len(quantities), np.abs(least).max() or 1)
    program = LinearProgram(np.zeros(len(quantities)), matrix, least, most, lower=-free, upper=free, size=size)
    return isinstance(minimise(program), Infeasible)
