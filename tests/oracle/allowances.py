"""How far each figure may move at tolerance t."""

import math
from functools import cache
from itertools import combinations, product


def before_rounding(estimate, typed, half_step):
    """What was rounded is the figure as typed, which differs from the estimate if its set did not sum to 1."""
    if not half_step:
        return estimate, estimate
    return min(estimate, typed) - half_step, max(estimate, typed) + half_step


def probability_interval(p, t, ends, log_odds=False):
    """The open interval that a stated probability or share allows. An end beyond [0, 1] does not bind."""
    low, high = ends
    if p in (0, 1):
        room = min(t, 0.02) if log_odds else t
        return low - room, high + room
    if log_odds:
        return times_odds(low, math.exp(-t)), times_odds(high, math.exp(t))
    factor = max(2, 100 * t)
    return max(low - t, times_odds(low, 1 / factor)), min(high + t, times_odds(high, factor))


def times_odds(p, factor):
    if not 0 < p < 1:
        return -1.0 if p <= 0 else 2.0
    return p * factor / (p * factor + (1 - p))


def count_interval(ends, t):
    return ends[0] - t * abs(ends[0]) - 0.5, ends[1] + t * ends[1] + 0.5


@cache
def potentials(target):
    """Scores f of the outcomes, such that the distance from p to q is the largest f·(q - p).

    Both distances are costs of transport, so by Kantorovich duality f may be any score whose differences are at most
    the costs. The costs are whole numbers of steps, so whole scores suffice.
    """
    size = len(target.outcomes)
    on_scale = 0 if target.kind == "nominal" else size - target.excluding
    steps = max(on_scale - 1, 1)
    costs = {(i, j): j - i if j < on_scale else steps for i, j in combinations(range(size), 2)}
    scores = [f for f in product(range(steps + 1), repeat=size) if min(f) == 0 < max(f)]
    return [[x / steps for x in f] for f in scores if all(abs(f[i] - f[j]) <= cost for (i, j), cost in costs.items())]


def highest_score(scores, ranges):
    """The largest f·p over the distributions p with each entry in its range."""
    lowest = [max(low, 0) for low, _ in ranges]
    total, left = sum(score * low for score, low in zip(scores, lowest)), 1 - sum(lowest)
    for score, (_, high), low in sorted(zip(scores, ranges, lowest), reverse=True):
        taken = min(left, high - low)
        total, left = total + score * taken, left - taken
    return total
