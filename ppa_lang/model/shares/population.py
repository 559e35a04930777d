"""The population whose shares are nearest to the estimated ones, and which of its masses they determine."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, fill_at
from ppa_arrays.progress import tracked
from ppa_lang.model.shares.fitting import ShareFit
from ppa_lang.model.shares.laws import Laws
from ppa_lang.model.shares.masses import EMPTY, Ratios, work_out
from ppa_solvers.problem import Projection, columns_of, take_columns
from ppa_solvers.solve import Solver, chunks, project

_SAME_DRIFT = 1e-7


@dataclass(frozen=True)
class Population:
    """Arrays over [node, run]. Where the shares leave masses open, `mass` is one choice, positive where it can be."""

    sums: Partitions
    ratios: Ratios
    """The fitted shares."""
    mass: Floats
    drift: Floats
    """Each mass's relative change along one random direction that keeps every share. It is 0 if they determine it."""
    solved: Mask
    by_kl = np.zeros(1)

    def in_proportion(self, one: Ints, other: Ints) -> Mask:
        """Whether the shares determine the ratio of the two nodes' masses."""
        return np.where(self.mass[other] == 0, True, same_drift(self.drift[one], self.drift[other]))


def same_drift(one: Floats, other: Floats) -> Mask:
    return np.abs(one - other) < _SAME_DRIFT


def mixture(sums: Partitions, mass: Floats) -> Floats:
    """Each edge's weight in its parent. The children of a node with no mass weigh alike."""
    children = mass[sums.child]
    mix = ratio(children, sums.spread(sums.sum(children)))
    return np.where(np.isnan(mix), sums.spread(1 / sums.arity)[:, None], mix)


def fit_population(
    sums: Partitions, ratios: Ratios, weight: Floats, tier: Ints | None, solver: Solver, laws: Laws | None = None
) -> Population:
    """Each tier of ratios is fitted with the lower ones held where their own fit left them."""
    runs = ratios.value.shape[1]
    parts = [
        _fit(
            sums, take_columns(ratios, chunk), weight[:, chunk], None if tier is None else tier[:, chunk], solver, laws
        )
        for chunk in tracked(chunks(np.ones(runs, np.bool_), sums.nodes + len(ratios.base)))
    ]
    value, mass, drift, solved = (np.concatenate(each, axis=-1) for each in zip(*parts))
    return Population(sums, replace(ratios, value=value), mass, drift, solved)


def _fit(
    sums: Partitions, ratios: Ratios, weight: Floats, tier: Ints | None, solver: Solver, laws: Laws | None
) -> tuple[Floats, Floats, Floats, Mask]:
    stated = ~np.isnan(ratios.value)
    determined = work_out(sums, ratios).mass
    mass = _guess(sums, ratios, determined)
    value, solved = ratios.value.copy(), np.ones(mass.shape[1], np.bool_)
    tier = np.zeros((1, 1), np.int8) if tier is None else tier
    disagreeing = ~_agree(sums, ratios, mass) | (laws is not None)
    if laws:
        fit = ShareFit.of(sums, ratios, np.zeros(value.shape), stated & False, laws)
        mass, solved = fit.step(mass, False, solver, 1.0, mass)
    for level in np.unique(np.broadcast_to(tier, stated.shape)[stated & disagreeing]):
        now = stated & (tier == level)
        runs = np.flatnonzero(disagreeing & now.any(axis=0))
        fit = take_columns(
            ShareFit.of(sums, replace(ratios, value=value), weight * now, stated & (tier < level), laws), runs
        )
        mass[:, runs], fitted = fit.solve(columns_of(mass, runs), solver)
        solved[runs] &= fitted
        value[:, runs] = np.where(now[:, runs], np.clip(fit.fitted(mass[:, runs]), 0, 1), value[:, runs])

    ratios, drift = replace(ratios, value=value), np.zeros(mass.shape)
    if disagreeing.any():
        determined[:, disagreeing] = work_out(sums, take_columns(ratios, disagreeing)).mass
    if len(runs := np.flatnonzero(np.isnan(determined).any(axis=0) & solved)):
        open_ = np.isnan(columns_of(determined, runs))
        fit = take_columns(ShareFit.of(sums, ratios, np.zeros(value.shape), stated, laws), runs)
        mass[:, runs] = _spread_out(fit, columns_of(mass, runs), open_, solver)
        drift[:, runs], solved[runs] = _drift(fit, columns_of(mass, runs), open_, solver)
    return value, mass, drift, solved


def _guess(sums: Partitions, ratios: Ratios, mass: Floats) -> Floats:
    """Children whose masses are open divide what is left evenly. In a tree that meets every share that can be met."""
    mass = mass.copy()
    for layer, _, _ in sums.layers:
        children = mass[layer.child]
        if (unknown := np.isnan(children)).any():
            left = np.maximum(mass[layer.parent] - layer.sum(np.where(unknown, 0, children)), 0)
            fill_at(mass, layer.child, layer.spread(ratio(left, layer.count(unknown))))
            mass = work_out(sums, ratios, mass).mass
    return sums.add_up(np.nan_to_num(mass))


def _agree(sums: Partitions, ratios: Ratios, mass: Floats) -> Mask:
    """Whether the masses meet every share and identity, also in proportion where the subgroup is small."""

    def differ(one: Floats, other: Floats) -> Mask:
        return np.asarray((np.abs(one - other) > np.minimum(2 * EMPTY, 1e-7 * one + 1e-15)).any(axis=0))

    unbalanced = differ(mass[sums.parent], sums.sum(mass[sums.child])) | differ(np.ones((1, 1)), mass[:1])
    return ~unbalanced & ~differ(mass[ratios.part], ratios.value * mass[ratios.base])


def _spread_out(fit: ShareFit, mass: Floats, open_: Mask, solver: Solver) -> Floats:
    """Moves mass into every cell that the shares allow to have some, so that a cell with none is known to be empty."""
    cells = open_ & (fit.sums.ways == 0)[:, None]
    runs = np.arange(mass.shape[1])
    while len(runs := runs[(cells & (mass < 100 * EMPTY))[:, runs].any(axis=0)]):
        bare = (cells & (mass < 100 * EMPTY))[:, runs]
        spread, solved = take_columns(fit, runs).step(mass[:, runs], False, solver, bare * 1.0, 1 / bare.sum(axis=0))
        gains = solved & (bare & (spread > 200 * EMPTY)).any(axis=0)
        runs = runs[gains]
        mass[:, runs] = (mass[:, runs] + spread[:, gains]) / 2
    return mass


def _drift(fit: ShareFit, mass: Floats, open_: Mask, solver: Solver) -> tuple[Floats, Mask]:
    """Projects a random relative change of the masses onto those that keep every identity and share."""
    room = np.where(open_ & (mass > 0), np.inf, 0)[:, None]
    change = np.random.default_rng(0).uniform(-1, 1, (len(mass), 1, 1)) + np.zeros(mass.shape[1])
    probe = Projection(
        fit.sums,
        mixture(fit.sums, mass),
        change,
        np.ones(mass.shape),
        -room,
        room,
        ties=(fit.base, fit.part),
        tied=fit.held & (mass[fit.part] > 0) & (open_[fit.base] | open_[fit.part]),
    )
    drift, solved = project(fit.laws.imposed(probe, mass, only_equalities=True) if fit.laws else probe, solver)
    drift = drift[: len(mass)]
    return np.where(same_drift(drift[:, 0], np.zeros(1)), 0, drift[:, 0]), solved
