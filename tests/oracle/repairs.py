"""The nearest probabilities, distributions and means that one population has, when every share is known."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from oracle.claims import rule_rows
from oracle.convex import solve
from oracle.estimates import normalised, questions_about
from oracle.feasibility import scaled
from oracle.model import Question
from oracle.worlds import TYPICAL, Worlds

KL_FLOOR = 1e-12  # stands for a stated 0
KEPT = 1e-9  # how far a kept estimate may give way to the solver's error in fitting it


@dataclass(frozen=True)
class Figure:
    question: Question
    part: str
    value: float


def figures_of(study, names):
    """What repair may move: every entry, filled in or not, outside the empty subgroups."""
    questions = [question for question in questions_about(study, names) if study.known_share(question.given)]
    return [Figure(q, part, value) for q in questions for part, value in zip(q.parts, normalised(q))]


def unit_of(study, names, distance):
    """The size of the family's figures. Squared and absolute moves are the same problem in any unit."""
    figures = figures_of(study, names)
    if any(figure.part == "mean" for figure in figures):
        return TYPICAL
    is_plain = not study.rules and not any(target.linked or target.event for target in study.design.targets)
    if is_plain and distance != "kl" and all(figure.part == "" for figure in figures):
        return max([figure.value for figure in figures], default=0) or 1
    return 1


def repair(study, names, trust="equal", distance="l2"):
    """A value for each of `figures_of`. None if the solver fails, or if means share a fit with other targets."""
    figures, worlds, unit = figures_of(study, names), Worlds(study, names), unit_of(study, names, distance)
    if not figures or (len(names) > 1 and any(study.design.target(name).kind == "numeric" for name in names)):
        return None
    masses, constraints = population(study, names, worlds, unit)
    rows = [worlds.total(f.question.target, f.question.given, f.part) for f in figures]
    shares = [study.known_share(figure.question.given) for figure in figures]
    fitted = np.array([row / share / unit for row, share in zip(rows, shares)]) @ masses
    if kept := [i for i, figure in enumerate(figures) if is_kept(study, figure, figures, trust)]:
        if not solve(loss(fitted[kept], [figures[i] for i in kept], unit, distance), constraints):
            return None
        constraints.append(cp.abs(fitted[kept] - fitted.value[kept]) <= KEPT)
    return list(unit * fitted.value) if solve(loss(fitted, figures, unit, distance), constraints) else None


def population(study, names, worlds, unit):
    """The worlds' masses and what binds them. Each variable is relative to its cell, and to a rare event's size."""
    shares = np.array([study.known_share(tuple(cell)) for cell, _ in worlds.worlds])
    sizes = shares
    if unit < 1:
        sizes = shares * np.where(worlds.total(min(names), (), "") > 0, unit, 1)
    x = cp.Variable(len(sizes), nonneg=True)
    cells = [worlds.members(part) * sizes / shares for part, count in study.known if count]
    constraints = [np.array(cells) @ x == 1]
    constraints += [row @ x >= 0 for row in scaled([row * sizes for row in rule_rows(study, names, worlds)])]
    return cp.multiply(sizes, x), constraints


def is_kept(study, figure, figures, trust):
    question = figure.question
    subgroup = study.design.subgroup(question.given)
    if trust == "root":
        return subgroup == study.design.subgroup(study.design.target(question.target).within)
    others = [study.design.subgroup(f.question.given) for f in figures if f.question.target == question.target]
    return trust == "leaves" and not any(other < subgroup for other in others)


def loss(fitted, figures, unit, distance):
    stated = np.array([figure.value for figure in figures]) / unit
    if distance == "l1":
        return cp.norm1(fitted - stated)
    if distance == "l2" or figures[0].part == "mean":
        return cp.sum_squares(fitted - stated)
    events = [i for i, figure in enumerate(figures) if figure.part == ""]
    return divergence(fitted, stated) + (divergence(1 - fitted[events], 1 - stated[events]) if events else 0)


def divergence(fitted, stated):
    """Σ q log(q / p), with p outside the cone: inside it, a tiny p spoils the solver's accuracy."""
    return -cp.sum(cp.entr(fitted)) - np.log(np.maximum(stated, KL_FLOOR)) @ fitted
