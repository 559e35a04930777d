"""The masses nearest to shares that disagree: by least squares, or by the Kullback-Leibler divergence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import Partitions, combine_at, stacked
from ppa_lang.graph.constraint_graph import EVERYONE
from ppa_lang.model.shares.laws import Laws
from ppa_lang.model.shares.masses import EMPTY, ROUNDING, Ratios
from ppa_solvers.entropic import divergence
from ppa_solvers.problem import (
    BINARY,
    ENTRY,
    ROUNDED_TO_ZERO,
    SQUARED,
    Columns,
    Distance,
    Generated,
    Observations,
    Projection,
    Solution,
    columns_of,
    take_columns,
)
from ppa_solvers.solve import Solver, project

_STEPS, _HALVINGS = 200, 40
_SETTLED = 1e-9
"""Gauss-Newton steps end once no ratio moves further."""
_NEARLY_SETTLED = 1e-7
"""What is accepted when the steps run out."""
_RARE = 1e-4
"""Under KL a ratio's move counts against its distance from 0 or 1, but at least against this."""
_ROUGHEST, _FINE = 1e9, 100
"""By how much the first step's solver may miss its usual accuracy, and the last one's."""
_KEEP_FROM_VANISHING = 1e-2
"""The weight of a base's first guess, in the first step."""
_NO_MASS = 1e-14
"""A smaller mass is a solver's error."""
_NO_ROOM = 1e-12
"""A cell that cannot be given more is forced to have none, up to the error of the ratios that are held."""
_BARE = 100 * EMPTY
"""A cell with less is in danger of counting as empty."""


class _Linearised(NamedTuple):
    """Each ratio r = m(part) / m(base) as centre + (m(part) - centre × m(base)) / divisor."""

    centre: Floats
    divisor: Floats
    held: Mask
    unit: Floats
    """What each mass is measured in."""


