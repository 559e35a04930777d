"""Decides whether a model can hold, also under rules that compare different subgroups.

Such a rule is linear in the masses only once those subgroups' proportions are held, which is how a witness is found.
For a refutation it is left out, and then branched on: if a solution misses it by d, a population that obeys it has
one of its n terms larger by at least d / n, and a limit on one term is linear.
"""

from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_lang.model.allowances import Allowance
from ppa_lang.model.fractions import Trials, fractions
from ppa_lang.model.linear_programs import Margin
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.programs import COARSE_PRECISION, margins
from ppa_lang.model.rules import Rule

_ROUNDS = 24
_BRANCHES = 64
"""Open at once for one case. Past this or the rounds, the case stays undecided."""


class Decision(NamedTuple):
    feasible: Mask
    refuted: Mask
    x: Floats
    """Over [case, variable]: a solution, or where there is none, one that leaves the comparisons out."""


def decide(lowering: Lowering, tolerance: Floats) -> Decision:
    found = margins(lowering.trials, tolerance)
    if not lowering.model.compares:
        return Decision(found.feasible, found.refuted, found.x)
    return _by_branching(lowering, tolerance, found)


def _by_branching(lowering: Lowering, tolerance: Floats, found: Margin) -> Decision:
    """`found` leaves the comparisons out. A case is refuted only once every one of its branches is."""
    feasible, abandoned, best = np.zeros(len(tolerance), np.bool_), np.isnan(found.margin), found.x
    case = np.flatnonzero(found.feasible)
    trials, x = lowering.trials.take(case), found.x[case]
    for _ in range(_ROUNDS):
        if not len(case):
            break
        held = margins(holding(lowering, case, lowering.node_masses(x), x), tolerance[case])
        feasible[case[held.feasible]], best[case[held.feasible]] = True, held.x[held.feasible]
        abandoned |= np.bincount(case, minlength=len(tolerance)) > _BRANCHES
        going = np.flatnonzero(~feasible[case] & ~abandoned[case])
        parent, trials = _branches(lowering, trials.take(going), case[going], x[going])
        case = case[going][parent]
        found = margins(trials, tolerance[case])
        abandoned[case[np.isnan(found.margin)]] = True
        case, trials, x = case[found.feasible], trials.take(np.flatnonzero(found.feasible)), found.x[found.feasible]
    # The branches that are still open have run out of rounds.
    abandoned[case] = True
    return Decision(feasible, refuted=~feasible & ~abandoned, x=best)


def narrowed(lowering: Lowering, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Each case's radius lies between these. Bisection closes in on it, for as long as branching decides."""
    low, high, going = low.copy(), high.copy(), np.ones(len(low), np.bool_)
    # The radius with the compared subgroups held is often the true one, so the first try is just below it.
    tried = high - COARSE_PRECISION / 2
    while len(cases := np.flatnonzero(going & (high - low > COARSE_PRECISION))):
        decision = decide(Lowering(lowering.model.take(cases)), tried[cases])
        refuted, feasible = cases[decision.refuted], cases[decision.feasible]
        low[refuted], high[feasible] = tried[refuted], tried[feasible]
        going[cases], tried = decision.feasible | decision.refuted, (low + high) / 2
    return np.where(high - low <= COARSE_PRECISION, high, low), high


def holding(lowering: Lowering, cases: Ints, mass: Floats, x: Floats | None = None) -> Trials:
    """A trial for each of these cases with all its rules, which hold compared subgroups at `mass[node, trial]`."""
    return lowering.trials.take(cases).plus(*lowering.comparisons(cases, mass, x))


def _branches(lowering: Lowering, trials: Trials, case: Ints, x: Floats) -> tuple[Ints, Trials]:
    """Each trial's children by the rule that its solution misses most: whose each is, and the children."""
    rules = [rule for rule in lowering.model.rules if rule.compares]
    figures = [ratio(lowering.terms(rule) @ x.T, lowering.divisors(rule) @ x.T, 0) for rule in rules]
    misses = np.array([_miss(rule, each) * lowering.model.in_force(rule)[case] for rule, each in zip(rules, figures)])
    worst = np.abs(misses).argmax(axis=0)
    arity = np.array([len(rule.part) for rule in rules])[worst]
    first, limits = np.cumsum(arity) - arity, []
    for index, rule in enumerate(rules):
        parent = np.flatnonzero(worst == index)
        step = misses[index, parent] / len(rule.part) / rule.coefficient[:, None]
        for child, term in zip(*np.tril_indices(len(rule.part))):
            # Child k takes term k past its cut, and the terms before it not, so that the children do not overlap.
            cut, above = figures[index][term, parent] + step[term], (step[term] > 0) == (child == term)
            allowance = Allowance.between(np.where(above, cut, -np.inf), np.where(above, np.inf, cut))
            rows = np.full(len(parent), term)
            limits.append(
                fractions(first[parent] + child, lowering.terms(rule)[rows], lowering.divisors(rule)[rows], allowance)
            )
    parent = np.repeat(np.arange(len(trials)), arity)
    return parent, trials.take(parent).plus(*limits)


def _miss(rule: Rule, figures: Floats) -> Floats:
    """What would have to be added to the rule's sum."""
    lacking = -(rule.coefficient @ figures + rule.constant)
    return np.asarray(lacking if rule.equal else np.maximum(lacking, 0))
