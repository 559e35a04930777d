"""The second stage: with the shares fixed, the nearest probabilities, distributions or means of one population."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.estimates.kinds import Probability
from ppa_lang.model.conditionals import nearest_population
from ppa_lang.model.groups import Group
from ppa_lang.model.mixtures import nearest_values
from ppa_lang.model.pooled import Fitted, Method, Pooled, within_intervals
from ppa_lang.model.stating import Leeway, estimate_claims, model_of
from ppa_lang.repairs.figures import Placement, settled
from ppa_lang.repairs.inputs import Inputs
from ppa_solvers.problem import ROUNDED_TO_ZERO

_CERTAIN, _FAR_NEARER = 1e-9, 1e-3
"""A probability is at 0 or 1 if it ends within the first of that end, and within the second × its stated distance."""


class Centres(NamedTuple):
    values: list[Floats]
    """For each member, over [question, entry, case]."""
    solved: Mask
    by_kl: Mask
    """The cases in which least squares would have made a certainty."""


def repair_centres(inputs: Inputs, group: Group, placements: list[Placement], wanted: list[Mask]) -> Centres:
    """Only each member's `wanted` cases take part."""
    estimates = [_pooled(placement, own) for placement, own in zip(placements, wanted)]
    values = [placement.centre.copy() for placement in placements]
    solved, by_kl = np.zeros((2, len(group.run)), np.bool_)

    def solve(cases: Ints, method: Method) -> None:
        own, taken = [each.take(cases) for each in placements], [each.take(cases) for each in estimates]
        on_nodes, solved[cases] = _project(inputs, group.take(cases), own, taken, method)
        for value, placement, pooled, found in zip(values, own, taken, on_nodes):
            written = placement.written(pooled, found)
            given = placement.centre if pooled.room is None else np.clip(written, *placement.interval)
            value[..., cases] = settled(given, written, placement.unit(placement.centre))

    for cases in _by_lowering(group, placements[0], estimates[0], np.any(wanted, axis=0)):
        solve(cases, Method(inputs.distance, inputs.solver))
        if inputs.avoids_certainty:
            certain = np.any([_made_certain(*each) for each in zip(placements, values)], axis=0)
            if len(again := cases[certain[cases] & solved[cases]]):
                solve(again, Method("kl", inputs.solver, ROUNDED_TO_ZERO))
                by_kl[again] = solved[again]
    return Centres(values, solved, by_kl)


def _pooled(placement: Placement, wanted: Mask) -> Pooled:
    def repeats() -> Repeats:
        return Repeats(*(each[:, : placement.centre.shape[1]] for each in placement.panel.repeats))

    margins = placement.margins
    own = placement.pool(placement.centre, placement.takes_part & wanted, repeats, margins)
    if margins is None or not margins.half_width.any():
        return own
    return within_intervals(placement.fitted, own, *placement.interval)


def _by_lowering(group: Group, first: Placement, own: Pooled, wanted: Mask) -> list[Ints]:
    """The cases that the batched lowering accepts, and the others."""
    general = _needs_the_general_lowering(group, first.fitted, own)
    return [np.flatnonzero(each) for each in (wanted & ~general, wanted & general) if each.any()]


def _needs_the_general_lowering(group: Group, fitted: Fitted, own: Pooled) -> Mask:
    """Where cells' masses are open, any choice of them that is positive serves a mean with no upper or lower end."""
    lower, upper = group.members[0].bounds
    is_open = fitted.drift.any(axis=0) & (0 < upper - lower < np.inf)
    has_intervals = own.room is not None and own.room.any(axis=(0, 1))
    return np.asarray(is_open | has_intervals | group.coupled | (fitted.events.joint is not None))


def _project(
    inputs: Inputs, group: Group, placements: list[Placement], estimates: list[Pooled], method: Method
) -> tuple[list[Floats], Mask]:
    fitted = placements[0].fitted
    if not _needs_the_general_lowering(group, fitted, estimates[0]).any():
        value, solved = nearest_values(
            fitted, estimates[0], group.members[0].panel.kind, group.members[0].bounds, method
        )
        return [value], solved
    model = model_of(inputs.statements, group, fitted.events, Leeway())
    closed, empty = model.closed_rays, inputs.statements.empty.take(group.run, axis=1)
    while True:
        found = nearest_population(model, fitted, estimates, closed, method)
        # An open-ended bin that ends at 0 adds nothing to a mean, just as one that was stated so.
        written = [each.written(*pair) for each, pair in zip(placements, zip(estimates, found.values))]
        claims = [estimate_claims(group, index, value, empty, Leeway()) for index, value in enumerate(written)]
        claims = [each.only(fitted.events.node[each.part] >= 0) for each in claims]
        now_closed = closed | replace(model, claims=claims).closed_rays
        if (now_closed == closed).all():
            return [np.clip(value, *member.bounds) for value, member in zip(found.values, group.members)], found.solved
        closed = now_closed


def _made_certain(placement: Placement, value: Floats) -> Mask:
    if not isinstance(placement.panel.kind, Probability):
        return np.zeros(value.shape[-1], np.bool_)
    stated, (low, high) = placement.centre, placement.interval
    near_0 = value < np.minimum(_CERTAIN, _FAR_NEARER * stated)
    near_1 = 1 - value < np.minimum(_CERTAIN, _FAR_NEARER * (1 - stated))
    # A certainty is not new if the stated interval reaches it, or if the opposite one was stated.
    made_0 = near_0 & (low > 0) & (stated < 1)
    made_1 = near_1 & (high < 1) & (stated > 0)
    return np.asarray((made_0 | made_1).any(axis=(0, 1)))
