"""The first stage: the population whose shares are nearest to the estimated ones."""

from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.errors import DumpError
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.census import KNOWN_SHARE_NOISE
from ppa_lang.model.shares.masses import EMPTY, Ratios
from ppa_lang.model.shares.population import Population, fit_population
from ppa_lang.repairs.counts import NO_TIER, Links, count_links, written_counts
from ppa_lang.repairs.inputs import Inputs
from ppa_lang.repairs.tolerances import FLOAT_NOISE, UNCHANGED
from ppa_lang.repairs.trust import weight_of_error

_KNOWN = -1
"""The tier of known shares, which are fitted before any other."""
_COMMON, _RAREST = 0.04, 4e-6
"""Weights are ratios of shares, so between these sizes `UNCHANGED` and `FLOAT_NOISE` shrink with the share. At the
end they are still far below `EMPTY`.
"""


def repair_shares(inputs: Inputs) -> tuple[Population, Floats]:
    """The population, and the repaired value of each share or count over [question, run]."""
    shares = inputs.estimates.shares
    stated = ~np.isnan(inputs.statements.value) & (shares.base != shares.part)[:, None]
    weight, tier = _weights(inputs), _tiers(inputs, stated)
    links = count_links(shares, weight, tier)
    population = _fit(inputs, weight * stated, tier, links)
    repaired = _written_shares(inputs, population)
    if shares.known.any():
        _refuse_moved_census(
            inputs, np.fmax(np.abs(repaired - inputs.statements.value), _link_moves(inputs, population, links))
        )
    if shares.counted.any():
        counts = written_counts(shares, population.mass[inputs.events.node[shares.part]], tier)
        repaired = np.where(shares.counted[:, None], counts, repaired)
    return population, repaired


def _weights(inputs: Inputs) -> Floats:
    """Over [question, run]."""
    shares, trust = inputs.estimates.shares, inputs.trust
    weight = inputs.estimates.dump.trust_in(shares.answers.rows, shares.slot, shares.value.shape)
    if shares.margins is not None:
        # A count's error is that of the share which it gives.
        per_member = np.where(shares.counted[:, None], ratio(shares.value, shares.counts), 1)
        weight = weight * weight_of_error(shares.margins.error * per_member)
    if trust.policy == "samples" or inputs.estimates.dump.options.noise:
        weight = weight * trust.weights(Repeats(*(each[:, None] for each in shares.repeats)))
    return np.broadcast_to(weight, shares.value.shape)


def _tiers(inputs: Inputs, stated: Mask) -> Ints:
    """Over [question, run]."""
    shares, graph = inputs.estimates.shares, inputs.estimates.graph
    tier = inputs.trust.tiers(graph, graph.views[()], shares.part, stated, inputs.statements.empty)
    own = 0 if tier is None else tier.astype(np.int64)
    return np.broadcast_to(np.where(shares.known[:, None], _KNOWN, own), stated.shape)


def _fit(inputs: Inputs, weight: Floats, tier: Ints, links: Links | None) -> Population:
    statements, order = inputs.statements, inputs.statements.order
    # Least squares on several wordings of one share is least squares on their mean, with their weights added.
    pooled = add_by(statements.pair, weight, len(statements.base))
    value = ratio(add_by(statements.pair, weight * np.nan_to_num(statements.value), len(pooled)), pooled)
    lowest = np.zeros(pooled.shape, np.int64)
    if tier.any():
        lowest[:] = NO_TIER
        combine_at(np.minimum, lowest, statements.pair, np.where(weight > 0, tier, NO_TIER))
    ratios, weight, tier = (
        Ratios(statements.base[order], statements.part[order], value[order]),
        pooled[order],
        lowest[order],
    )
    if links is not None:
        ratios = ratios.with_links(links.ratios)
        weight, tier = np.concatenate([weight, links.weight]), np.concatenate([tier, links.tier])
    ratios = replace(ratios, base=inputs.events.node[ratios.base], part=inputs.events.node[ratios.part])
    laws = None
    if inputs.estimates.graph.spec.requirements:
        from ppa_lang.model.laws_of_rules import laws_of_rules

        laws = laws_of_rules(inputs.events)
    return fit_population(
        inputs.events.sums,
        ratios,
        weight,
        tier,
        inputs.solver,
        laws=laws,
        avoids_certainty=inputs.avoids_certainty,
        peopled=_counted_bases(inputs),
        joint=inputs.events.joint,
    )


def _counted_bases(inputs: Inputs) -> Mask | None:
    """Over [node, run], the bases short of everyone within which some members were counted."""
    shares = inputs.estimates.shares
    questions = np.flatnonzero(shares.counted & (shares.base != EVERYONE))
    if not len(questions):
        return None
    peopled = np.zeros((inputs.events.sums.nodes, shares.value.shape[1]), np.bool_)
    combine_at(np.logical_or, peopled, inputs.events.node[shares.base[questions]], shares.counts[questions] > 0)
    return peopled


def _written_shares(inputs: Inputs, population: Population) -> Floats:
    """Over [question, run]. Those of an empty base stay, and so do all of a run that hardly moved."""
    statements, shares, given = inputs.statements, inputs.estimates.shares, inputs.estimates.shares.value
    base, part = (population.mass[inputs.events.node[each]] for each in (shares.base, shares.part))
    by_pair = np.full((len(statements.base), given.shape[1]), np.nan)
    by_pair[statements.order] = population.ratios.value
    fitted = by_pair[statements.pair]
    fitted = np.where(np.isnan(fitted), np.minimum(ratio(part, base), 1), fitted)
    given = np.where(shares.known[:, None], statements.value, given)
    fitted = np.where((base < EMPTY) | np.isnan(given), given, fitted)

    def unit(size: Floats) -> Floats:
        return np.clip(size, _RAREST, _COMMON) / _COMMON

    move = np.abs(fitted - given)
    changed = (move > UNCHANGED * unit(np.minimum(given, 1 - given))).any(axis=0)
    return np.where(changed & (move > FLOAT_NOISE * unit(given)), fitted, given)


def _link_moves(inputs: Inputs, population: Population, links: Links | None) -> Floats:
    """Over [question, run], how far the known link that sizes its base has moved."""
    shares = inputs.estimates.shares
    moves = np.zeros((len(inputs.events.node), shares.value.shape[1]))
    if links is not None and population.links is not None:
        moved = np.where(links.tier == _KNOWN, np.abs(population.links.value - links.ratios.value), 0)
        combine_at(np.fmax, moves, links.ratios.part, moved)
    return moves[shares.base] * shares.counted[:, None]


def _refuse_moved_census(inputs: Inputs, moved: Floats) -> None:
    shares, dump = inputs.estimates.shares, inputs.estimates.dump
    by_row = np.nan_to_num((moved * shares.known[:, None]).ravel()[shares.slot])
    if by_row.max(initial=0) > KNOWN_SHARE_NOISE:
        place = dump.origins.place(dump.rows.origin[shares.answers.rows[by_row.argmax()]])
        raise DumpError(
            f"{place}: the known shares disagree with each other or with a `require`, this one by "
            f"{by_row.max():.2g}, and no repair "
            "may move them. Keep only the finest ones, or repair that file as a dump of its own first."
        )
