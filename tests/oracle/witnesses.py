"""Witnesses, radii and bounds, leaving sds aside. `names` is a family of related targets; none means the shares."""

import math

from oracle.claims import Claims, is_linear
from oracle.feasibility import is_feasible

EXACT = 1e-9  # stands for tolerance 0, at which no figure is strictly within its allowance
INFINITE = 1e15  # a mean that can pass this is taken to be unbounded
PRECISION = 1e-8


def has_witness(study, names, t):
    claims = Claims(study, names, t)
    return is_feasible(claims.strict, claims.weak)


def radius(study, names):
    """The least t that has a witness, capped at the largest tolerance. None if a rule is not linear."""
    if not is_linear(study, names):
        return None
    return threshold(lambda t: has_witness(study, names, t), 0.0, largest_radius(study))


def largest_radius(study):
    return 100.0 if study.log_odds else 1.0


def can_pass(study, name, given, part, t, value, sign):
    """Whether a witness at t has this figure above the value (sign 1) or below it (sign -1)."""
    claims = Claims(study, study.related(name), t)
    claims.add_members(name, given)
    claims.add(name, given, sign * (claims.worlds.total(name, given, part) - value * claims.worlds.base(name, given)))
    return is_feasible(claims.strict, claims.weak)


def bounds(study, name, given, part, t):
    """The least and greatest value of a figure over the witnesses at t, which must exist."""
    return tuple(sign * furthest(study, name, given, part, max(t, EXACT), sign) for sign in (-1, 1))


def furthest(study, name, given, part, t, sign):
    """The supremum of sign × figure. The search is in asinh, which spans every magnitude."""

    def is_beyond(position):
        return not can_pass(study, name, given, part, t, sign * math.sinh(position), sign)

    end = math.asinh(INFINITE)
    return math.sinh(threshold(is_beyond, -end, end)) if is_beyond(end) else math.inf


def threshold(holds, low, high):
    """Where a condition that is false below and true above changes, by bisection."""
    while high - low > PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
