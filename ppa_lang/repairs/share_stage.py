"""The first stage: the population whose shares are nearest to the estimated ones."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats, Ints, add_by, number, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.errors import DumpError
from ppa_lang.estimates.averaging import Repeats, mean_by
from ppa_lang.model.shares.masses import EMPTY, Ratios
from ppa_lang.model.shares.population import Population, fit_population
from ppa_lang.repairs.figures import settled
from ppa_lang.repairs.setting import Setting
from ppa_lang.repairs.trust import RECOMPUTED

_KNOWN_MAY_MOVE = 1e-6


def repair_shares(setting: Setting) -> tuple[Population, Floats]:
    """The population, and the repaired value of each share or count over [question, run]."""
    statements, shares, trust = setting.statements, setting.estimates.shares, setting.trust
    graph, order, pairs = statements.graph, statements.order, len(statements.base)
    stated = ~np.isnan(statements.value) & (shares.base != shares.part)[:, None]
    weight = stated * (
        trust.weights(Repeats(*(each[:, None] for each in shares.repeats))) if trust.policy == "samples" else 1.0
    )
    weight = weight * setting.estimates.dump.trust_in(shares.answers.rows, shares.slot, weight.shape)
    # Least squares on several wordings of one share is least squares on their mean, with their weights added.
    pooled = add_by(statements.pair, weight, pairs)
    value = ratio(add_by(statements.pair, weight * np.nan_to_num(statements.value), pairs), pooled)

    tier = trust.tiers(graph, graph.views[()], shares.part, stated, statements.empty)
    by_question = None
    if tier is not None or shares.known.any():
        by_question = np.where(shares.known[:, None], -1, np.zeros(stated.shape, np.int64) if tier is None else tier)
        tier = np.full(pooled.shape, np.iinfo(np.int64).max)
        combine_at(np.minimum, tier, statements.pair, np.where(stated, by_question, tier.max(initial=0)))
        tier = tier[order]
    ratios = Ratios(
        setting.events.node[statements.base[order]], setting.events.node[statements.part[order]], value[order]
    )
    laws = None
    if graph.spec.requirements:
        from ppa_lang.model.laws_of_rules import laws_of_rules

        laws = laws_of_rules(setting.events)
    population = fit_population(setting.events.sums, ratios, pooled[order], tier, setting.solver, laws)

    base, part = (population.mass[setting.events.node[each]] for each in (shares.base, shares.part))
    fitted = np.full(pooled.shape, np.nan)
    fitted[order] = population.ratios.value
    repaired = fitted[statements.pair]
    repaired = np.where(np.isnan(repaired), np.minimum(ratio(part, base), 1), repaired)
    repaired = np.where((base < EMPTY) | np.isnan(shares.value), shares.value, repaired)
    # Weights are ratios of shares, so a small share's move counts against its own size.
    repaired = settled(shares.value, repaired, np.clip(25 * shares.value, 1e-4, 1))
    _refuse_moved_census(setting, np.abs(repaired - shares.value) * shares.known[:, None])
    return population, repaired * _members(setting, repaired, by_question) if shares.counted.any() else repaired


def _members(setting: Setting, repaired: Floats, tier: Ints | None) -> Floats:
    """What turns each share back into a count: the size of its base that best fits the most trusted counts."""
    shares, runs = setting.estimates.shares, repaired.shape[1]
    counted = shares.counted[:, None]
    count = np.where(repaired > 0, shares.counts, np.nan)
    base, first = number(shares.base)
    if tier is not None:
        tier = np.where(np.isnan(count), RECOMPUTED + 1, tier)
        lowest = np.full((len(first), runs), RECOMPUTED + 1)
        combine_at(np.minimum, lowest, base, tier)
        count = np.where(tier == lowest[base], count, np.nan)
    top, bottom = (mean_by(base, each, len(first)) for each in (count * repaired, 0 * count + repaired**2))
    return np.where(counted, ratio(top, bottom)[base], 1)


def _refuse_moved_census(setting: Setting, moved: Floats) -> None:
    shares, dump = setting.estimates.shares, setting.estimates.dump
    by_row = np.nan_to_num(moved.ravel()[shares.slot])
    if by_row.max(initial=0) > _KNOWN_MAY_MOVE:
        place = dump.origins.place(dump.rows.origin[shares.answers.rows[by_row.argmax()]])
        raise DumpError(
            f"{place}: the known shares disagree with each other or with a `require`, this one by "
            f"{by_row.max():.2g}, and no repair "
            "may move them. Keep only the finest ones, or repair that file as a dump of its own first."
        )
