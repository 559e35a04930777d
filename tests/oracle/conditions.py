"""When a run's own certainties leave the condition of a conditional target without members."""

import numpy as np

from oracle.estimates import empty_cells, questions_about


def is_ruled_out(study, worlds, name, given):
    """Whether the exact 0s and 1s that are stated in the subgroup, or for everyone, leave the condition no world."""
    design, empty = study.design, empty_cells(study)
    left = worlds.base(name, given) * np.array([cell not in empty for cell, _ in worlds.worlds])
    for question in questions_about(study, worlds.names):
        if design.subgroup(question.given) in (design.subgroup(given), design.subgroup(())):
            left = left * (1 - denied(worlds, question))
    return not left.any()


def denied(worlds, question):
    """1 for each world that the question's certainties deny."""
    row = np.zeros(len(worlds.worlds))
    for part, value in question.exact:
        if part != "mean" and value in (0, 1):
            inside = worlds.total(question.target, question.given, part)
            row = np.maximum(row, inside if value == 0 else worlds.base(question.target, question.given) - inside)
    return row
