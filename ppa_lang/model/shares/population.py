"""The population whose shares are nearest to the estimated ones, and which of its masses they determine."""

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, fill_at
from ppa_arrays.progress import tracked
from ppa_lang.model.shares.fitting import ShareFit
from ppa_lang.model.shares.laws import Laws
from ppa_lang.model.shares.masses import EMPTY, ROUNDING, Ratios, work_out
from ppa_solvers.problem import Columns, Distance, Projection, columns_of, take_columns
from ppa_solvers.solve import Solver, chunks, project

_SAME_DRIFT = 1e-7
"""Drifts that differ at all do so by about 1, and a solver's error is far below this."""
_AGREED, _AGREED_IN_PROPORTION = 2 * EMPTY, 1e-7
"""What a share may miss by and need no fit: in all, and against its own size."""
_BALANCED = 1e-13
"""What two ways to add up a mass may differ by, against its size. Counts are written from the masses."""
_SOLVER_ERROR, _REMNANT = 1e-7, 1e-3
"""A fitted share is at an end if a solver's error can explain the gap, and only this part of the stated gap is left."""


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
    by_kl: Mask
    """The runs that took the KL projection, because least squares would have taken a share to 0 or 1."""
    links: Ratios | None = None
    """The fitted ratios between counts that no share relates."""

    @property
    def all_ratios(self) -> Ratios:
        """What any other choice of the open masses must keep."""
        return self.ratios if self.links is None else self.ratios.with_links(self.links)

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
    sums: Partitions,
    ratios: Ratios,
    weight: Floats,
    tier: Ints | None,
    solver: Solver,
    laws: Laws | None = None,
    avoids_certainty: bool = False,
    peopled: Mask | None = None,
    joint: Columns | None = None,
) -> Population:
    """Each tier of ratios is fitted with the lower ones held where their own fit left them.

    `peopled` is over [node, run]: the bases that are known to have members, although no share says how many.
    With `joint`, the cells' masses must be a sum of those columns.
    """
    peopled = np.zeros((1, 1), np.bool_) if peopled is None else peopled
    tier = np.zeros((1, 1), np.int8) if tier is None else tier
    task = _Task(sums, ratios.base, ratios.part, ratios.value, ratios.links, weight, tier, peopled, solver, laws, joint)
    everything = np.ones(ratios.value.shape[1], np.bool_)
    parts = [
        _fit(take_columns(task, chunk), avoids_certainty)
        for chunk in tracked(chunks(everything, sums.nodes + len(ratios.base)))
    ]
    value, mass, drift, solved, by_kl = (np.concatenate(each, axis=-1) for each in zip(*parts))
    shares, links = (
        Ratios(ratios.base[rows], ratios.part[rows], value[rows])
        for rows in (slice(len(value) - ratios.links), slice(len(value) - ratios.links, None))
    )
    return Population(sums, shares, mass, drift, solved, by_kl, links if ratios.links else None)


@dataclass(frozen=True)
class _Task:
    """The arguments of `fit_population`, in a form that can be cut by run."""

    sums: Partitions
    base: Ints
    part: Ints
    value: Floats
    links: int
    weight: Floats
    tier: Ints
    peopled: Mask
    solver: Solver
    laws: Laws | None
    joint: Columns | None

    @property
    def ratios(self) -> Ratios:
        return Ratios(self.base, self.part, self.value, self.links)

    def is_depopulated(self, mass: Floats) -> Mask:
        return np.asarray((self.peopled & (mass < EMPTY)).any(axis=0))

    def fit(self, weight: Floats, held: Mask, distance: Distance = "l2") -> ShareFit:
        return replace(ShareFit.of(self.sums, self.ratios, weight, held, self.laws, distance), joint=self.joint)


