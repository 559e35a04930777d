"""A one-sided test of sds: it refutes some, and vouches for none.

With shares and means held at their stated values, a subgroup's variance is linear in the cells' masses m and second
moments q. A cell with first moment s needs s² ≤ m q, a second-order cone.
"""

import math
from dataclasses import replace

import cvxpy as cp
import numpy as np

from oracle.claims import Claims
from oracle.convex import solve
from oracle.feasibility import scaled
from oracle.witnesses import EXACT, has_witness
from oracle.worlds import TYPICAL

CLEAR = 1e-6  # a miss that the conic solver's tolerance cannot explain, in units of TYPICAL²


def refutes_sds(study, name, t):
    target, names = study.design.target(name), study.related(name)
    held = replace(study, rounded=0.0, log_odds=False)
    stated = means_and_sds(study, name)
    if not stated or not has_witness(held, names, EXACT):
        return False
    claims = Claims(held, names, EXACT)
    x = cp.Variable(len(claims.worlds.mass) + 1, nonneg=True)
    cells = [tuple(cell) for cell in study.design.cells]
    mass = np.array([claims.worlds.members(cell) for cell in cells]) @ x[:-1]
    first = np.array([claims.worlds.total(name, cell, "mean") for cell in cells]) @ x[:-1] / TYPICAL
    second, miss = cp.Variable(len(cells)), cp.Variable(nonneg=True)
    constraints = [np.array(scaled(claims.strict + claims.weak)) @ x >= 0, cp.sum(mass) == 1]
    constraints += moment_limits(target.domain, mass, first, second)
    for given, mean, sd in stated:
        inside = np.array([cell.issuperset(given) for cell in study.design.cells], float)
        low, high = max(sd - t * target.unit(sd), 0), sd + t * target.unit(sd)
        constraints.append(inside @ second >= (mean**2 + low**2) / TYPICAL**2 * (inside @ mass) - miss)
        constraints.append(inside @ second <= (mean**2 + high**2) / TYPICAL**2 * (inside @ mass) + miss)
    return solve(miss, constraints) and bool(miss.value > CLEAR)


def means_and_sds(study, name):
    """(given, mean, sd) wherever both are stated."""
    figures = {(q.given, q.parts[0]): q.values[0] for q in study.questions if q.target == name}
    return [
        (given, figures[given, "mean"], value if part == "sd" else math.sqrt(value))
        for (given, part), value in figures.items()
        if part in ("sd", "variance") and (given, "mean") in figures
    ]


def moment_limits(domain, mass, first, second):
    """s² ≤ m q, and in a bounded range the Bhatia-Davis inequality."""
    limits = [cp.SOC(mass + second, cp.vstack([2 * first, mass - second]), axis=0)]
    if math.isfinite(domain.high - domain.low):
        low, high = domain.low / TYPICAL, domain.high / TYPICAL
        limits.append(second <= (low + high) * first - low * high * mass)
    return limits
