"""Claims that cannot hold on their own cannot hold with the rest. So a small table can refute a large case."""

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.errors import LimitError
from ppa_lang.model.findings import Findings
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import margins
from ppa_lang.model.proofs import measure, prove
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, model_of
from ppa_lang.model.witness import Tally
from ppa_lang.model.worlds import events_for

_CELLS_OF_A_PART = 256
"""Few enough for a quick linear program."""
_WORST = 1024
"""Only so many claims, those that miss most, have a say in which attributes the part has."""


def bound_by_a_part(
    statements: Statements, near: Tally, case: Ints, tolerance: float, leeway: Leeway, findings: Findings
) -> None:
    """For one case. The claims that a near population misses most show where to look."""
    model, graph = near.model, statements.graph
    subgroups = np.concatenate([claims.part for claims in model.claims])
    misses = np.concatenate([near.needed(claims)[:, 0] for claims in model.claims])
    axes = _worst_axes(graph.rows[subgroups], misses)
    subgroups = np.concatenate([subgroups, *(claims.base[claims.base >= 0] for claims in model.claims)])
    inside = subgroups[~graph.rows[subgroups][:, ~axes].any(axis=1)]
    try:
        events = events_for(graph, [inside], [model.group.family], 4 * _CELLS_OF_A_PART)
        lowering = Lowering(model_of(statements, model.group, events, leeway))
    except LimitError:
        return
    if not margins(lowering.trials, np.array([tolerance])).refuted[0]:
        return
    if tolerance >= findings.tolerance[case[0]] and not any(case[0] in each.case for each in findings.proofs):
        prove(findings, lowering, lowering.trials, np.zeros(1, np.int64), case, leeway, is_whole=False)
    else:
        measure(findings, lowering.trials, case, leeway, is_whole=False)


def _worst_axes(rows: Ints, misses: Floats) -> Mask:
    """The attributes of the subgroups that miss most, as many as make a small table."""
    distinct: list[Ints] = [np.unique(states) for states in rows.T]
    parts = np.array([np.count_nonzero(states) for states in distinct]).clip(2)
    chosen = np.zeros(rows.shape[1], np.bool_)
    for row in rows[np.argsort(-misses, kind="stable")[:_WORST]]:
        if parts[chosen | (row != 0)].prod(dtype=np.float64) <= _CELLS_OF_A_PART:
            chosen |= row != 0
    return chosen
