"""Looks for a witness for each case, or a proof that there is none. The cheap ways come first, and none is skipped."""

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_arrays.progress import tracked
from ppa_lang.errors import LimitError
from ppa_lang.model.findings import Findings
from ppa_lang.model.groups import Group
from ppa_lang.model.guesses import by_least_squares, evenly, fitted_shares, from_the_leaves, with_variances
from ppa_lang.model.model import Model
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models
from ppa_lang.model.witness import Tally, Witness

NO_RADIUS = 1e-7
"""A radius is found to this precision, so a smaller one is 0."""
_LEAST_SQUARES_CELLS = 64
"""With more behind overlapping tables, least squares is too slow for a guess."""


def search(statements: Statements, group: Group, tolerance: Floats, leeway: Leeway, radii: bool = False) -> Findings:
    """Without `radii`, a case is done once it has a witness, and only a refuted one gets its radius."""
    count = len(group.run)
    findings = Findings(
        tolerance,
        at_least=np.zeros(count),
        at_most=np.full(count, np.inf),
        witnessed=np.zeros(count, np.bool_),
        refuted=np.zeros(count, np.bool_),
    )
    for cases, model in models(statements, group, leeway):
        if isinstance(model, LimitError):
            _generate(statements, group, cases, leeway, findings, radii)
        else:
            _search(statements, model, cases, leeway, findings, radii)
    return findings


def _generate(
    statements: Statements, group: Group, cases: Ints, leeway: Leeway, findings: Findings, radii: bool
) -> None:
    from ppa_lang.model.generation import Generation

    for case in tracked(cases.tolist()):
        try:
            Generation(statements, group, case, leeway, findings).run(radii)
        except LimitError as error:
            findings.limits.append(str(error))


def _search(statements: Statements, model: Model, cases: Ints, leeway: Leeway, findings: Findings, radii: bool) -> None:
    is_slow = _least_squares_is_slow(model)
    if not model.group.coupled:
        model, cases, witness = _unsettled(model, cases, from_the_leaves(statements, model), findings, radii)
    elif is_slow:
        witness = evenly(model)
    if len(cases) and not is_slow:
        guess = by_least_squares(model, fitted_shares(statements, model))
        model, cases, witness = _unsettled(model, cases, guess, findings, radii)
    if len(cases):
        from ppa_lang.model.exhaustive import Exhaustive

        Exhaustive(statements, model, cases, leeway, findings, radii).run(nearest=witness)


def _least_squares_is_slow(model: Model) -> bool:
    """Whether it is better to go straight to the programs."""
    if model.group.family.is_unlisted:
        return True
    if not model.events.overlap_much:
        return False
    # Sds and comparisons are judged with other figures held, and least squares says where to hold them.
    holds_figures = model.has_sds.any() or model.compares
    return len(model.events.cells) > _LEAST_SQUARES_CELLS or not holds_figures


def _unsettled(
    model: Model, cases: Ints, guess: Witness, findings: Findings, radii: bool
) -> tuple[Model, Ints, Witness]:
    """Tries a guess, and returns the cases that it leaves."""
    _try(model, guess, cases, findings)
    done = findings.witnessed[cases]
    if radii:
        done = done & (findings.at_most[cases] < NO_RADIUS)
    left = np.flatnonzero(~done)
    return model.take(left), cases[left], guess.take(left)


def _try(model: Model, witness: Witness, cases: Ints, findings: Findings) -> None:
    """Records a population's distance. Its variances are fitted only where it has all the other figures."""
    distance, has_sds = Tally(model.without_sds(), witness).distance(), model.has_sds
    findings.record(cases[~has_sds], distance[~has_sds])
    if len(hopeful := np.flatnonzero(has_sds & (distance < findings.tolerance[cases]))):
        model = model.take(hopeful)
        findings.record(cases[hopeful], Tally(model, with_variances(model, witness.take(hopeful))).distance())
