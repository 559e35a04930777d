"""Least squares for shares that disagree."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, combine_at, stacked
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.laws import Laws
from ppa_lang.model.shares.masses import EMPTY, Ratios
from ppa_solvers.problem import Projection, Solution, take_columns
from ppa_solvers.solve import Solver, project

_STEPS = 200
_SETTLED = 1e-9
_ROUGHEST = 1e9
_NEARLY_SETTLED = 1e-7
_KEEP_FROM_VANISHING = 1e-2
_ROUNDING = 1e-15


@dataclass(frozen=True)
class ShareFit:
    """Masses whose ratios are nearest to `value` in weighted squares, with the `held` ones met exactly."""

    sums: Partitions
    base: Ints
    part: Ints
    value: Floats
    weight: Floats
    held: Mask
    laws: Laws | None

    @staticmethod
    def of(sums: Partitions, ratios: Ratios, weight: Floats, held: Mask, laws: Laws | None) -> ShareFit:
        return ShareFit(sums, ratios.base, ratios.part, np.nan_to_num(ratios.value), weight, held, laws)

    def fitted(self, mass: Floats) -> Floats:
        """Each ratio's value. One of an empty base is whatever was stated."""
        return np.where(mass[self.base] < EMPTY, self.value, ratio(mass[self.part], mass[self.base], 0))

    def solve(self, start: Floats, solver: Solver) -> Solution:
        # A base that nothing sizes could fit its multiplied-out ratios by vanishing; a weak pull to the start stops it.
        used = ((self.weight > 0) | self.held) & (self.base != EVERYONE)[:, None]
        conditioned, sized = np.zeros((2, *start.shape), np.bool_)
        combine_at(np.logical_or, conditioned, self.base, used)
        combine_at(np.logical_or, sized, self.part, (self.weight > 0) | self.held)
        curved = (used & (self.weight > 0)).any(axis=0)
        pull, roughness = _KEEP_FROM_VANISHING * (conditioned & ~sized & curved), _ROUGHEST if curved.all() else 1
        mass, solved = self.step(start, False, solver, pull, start, roughness)

        going = np.flatnonzero(curved & solved)
        for _ in range(_STEPS):
            if not len(going):
                break
            mass[:, going], moved, solved[going] = take_columns(self, going)._descend(mass[:, going], solver, roughness)
            unsettled = ((moved > _SETTLED) | (roughness > 100)) & solved[going]
            # A step need not be solved much more finely than the last one moved.
            roughness = min(max(float(np.median(moved)) / _SETTLED, 1), _ROUGHEST)
            going, moved = going[unsettled], moved[unsettled]
        else:
            solved[going] = moved < _NEARLY_SETTLED
        return Solution(mass, solved)

    def step(
        self,
        mass: Floats,
        tangent: bool,
        solver: Solver,
        pull: Floats | float = 0,
        towards: Floats | float = 0,
        roughness: float = 1,
    ) -> Solution:
        """One convex fit. A ratio r = m(part) / m(base) is replaced by r₀ + (m(part) - r₀ m(base)) / d.

        With `tangent`, r₀ and d are the ratio and the base's mass at `mass`: a Gauss-Newton step. Otherwise r₀ is the
        stated value and d is 1: the ratio multiplied out. `pull` weighs extra estimates of masses, `towards`.
        """
        sums, whole = self.sums, self.base == EVERYONE
        # Among ratios, a share of everyone is one more. Nothing then depends on the masses' total, which needs no pin.
        whole &= whole.all()
        base, part, value, weight, held = (
            each[~whole] for each in (self.base, self.part, self.value, self.weight, self.held)
        )
        centre, divisor, unit = value, np.ones(value.shape), np.ones(mass.shape)
        if tangent:
            alive = (mass[base] >= EMPTY) & ((weight > 0) | held)
            held = held | ((weight > 0) & ~alive)
            centre, divisor = np.where(held, value, self.fitted(mass)[~whole]), np.where(alive, mass[base], 1)
            # Masses inside a small base are measured against it, so that its ratios are as exact as any.
            for nodes in (base, part):
                combine_at(np.minimum, unit, nodes, divisor)
            unit = sums.carry_down(np.minimum, unit)

        sized = self.part[whole]
        node_weight, estimate = pull + np.zeros(mass.shape), np.where(np.greater(pull, 0), towards, mass)
        lower, upper = np.where(sums.ways[:, None] > 0, -np.inf, np.zeros(mass.shape)), np.full(mass.shape, np.inf)
        node_weight[sized] += self.weight[whole]
        estimate[sized] = np.where(self.weight[whole] > 0, self.value[whole], estimate[sized])
        for bound in (lower, upper):
            bound[sized] = np.where(self.held[whole], self.value[whole], bound[sized])
        if len(base) and self.weight.any():
            node_weight[EVERYONE] = estimate[EVERYONE] = 1
        else:
            lower[EVERYONE] = upper[EVERYONE] = 1

        # Each ratio is one more node, whose children are its part and its base.
        rank = np.append(sums.rank, np.full(len(base), -1))
        quotients = Partitions(
            sums.nodes + np.arange(len(base)), np.full(len(base), 2), np.column_stack([part, base]).ravel(), rank
        )
        used = (weight > 0) | held
        slopes = np.stack([unit[part], -centre * unit[base]], axis=1) * (used / divisor)[:, None]
        problem = Projection(
            stacked([sums, quotients], rank),
            np.concatenate([unit[sums.child] / sums.spread(unit[sums.parent]), slopes.reshape(-1, mass.shape[1])]),
            np.concatenate([estimate / unit, value])[:, None],
            np.concatenate([node_weight * unit**2, weight]),
            np.concatenate([lower / unit, np.where(held, centre, -np.inf)])[:, None],
            np.concatenate([upper / unit, np.where(held, centre, np.inf)])[:, None],
        )
        if len(base):
            offset = np.concatenate([np.zeros((len(sums), mass.shape[1])), centre])
            problem = replace(problem, offset=offset, near=tangent, roughness=roughness)
        elif not self.held.any():
            problem = replace(problem, total=EVERYONE)
        x, solved = project(self.laws.imposed(problem, unit) if self.laws else problem, solver)
        found = x[: sums.nodes, 0] * unit
        fitted = sums.add_up(np.where(found < 1e-14, 0, found))
        return Solution(ratio(fitted, fitted[EVERYONE]), solved)

    def _descend(self, mass: Floats, solver: Solver, roughness: float) -> tuple[Floats, Floats, Mask]:
        """A Gauss-Newton step, halved until it helps. Returns the masses, how far the ratios moved, and success."""
        goal, solved = self.step(mass, True, solver, roughness=roughness)
        length, before = np.ones(mass.shape[1]), self._misfit(mass)
        for _ in range(40):
            moved = mass + length * (goal - mass)
            worse = self._misfit(moved) > before * (1 + _ROUNDING)
            if not worse.any():
                break
            length[worse] /= 2
        moved = np.where(worse, mass, moved)
        return moved, (np.abs(self.fitted(moved) - self.fitted(mass)) * (self.weight > 0)).max(axis=0), solved

    def _misfit(self, mass: Floats) -> Floats:
        misfit: Floats = (self.weight * (self.fitted(mass) - self.value) ** 2).sum(axis=0)
        return misfit
