"""Whether anything in a run bears on a figure: whether the others leave it less than its whole range."""

import math
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, number_rows
from ppa_lang.errors import LimitError
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.groups import Group
from ppa_lang.model.model import Model
from ppa_lang.model.shares.statements import Statements
from ppa_lang.model.stating import Leeway, models

_FIGURES = 48
"""Only this many are tried, of the widest subgroups: those are the ones that others add up to."""
_NARROWER = 1e-7
"""Of a figure's range: an end that moves in by less may have moved by a solver's error alone."""


class Bearing(NamedTuple):
    """For each case, whether the joint check could fail through its targets' figures, and through its shares."""

    on_targets: Mask
    on_shares: Mask


def bearing(statements: Statements, group: Group, tolerance: Floats, leeway: Leeway) -> Bearing:
    """It depends on which figures are stated and hardly on their values, so one case answers for all that are alike."""
    found = np.ones((2, len(group.run)), np.bool_)
    for cases, model in models(statements, group, leeway):
        if isinstance(model, Model):
            marks = [model.empty, *(each.made for each in model.claims)]
            marks += [np.asarray(np.isin(each.stated, (0, 1)).any(axis=1)) for each in model.claims]
            pattern, first = number_rows(np.packbits(np.vstack(marks), axis=0).T)
            answers = [_of_one(model.take(np.array([case])), tolerance[cases[case]]) for case in first]
            found[:, cases] = np.array(answers).T[:, pattern]
    return Bearing(*found)


def _of_one(model: Model, tolerance: float) -> tuple[bool, bool]:
    made = [each for each in model.claims if each.made.any()]
    of_targets = [each for each in made if each.source is Source.ESTIMATE]
    of_shares = [each for each in made if each.source in (Source.SHARE, Source.COUNT)]
    if sum(int(each.made.sum()) for each in made) < 2 and not model.group.coupled and not model.rules:
        return False, False
    if model.group.family.is_unlisted:
        return True, True
    compared = any(rule.compares and model.in_force(rule)[0] for rule in model.rules) and bool(of_targets)
    try:
        needs_no_program = compared or _sds_overlap(model) or _exclude_each_other(model, of_targets)
        on_targets = needs_no_program or _any_narrowed(model, of_targets, tolerance)
        return on_targets, on_targets or _any_narrowed(model, of_shares, tolerance)
    except LimitError:
        return True, True


def _sds_overlap(model: Model) -> bool:
    """A subgroup's sd bounds the figures of its parts, if their shares are known."""
    return any(_bounds_a_part(model, sds) for sds in model.of_source(Source.SD))


def _bounds_a_part(model: Model, sds: Claims) -> bool:
    sums, is_sized = model.events.sums, ~np.isnan(model.mass[:, 0])
    has_sd = _is_stated(model, [sds])
    has_figure = _is_stated(model, [each for each in model.of_means if model.axis_of(each) == model.axis_of(sds)])
    sized_sds, sized_figures = has_sd & is_sized, has_figure & is_sized
    # The sds are among the figures, so this asks for an sd and a figure of another subgroup.
    if not sized_sds.any() or sized_figures.sum() < 2:
        return False
    holds_a_figure = sums.carry_up(np.logical_or, sized_figures[:, None])[:, 0]
    return bool((has_sd[sums.parent] & sums.any(holds_a_figure[sums.child])).any())


def _is_stated(model: Model, wanted: list[Claims]) -> Mask:
    """For each node, whether the model's one case makes any of these claims of it."""
    is_stated = np.zeros(model.events.sums.nodes, np.bool_)
    for claims in wanted:
        subgroups: Ints = claims.part[claims.made[:, 0]]
        is_stated[model.events.node[subgroups]] = True
    return is_stated


def _exclude_each_other(model: Model, stated: list[Claims]) -> bool:
    """Whether some answers to one subgroup's events cannot come together. Then other figures than these could fail."""
    family, by_subgroup = model.group.family, dict[tuple[int, int], list[Floats]]()
    for claims in stated:
        index = model.axis_of(claims)
        if family.axes[index].logic and claims.condition is None:
            for subgroup in claims.part[claims.made[:, 0]].tolist():
                by_subgroup.setdefault((index, subgroup), []).append(claims.figure[:, family.axis_of_vertex == index])
    return any(
        np.unique(np.vstack(own), axis=1).shape[1] < math.prod(max(len(each), 2) for each in own)
        for own in by_subgroup.values()
    )


def _any_narrowed(model: Model, wanted: list[Claims], tolerance: float) -> bool:
    """Drops each of these figures in turn, and asks whether the others leave it less than its whole range."""
    from ppa_lang.model.lowering import Lowering
    from ppa_lang.model.programs import Questions, ranges

    if not wanted:
        return False
    lowering = Lowering(model)
    own = lowering.trials.fractions
    source, claim = lowering.claims_of(own.item)
    for index in (index for index, claims in enumerate(model.claims) if any(claims is each for each in wanted)):
        claims, figures = model.claims[index], np.flatnonzero((source == index) & (own.entry >= 0))
        subgroups: Ints = claims.part[claim[figures]]
        rank = model.events.sums.rank[model.events.node[subgroups]]
        figures = figures[np.argsort(rank, kind="stable")[:_FIGURES]]
        trials = lowering.trials.take(0 * figures)
        trials = trials.keeping(trials.fractions.item != own.item[figures][trials.fractions.trial])
        asked = lowering.without_flows(own.take(figures))
        least, most, _ = ranges(
            trials, np.full(len(figures), tolerance), Questions(np.arange(len(figures)), asked.top, asked.base)
        )
        lower, upper = model.range_of(claims)
        margin = _NARROWER * (upper - lower if np.isfinite(upper - lower) else np.abs(asked.stated))
        if ((least > lower + margin) | (most < upper - margin)).any():
            return True
    return False
