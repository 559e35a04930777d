"""What a reference implies of related events, and which of its figures cannot be true."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_lang.checks.checker import run_checks
from ppa_lang.checks.verdicts import INCONSISTENT
from ppa_lang.estimates.averaging import mean_by
from ppa_lang.estimates.estimates import Estimates, averaged, with_target
from ppa_lang.estimates.questions import target_names
from ppa_lang.graph.logic import Logic, events_of, logics
from ppa_lang.graph.space import lengths
from ppa_lang.language.events import YES


def impossible(reference: Estimates) -> Ints:
    """A row of run and target for each that the reference has inconsistent figures of, or would derive from such."""
    verdicts, spec = run_checks(reference, None).verdicts, reference.graph.spec
    failed = verdicts.verdict == INCONSISTENT
    run, target, names = verdicts.run[failed], verdicts.target[failed], target_names(reference.graph)
    found = [np.column_stack([run, target])]
    for logic in logics(spec):
        related = [names.index(name) for name, each in spec.targets.items() if logic.speaks_of(each)]
        runs = np.unique(run[np.isin(target, related)])
        found += [np.column_stack([runs, np.full(len(runs), each)]) for each in related]
    return np.unique(np.vstack(found), axis=0)


def with_implied_outcomes(reference: Estimates) -> Estimates:
    """If it says what happened to `rain` and to `wind`, that settles `rain and wind`, and `wind given rain` too."""
    spec, numbers = reference.graph.spec, {name: n for n, name in enumerate(target_names(reference.graph))}
    for logic in logics(spec):
        for name, outcome, is_void in _outcomes(logic, reference, numbers):
            reference = _with_outcomes(reference, numbers[name], outcome, is_void)
    return reference


def _outcomes(logic: Logic, reference: Estimates, numbers: dict[str, int]) -> Iterator[tuple[str, Floats, Mask]]:
    """For each defined target, over runs: 1, 0, or NaN where it is open; and whether its condition failed."""
    targets = [each for each in logic.defined if each.name in numbers and not each.within]
    circuit = logic.circuit([event for each in targets for event in events_of(each)], with_laws=False)
    worlds = np.full((reference.dump.run_count, len(circuit.pieces)), -1)
    for index, (variable, pieces) in enumerate(circuit.pieces.items()):
        if variable.kind == "target" and logic.spec.targets[variable.name].entries == ("",):
            stated = _of_everyone(reference, numbers[variable.name])
            worlds[:, index] = np.select([stated == 1, stated == 0], [pieces.index(YES), 1 - pieces.index(YES)], -1)
    if not targets or (worlds < 0).all():
        return
    holds = iter(circuit.truth_with_blanks(worlds))
    for each in targets:
        event, condition = next(holds), next(holds) if each.condition else np.ones(len(worlds))
        yield each.name, ratio(event, condition), condition == 0


def _rows_of_everyone(reference: Estimates, target: int) -> Ints:
    questions, question = reference.dump.questions, reference.dump.rows.question
    is_of_everyone = (questions.target == target) & (lengths(questions.wordings)[questions.given] == 0)
    return np.flatnonzero(is_of_everyone[question])


def _of_everyone(reference: Estimates, target: int) -> Floats:
    rows = reference.dump.rows.take(_rows_of_everyone(reference, target))
    return mean_by(rows.run, rows.value, reference.dump.run_count)


def _with_outcomes(reference: Estimates, target: int, outcome: Floats, is_void: Mask) -> Estimates:
    if not np.where(np.isnan(_of_everyone(reference, target)), ~np.isnan(outcome), is_void).any():
        return reference
    reference = with_target(reference, target)
    rows, own = reference.dump.rows, _rows_of_everyone(reference, target)
    value = rows.value.copy()
    value[own] = np.where(np.isnan(value[own]), outcome[rows.run[own]], value[own])
    void: Mask = is_void[rows.run[own]]
    value[own[void]] = np.nan
    return averaged(reference.graph, replace(reference.dump, rows=replace(rows, value=value)))