@dataclass(frozen=True)
class ShareFit:
    """Masses whose ratios are nearest to `value`, with the `held` ones met exactly.

    Under KL each share counts as a probability, together with its complement, so that it reaches neither 0 nor 1.
    """

    sums: Partitions
    base: Ints
    part: Ints
    is_link: Mask
    value: Floats
    weight: Floats
    held: Mask
    laws: Laws | None
    distance: Distance
    unpeopled: Mask
    """Over [node, run], the cells that are known to have no mass."""
    joint: Columns | None = None

    @staticmethod
    def of(
        sums: Partitions, ratios: Ratios, weight: Floats, held: Mask, laws: Laws | None, distance: Distance = "l2"
    ) -> ShareFit:
        value = np.nan_to_num(ratios.value)
        unpeopled = np.zeros((1, 1), np.bool_)
        return ShareFit(sums, ratios.base, ratios.part, ratios.is_link, value, weight, held, laws, distance, unpeopled)

    def fitted(self, mass: Floats) -> Floats:
        """Each ratio's value. One of an empty base is whatever was stated."""
        base = mass[self.base]
        return np.where(base < EMPTY, self.value, mass[self.part] / np.maximum(base, EMPTY))

    def solve(self, start: Floats, solver: Solver) -> Solution:
        """Shares of everyone are one convex problem. Other ratios are fitted to a minimum that is local."""
        kl = self.distance == "kl"
        if kl and self._only_masses and not self.held.any() and self.laws is None:
            return self._project(self._on_masses(start, 0.0, start), np.ones(start.shape), solver)
        nonlinear = ((self.weight > 0) & (self.base != EVERYONE)[:, None] | kl).any(axis=0) & (not self._only_masses)
        roughness = _ROUGHEST if nonlinear.all() else 1
        mass, solved = self._multiplied_out(start, nonlinear, roughness, solver)
        fit, mass = self._with_room(mass, solved, solver) if kl else (self, mass)
        if kl and self._only_masses:
            return fit._project(fit._on_masses(mass, 0.0, mass), np.ones(mass.shape), solver)
        runs = np.flatnonzero(nonlinear & solved)
        if len(runs):
            fit, start = take_columns(fit, runs), columns_of(mass, runs)
            mass[:, runs], solved[runs] = fit._gauss_newton(start, roughness, solver)
        return Solution(mass, solved)

    def nearest(
        self, mass: Floats, pull: Floats | float, towards: Floats, solver: Solver, roughness: float = 1
    ) -> Solution:
        """Least squares on the ratios multiplied out, and with the weights `pull` on the masses `towards`."""
        squared, unit = replace(self, distance="l2"), np.ones(mass.shape)
        if self._only_masses:
            return squared._project(squared._on_masses(mass, pull, towards), unit, solver)
        linear = _Linearised(self.value, np.ones(self.value.shape), self.held, unit)
        problem = squared._on_ratios(mass, pull, towards, linear)
        return squared._project(replace(problem, roughness=roughness), unit, solver)

    def spread_out(self, mass: Floats, open_: Mask, solver: Solver, least: float = _BARE) -> Floats:
        """Moves mass into every open cell that may have the `least`, so that one with none is known to be empty."""
        cells, runs = open_ & (self.sums.ways == 0)[:, None], np.arange(mass.shape[1])
        while len(runs := runs[(cells & (mass < least))[:, runs].any(axis=0)]):
            bare = (cells & (mass < least))[:, runs]
            spread, solved = take_columns(self, runs).nearest(mass[:, runs], bare * 1.0, 1 / bare.sum(axis=0), solver)
            gains = solved & (bare & (spread > 2 * least)).any(axis=0)
            runs = runs[gains]
            mass[:, runs] = (mass[:, runs] + spread[:, gains]) / 2
        return mass

    @property
    def _only_masses(self) -> bool:
        return bool((self.base == EVERYONE).all() and not self.is_link.any())

    @property
    def _form(self) -> Ints:
        return np.where(self.is_link, ENTRY, BINARY)

    def _multiplied_out(self, start: Floats, nonlinear: Mask, roughness: float, solver: Solver) -> Solution:
        # A base that nothing sizes could fit its multiplied-out ratios by vanishing; a weak pull to the start stops it.
        used = (self.weight > 0) | self.held
        conditioned, sized = np.zeros((2, *start.shape), np.bool_)
        combine_at(np.logical_or, conditioned, self.base, used & (self.base != EVERYONE)[:, None])
        combine_at(np.logical_or, sized, self.part, used)
        return self.nearest(start, _KEEP_FROM_VANISHING * (conditioned & ~sized & nonlinear), start, solver, roughness)

    def _with_room(self, mass: Floats, solved: Mask, solver: Solver) -> tuple[ShareFit, Floats]:
        """Gives mass to every cell that the held ratios and the laws allow any, and pins the others at 0.

        The ratios within a base that has vanished would never bring it back. And KL reaches 0 only in the limit.
        """
        mass = replace(self, weight=np.zeros(self.weight.shape)).spread_out(mass, solved[None], solver, EMPTY)
        return replace(self, unpeopled=(self.sums.ways == 0)[:, None] & (mass < _NO_ROOM)), mass

    def _gauss_newton(self, mass: Floats, roughness: float, solver: Solver) -> Solution:
        solved, going = np.ones(mass.shape[1], np.bool_), np.arange(mass.shape[1])
        for _ in range(_STEPS):
            fit, start = take_columns(self, going), columns_of(mass, going)
            mass[:, going], moved, solved[going] = fit._descend(start, solver, roughness)
            unsettled = ((moved > _SETTLED) | (roughness > _FINE)) & solved[going]
            # A step need not be solved much more finely than the last one moved.
            roughness = min(max(float(np.median(moved)) / _SETTLED, 1), _ROUGHEST)
            going, moved = going[unsettled], moved[unsettled]
            if not len(going):
                break
        solved[going] = moved < _NEARLY_SETTLED
        return Solution(mass, solved)

    def _descend(self, mass: Floats, solver: Solver, roughness: float) -> tuple[Floats, Floats, Mask]:
        """A Gauss-Newton step, halved until it helps. Returns the masses, how far the ratios moved, and success."""
        linear = self._tangents(mass)
        problem = replace(self._on_ratios(mass, 0.0, mass, linear), near=True, roughness=roughness)
        goal, solved = self._project(problem, linear.unit, solver)
        moved = mass + self._helpful_length(mass, goal - mass) * (goal - mass)
        return moved, self._change(self.fitted(mass), self.fitted(moved)), solved

    def _helpful_length(self, mass: Floats, step: Floats) -> Floats:
        """For each run, the first of 1, ½, ¼, ... of the step that leaves the fit no worse; 0 if none does."""
        fit, most = self, self._misfit(mass) * (1 + ROUNDING)
        length, runs = np.ones(len(most)), np.arange(len(most))
        for _ in range(_HALVINGS):
            worse = fit._misfit(mass + length[runs] * step) > most[runs]
            if not len(runs := runs[worse]):
                break
            fit, mass, step = take_columns(fit, worse), columns_of(mass, worse), columns_of(step, worse)
            length[runs] /= 2
        length[runs] = 0
        return length

    def _misfit(self, mass: Floats) -> Floats:
        fitted = self.fitted(mass)
        kl = self.distance == "kl"
        terms = (
            divergence(fitted, self.value, self._form[:, None], ROUNDED_TO_ZERO) if kl else (fitted - self.value) ** 2
        )
        misfit: Floats = (self.weight * terms).sum(axis=0)
        return misfit

    def _change(self, before: Floats, after: Floats) -> Floats:
        change = np.abs(after - before) * (self.weight > 0)
        if self.distance == "kl":
            change /= np.maximum(np.minimum(after, np.abs(1 - after)), _RARE)
        largest: Floats = change.max(axis=0)
        return largest

    def _tangents(self, mass: Floats) -> _Linearised:
        """The ratios linearised at these masses. Those of an empty base are held as stated."""
        alive = (mass[self.base] >= EMPTY) & ((self.weight > 0) | self.held)
        held = self.held | ((self.weight > 0) & ~alive)
        divisor, unit = np.where(alive, mass[self.base], 1), np.ones(mass.shape)
        # Masses inside a small base are measured against it, so that its ratios are as exact as any.
        for nodes in (self.base, self.part):
            combine_at(np.minimum, unit, nodes, divisor)
        centre = np.where(held, self.value, self.fitted(mass))
        return _Linearised(centre, divisor, held, self.sums.carry_down(np.minimum, unit))

    def _unfitted(self, mass: Floats, pull: Floats | float, towards: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Over [node, run], the estimate, weight and bounds that the masses have apart from the ratios."""
        weight, estimate = pull + np.zeros(mass.shape), np.where(np.greater(pull, 0), towards, mass)
        lower = np.where(self.sums.ways[:, None] > 0, -np.inf, np.zeros(mass.shape))
        return estimate, weight, lower, np.where(self.unpeopled, 0, np.full(mass.shape, np.inf))

    def _on_masses(self, mass: Floats, pull: Floats | float, towards: Floats) -> Projection:
        """Where every ratio is a share of everyone, it is an estimate of its part's mass."""
        estimate, weight, lower, upper = self._unfitted(mass, pull, towards)
        weight[self.part] += self.weight
        estimate[self.part] = np.where(self.weight > 0, self.value, estimate[self.part])
        for bound in (lower, upper):
            bound[self.part] = np.where(self.held, self.value, bound[self.part])
            bound[EVERYONE] = 1
        mix = np.ones((len(self.sums.child), mass.shape[1]))
        total = None if self.held.any() else EVERYONE
        return Projection(self.sums, mix, estimate[:, None], weight, lower[:, None], upper[:, None], total=total)

    def _on_ratios(self, mass: Floats, pull: Floats | float, towards: Floats, linear: _Linearised) -> Projection:
        """Each ratio is one more node, whose children are its part and its base."""
        sums, count, (centre, divisor, held, unit) = self.sums, len(self.base), linear
        estimate, weight, lower, upper = self._unfitted(mass, pull, towards)
        if self.weight.any():
            # No ratio depends on the masses' total, which therefore needs no pin.
            weight[EVERYONE] = estimate[EVERYONE] = 1
        else:
            lower[EVERYONE] = upper[EVERYONE] = 1
        rank = np.append(sums.rank, np.full(count, -1))
        children = np.column_stack([self.part, self.base]).ravel()
        quotients = Partitions(sums.nodes + np.arange(count), np.full(count, 2), children, rank)
        used = (self.weight > 0) | held
        slopes = np.stack([unit[self.part], -centre * unit[self.base]], axis=1) * (used / divisor)[:, None]
        return Projection(
            stacked([sums, quotients], rank),
            mix=np.concatenate([unit[sums.child] / sums.spread(unit[sums.parent]), slopes.reshape(2 * count, -1)]),
            estimate=np.concatenate([estimate / unit, self.value])[:, None],
            weight=np.concatenate([weight * unit**2, self.weight]),
            lower=np.concatenate([lower / unit, np.where(held, centre, -np.inf)])[:, None],
            upper=np.concatenate([upper / unit, np.where(held, centre, np.inf)])[:, None],
            offset=np.concatenate([np.zeros((len(sums), mass.shape[1])), centre]),
        )

    def _project(self, problem: Projection, unit: Floats, solver: Solver) -> Solution:
        """The masses, with a total of 1."""
        if self.distance == "kl":
            form = np.full(len(problem.estimate), SQUARED)
            form[self.part if self._only_masses else slice(self.sums.nodes, None)] = self._form
            seen = Observations(np.arange(len(form)), problem.estimate, problem.weight, form, ROUNDED_TO_ZERO)
            problem = replace(problem, distance="kl", observations=seen)
        if self.joint is not None:
            cells = np.flatnonzero(self.sums.ways == 0)
            problem = replace(problem, generated=Generated(cells, unit[cells], self.joint))
        x, solved = project(self.laws.imposed(problem, unit) if self.laws else problem, solver)
        found = x[: self.sums.nodes, 0] * unit
        fitted = self.sums.add_up(np.where(found < _NO_MASS, 0, found))
        return Solution(ratio(fitted, fitted[EVERYONE], 0), solved & (fitted[EVERYONE] > 0))