def _fit(task: _Task, avoids_certainty: bool) -> tuple[Floats, Floats, Floats, Mask, Mask]:
    """The fitted ratios, the masses, their drift, which runs were solved, and which by KL."""
    determined = work_out(task.sums, task.ratios).mass
    guess = evenly_divided(task.sums, task.ratios, determined)
    disagreeing = ~_agree(task.sums, task.ratios, guess) | (task.laws is not None) | (task.joint is not None)
    if (depopulated := task.is_depopulated(guess)).any():
        # Ratios that contradict each other all hold in an empty base, so such a guess agrees with anything.
        guess[:, depopulated] = _even_masses(task.sums)
        disagreeing |= depopulated
    value, mass, solved = _fit_in_tiers(task, guess, disagreeing, "l2")
    by_kl = np.zeros_like(solved)
    if avoids_certainty:
        by_kl = solved & (_reaches_an_end(task.ratios, value) | task.is_depopulated(mass))
    if by_kl.any():
        again = _fit_in_tiers(take_columns(task, by_kl), columns_of(guess, by_kl), disagreeing[by_kl], "kl")
        value[:, by_kl], mass[:, by_kl], solved[by_kl] = again

    task, drift = replace(task, value=value), np.zeros(mass.shape)
    if disagreeing.any():
        determined[:, disagreeing] = work_out(task.sums, take_columns(task.ratios, disagreeing)).mass
    if len(runs := np.flatnonzero(np.isnan(determined).any(axis=0) & solved)):
        open_ = np.isnan(columns_of(determined, runs))
        fit = take_columns(task.fit(np.zeros(value.shape), ~np.isnan(value)), runs)
        mass[:, runs] = fit.spread_out(columns_of(mass, runs), open_, task.solver)
        drift[:, runs], solved[runs] = _drift(fit, columns_of(mass, runs), open_, task.solver)
    return value, mass, drift, solved, by_kl


def _fit_in_tiers(task: _Task, guess: Floats, wanted: Mask, distance: Distance) -> tuple[Floats, Floats, Mask]:
    """The fitted ratios and masses, and success. Runs that are not `wanted` keep their shares and the guess."""
    stated, tier = ~np.isnan(task.value), task.tier
    value, mass, solved = task.value.copy(), guess.copy(), np.ones(len(wanted), np.bool_)
    if task.laws:
        mass, solved = task.fit(np.zeros(value.shape), np.zeros_like(stated)).nearest(mass, 1.0, mass, task.solver)
    most = np.where(task.ratios.is_link, np.inf, 1)[:, None]
    for level in np.unique(np.broadcast_to(tier, stated.shape)[stated & wanted]):
        now = stated & (tier == level)
        runs = np.flatnonzero(wanted & solved & now.any(axis=0))
        if not len(runs):
            continue
        fit = take_columns(replace(task, value=value).fit(task.weight * now, stated & (tier < level), distance), runs)
        mass[:, runs], fitted = fit.solve(columns_of(mass, runs), task.solver)
        solved[runs] = fitted
        value[:, runs] = np.where(now[:, runs], np.clip(fit.fitted(mass[:, runs]), 0, most), value[:, runs])
    return value, mass, solved


def _reaches_an_end(stated: Ratios, fitted: Floats) -> Mask:
    """The runs in which a share that was stated inside (0, 1) was fitted at 0 or 1. A link has no end at 1."""

    def closes(stated_gap: Floats, gap: Floats) -> Mask:
        at_end: Mask = (gap < EMPTY) | (gap < np.minimum(_SOLVER_ERROR, _REMNANT * stated_gap))
        return at_end & (stated_gap >= EMPTY)

    at_one = closes(1 - stated.value, 1 - fitted) & ~stated.is_link[:, None]
    return np.asarray((closes(stated.value, fitted) | at_one).any(axis=0))


def evenly_divided(sums: Partitions, ratios: Ratios, mass: Floats) -> Floats:
    """Children whose masses are open divide what is left evenly. In a tree that meets every share that can be met."""
    mass = mass.copy()
    for layer, _, _ in sums.layers:
        children = mass[layer.child]
        if (unknown := np.isnan(children)).any():
            left = np.maximum(mass[layer.parent] - layer.sum(np.where(unknown, 0, children)), 0)
            fill_at(mass, layer.child, layer.spread(ratio(left, layer.count(unknown))))
            mass = work_out(sums, ratios, mass).mass
    return sums.add_up(np.nan_to_num(mass))


def _even_masses(sums: Partitions) -> Floats:
    nothing = Ratios(sums.parent[:0], sums.parent[:0], np.zeros((0, 1)))
    return evenly_divided(sums, nothing, work_out(sums, nothing).mass)


def _agree(sums: Partitions, ratios: Ratios, mass: Floats) -> Mask:
    """Whether the masses meet every share and identity, also in proportion where the subgroup is small."""

    def differ(one: Floats, other: Floats, in_proportion: float) -> Mask:
        return np.asarray((np.abs(one - other) > np.minimum(_AGREED, in_proportion * one + ROUNDING)).any(axis=0))

    unbalanced = differ(mass[sums.parent], sums.sum(mass[sums.child]), _BALANCED)
    unbalanced |= differ(np.ones((1, 1)), mass[:1], _AGREED_IN_PROPORTION)
    return ~unbalanced & ~differ(mass[ratios.part], ratios.value * mass[ratios.base], _AGREED_IN_PROPORTION)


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
