"""The nearest population. Conditional probabilities are ratios, so with those it takes Gauss-Newton steps.

Each step projects with the ratios' tangents at the last population. The minimum that they end at is local.
"""

from collections.abc import Sequence

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.model.model import Model
from ppa_lang.model.pooled import Fitted, Method, Pooled
from ppa_lang.model.projection import RARE_CONDITION, Nearest, project_once

_STEPS = 150
_SETTLED, _NEARLY_SETTLED = 1e-9, 1e-7
"""What a step may move any figure by when the steps end, and when they run out."""
_SHRINKING = 10
"""No condition shrinks by more than this factor in one step: its tangent says nothing of what lies beyond."""


def nearest_population(
    model: Model, fitted: Fitted, estimates: Sequence[Pooled], closed: Mask, method: Method, steps: int = _STEPS
) -> Nearest:
    """`estimates` are the members'. `closed` is over [cell, vertex, case], for the rays that must stay 0."""
    if not len(_divisors(model)):
        return project_once(model, fitted, estimates, closed, method, None)
    found = _by_steps(model, fitted, estimates, closed, method, steps)
    if steps < _STEPS:
        return found
    lost = _without_members(model, estimates, found)
    counts = [np.sum(masks, axis=(0, 1)) for masks in (lost, [each.estimated for each in estimates])]
    found.solved[(counts[0] > 0) & (counts[0] == counts[1])] = False
    if len(cases := np.flatnonzero((counts[0] > 0) & found.solved)):
        # What is said given a condition that has vanished must fit too, but it no longer bears on the rest.
        own = [each.take(cases).only(mask[:, cases]) for each, mask in zip(estimates, lost)]
        again = nearest_population(model.take(cases), fitted.take(cases), own, closed[..., cases], method, steps)
        for value, new, each in zip(found.values, again.values, own):
            value[..., cases] = np.where(each.estimated[:, None], new, value[..., cases])
        found.solved[cases] = again.solved
    return found


def _without_members(model: Model, estimates: Sequence[Pooled], found: Nearest) -> list[Mask]:
    """For each member, over [node, case]: the estimates whose conditions need members, and have none."""
    lost = [np.zeros(each.weight.shape, np.bool_) for each in estimates]
    for claims in model.claims:
        if claims.condition is None:
            continue
        combine_at(np.logical_or, lost[claims.member], model.events.node[claims.part], claims.made & ~claims.in_empty)
        mass = (claims.condition @ model.worlds.vertices @ found.amount)[:, 0]
        lost[claims.member] &= estimates[claims.member].estimated & (mass == 0)
    return lost


def _by_steps(
    model: Model, fitted: Fitted, estimates: Sequence[Pooled], closed: Mask, method: Method, steps: int
) -> Nearest:
    divisors, around = _divisors(model), _evenly(model, fitted)
    found = project_once(model, fitted, estimates, closed, method, around)
    is_ratio = [own.estimated for member, own in zip(model.group.members, estimates) if _is_ratio(model, member.key)]
    has_ratios = np.any(
        [np.full(model.cases, _has_conditional_rules(model)), *(own.any(axis=0) for own in is_ratio)], 0
    )
    going, length = np.flatnonzero(has_ratios & found.solved), np.ones(model.cases)
    moved, last = np.full(model.cases, np.inf), np.zeros(around.shape)
    for _ in range(steps):
        if not len(going):
            break
        step = found.amount[..., going] - around[..., going]
        # Steps that swing back and forth without closing in are shortened.
        swings = (step * last[..., going]).sum(axis=(0, 1)) < -0.5 * (last[..., going] ** 2).sum(axis=(0, 1))
        length[going], last[..., going] = np.where(swings, length[going] / 2, length[going]), step
        around[..., going] += np.minimum(length[going], _room(divisors, around[..., going], step)) * step
        own = [each.take(going) for each in estimates]
        again = project_once(model.take(going), fitted.take(going), own, closed[..., going], method, around[..., going])
        moved[going] = _take_over(found, again, going, own) / length[going]
        going = going[(moved[going] > _SETTLED) & again.solved]
    found.solved[going] &= moved[going] < _NEARLY_SETTLED
    return found


def _is_ratio(model: Model, key: tuple[str, str]) -> bool:
    return model.group.family.is_conditional(key)


def _has_conditional_rules(model: Model) -> bool:
    return any(rule.compares and rule.is_conditional.any() for rule in model.rules)


def _divisors(model: Model) -> Floats:
    """Over [condition, state], of the estimates and of the rules that need tangents."""
    family = model.group.family
    rows = [family.divisor(member.key) for member in model.group.members if _is_ratio(model, member.key)]
    rows += [rule.divisor[rule.is_conditional] for rule in model.rules if rule.compares]
    return np.asarray(np.vstack([family.masses[:0], *rows]) @ model.worlds.vertices)


def _evenly(model: Model, fitted: Fitted) -> Floats:
    """Amounts for a first step, in which every kind of world is as likely as any other."""
    family, worlds = model.group.family, model.worlds
    points = (family.masses / family.masses.sum(axis=1, keepdims=True)).sum(axis=0)
    if worlds.has_combinations:
        points = family.masses[0] @ worlds.vertices / (family.masses[0] @ worlds.vertices).sum()
    if worlds.unlisted is not None:
        states, pool = worlds.unlisted
        points[states] = pool.of(pool.to_start()).mean(axis=1).reshape(-1, len(states)).sum(axis=0)
    amounts, there = np.zeros((model.events.sums.nodes, len(points), model.cases)), points * worlds.possible
    amounts[model.events.cells] = ratio(there, (there @ (family.masses[0] @ worlds.vertices))[:, None], 0)[:, :, None]
    return fitted.mixed(amounts)


def _room(divisors: Floats, around: Floats, step: Floats) -> Floats:
    """For each case, the part of its step that shrinks no condition too much."""
    size, fall = divisors @ around, -(divisors @ step)
    matters = (fall > 0) & (size > RARE_CONDITION / _SHRINKING)
    return np.asarray(np.min(ratio(size * (1 - 1 / _SHRINKING), fall, 1), axis=(0, 1), where=matters, initial=1))


def _take_over(found: Nearest, again: Nearest, cases: Ints, estimates: Sequence[Pooled]) -> Floats:
    """Puts a step's results in place of the last. Returns how far any estimated figure moved."""
    moved = np.zeros(len(cases))
    for old, new, own in zip(found.values, again.values, estimates):
        move = np.abs(new - old[..., cases]) / np.maximum(np.abs(new), 1) * own.estimated[:, None]
        moved, old[..., cases] = np.maximum(moved, move.max(axis=(0, 1))), new
    found.mass[..., cases], found.solved[cases], found.amount[..., cases] = again.mass, again.solved, again.amount
    return moved
