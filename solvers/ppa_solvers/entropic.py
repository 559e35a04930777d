"""A projection under the Kullback-Leibler divergence, and the conditions that prove an answer optimal.

The slope of KL(x ‖ estimate) is θ(x) - θ(estimate), where the *natural parameter* θ is the log-odds of a probability
and the logarithm of a distribution's entry. For a squared move it is x itself. So for multipliers λ the best x has
θ = goal - Cᵀλ / weight, and an error in θ is a relative error in x, however rare x is.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_solvers.forcing import forced_bounds
from ppa_solvers.problem import BINARY, RAREST, SQUARED, Observations, Projection
from ppa_solvers.quadratic import CANCELLATION, FEASIBLE, ROUNDING, Program, lower

NEGLIGIBLE = 1e-9 * RAREST
"""An absolute error that leaves even the rarest figure nine digits."""
OPTIMAL = 1e-8
"""How far a natural parameter may be from the optimum's: the relative error of a figure."""
_WIDEST = 150.0
"""Natural parameters count as no larger, so that nothing overflows, and no figure underflows to 0."""
_MOST_DOUBT = 1e-5
_UNMOVED = 1e-13
"""A relative move that only rounding made."""
_BELOW_ONE = float(np.nextafter(1, 0))


class Response(NamedTuple):
    """What natural parameters give, before the bounds."""

    x: Floats
    slope: Floats


@dataclass(frozen=True)
class Entropic(Program):
    """Minimises Σ weight × KL(x ‖ estimate) over the `curved` variables, plus ½ Σ weight × (x - estimate)²."""

    curved: Mask
    binary: Floats
    """1 for a probability, whose complement counts too, and otherwise 0."""
    goal: Floats
    """The estimates' natural parameter."""
    stretch: Floats
    shift: Floats
    """The divergence is that of (x + shift) / stretch, which takes a stated 0 or 1 just inside."""

    @cached_property
    def unweighted(self) -> Mask:
        return np.asarray((self.weight == 0) & (self.lower < self.upper))

    def response(self, natural: Floats) -> Response:
        odds = np.exp(np.clip(natural, -_WIDEST, _WIDEST))
        divisor = 1 + self.binary * odds
        figure = odds / divisor
        x, slope = figure * self.stretch - self.shift, figure / divisor
        if self.curved.all():
            return Response(x, slope)
        return Response(np.where(self.curved, x, natural), np.where(self.curved, slope, 1))

    def confined(self, x: Floats) -> Floats:
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def size(self, x: Floats) -> Floats:
        """What each variable's error is small against: its distance from 0 or 1, and for a mean its unit."""
        is_mean = ~self.curved & (self.weight > 0)
        return np.maximum(np.minimum(np.abs(x), np.abs(1 - x)) + self.shift, is_mean)

    def row_sizes(self, on_variables: Floats) -> Floats:
        return self.pattern.by_row(np.abs(self.coefficient * on_variables[self.pattern.variable]))

    def allowed_residual(self, x: Floats) -> Floats:
        return self.row_sizes(FEASIBLE * self.size(x) + CANCELLATION * np.abs(x)) + NEGLIGIBLE

    @property
    def allowed_pull(self) -> Floats:
        """On a variable without an estimate. It passes a pull on to the estimates around it, by its weight in them."""
        allowed: Floats = OPTIMAL * np.sqrt(self.stiffness) * self.least_trust
        return allowed

    def is_optimal(self, x: Floats, multipliers: Floats) -> Mask:
        """The Karush-Kuhn-Tucker conditions, each against the size of the figures in it."""
        feasible = (np.abs(self.residual(x)) <= self.allowed_residual(x)).all(axis=0)
        least, most = self._stationary_range(multipliers)
        rounding = CANCELLATION * (np.abs(x) + self.shift) + NEGLIGIBLE
        return np.asarray(feasible & ((x >= least - rounding) & (x <= most + rounding)).all(axis=0))

    def _stationary_range(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """The least and the most x that minimise the Lagrangian, for any pull that is as good as Cᵀλ."""
        pull, weighted = self.pull(multipliers), self.weight > 0
        # Repeated constraints can have huge multipliers that cancel, whose rounding would excuse anything.
        rounding = np.minimum(self.pull_rounding(multipliers), _MOST_DOUBT * self.weight.max(axis=0))
        doubt = rounding + np.where(weighted, OPTIMAL * self.weight, self.allowed_pull)
        ends = []
        for force in (pull + doubt, pull - doubt):
            x = self.response(self.goal - force / np.where(weighted, self.weight, 1)).x
            ends.append(self.confined(x if weighted.all() else np.where(weighted, x, np.copysign(np.inf, -force))))
        return ends[0], ends[1]

    def written(self, x: Floats) -> Floats:
        """Undoes rounding: a figure that did not move is as stated, and only a constraint takes one to 1."""
        unmoved = np.abs(x - self.estimate) <= _UNMOVED * self.size(x) + ROUNDING / 2 * np.abs(x)
        rounded_to_one = self.curved & (self.estimate < 1) & (x >= 1) & (x <= 1 + CANCELLATION)
        x = np.where(rounded_to_one, _BELOW_ONE, x)
        return self.confined(np.where(self.curved & unmoved, self.estimate, x))


def divergence(x: Floats, stated: Floats, form: Ints, rarest: float) -> Floats:
    """KL(x ‖ stated) as `Entropic` counts it, for forms other than `SQUARED`."""
    binary = form == BINARY
    stretch, shift = _stretch_and_shift(stated, binary, rarest)
    x, stated = (x + shift) / stretch, (stated + shift) / stretch
    return stretch * (_generalised(x, stated) + np.where(binary, _generalised(1 - x, 1 - stated), 0))


def _generalised(x: Floats, stated: Floats) -> Floats:
    """x log(x / stated) - x + stated, in a form that keeps its digits where x is near `stated`."""
    growth = np.maximum(ratio(x - stated, stated, 0), -_BELOW_ONE)
    terms: Floats = stated * ((1 + growth) * np.log1p(growth) - growth)
    return terms


def _stretch_and_shift(stated: Floats, binary: Mask, rarest: float) -> tuple[Floats, Floats]:
    at_zero, at_one = stated <= 0, binary & (stated >= 1)
    return 1 + rarest * (binary & (at_zero | at_one)), rarest * at_zero


def lower_entropic(problem: Projection, seen: Observations) -> Entropic:
    """The variables are those of `lower`."""
    program, (nodes, channels, _) = lower(problem), problem.estimate.shape
    form = np.full((len(program.weight), 1), SQUARED)
    form[: nodes * channels].reshape(nodes, channels)[seen.node] = seen.form[:, None]
    figure, binary = (form != SQUARED) & (program.weight > 0), form == BINARY
    lowest, highest = _bounds(program, figure, binary)
    free = lowest < highest
    curved, goal = figure & free, program.estimate.copy()
    goal[: nodes * channels] = pooled_goal(problem, seen).reshape(nodes * channels, -1)
    stretch, shift = _stretch_and_shift(program.estimate, binary, seen.rarest)
    program = replace(program, lower=lowest, upper=highest, weight=program.weight * free)
    shared: dict[str, Any] = {field.name: getattr(program, field.name) for field in fields(program)}
    return Entropic(
        **shared,
        curved=curved,
        binary=binary.astype(np.float64),
        goal=np.where(curved, goal, program.estimate),
        stretch=stretch,
        shift=shift * curved,
    )


def _bounds(program: Program, figure: Mask, binary: Mask) -> tuple[Floats, Floats]:
    """No finite multiplier takes a figure to 0 or 1, so those that pinned values force there are pinned too."""
    lowest = np.where(figure, np.maximum(program.lower, 0), program.lower)
    highest = np.where(figure & binary, np.minimum(program.upper, 1), program.upper)
    return forced_bounds(program, lowest, highest) if (lowest == highest).any() else (lowest, highest)


def pooled_goal(problem: Projection, seen: Observations) -> Floats:
    """Several estimates of one node pull as the weighted mean of their natural parameters does."""
    value, nodes = np.nan_to_num(seen.value), len(problem.estimate)
    natural = np.log(np.where(value > 0, value, seen.rarest))
    natural -= (seen.form == BINARY)[:, None, None] * np.log(np.where(value < 1, 1 - value, seen.rarest))
    total = add_by(seen.node, seen.weight[:, None] * natural, nodes)
    return np.broadcast_to(ratio(total, add_by(seen.node, seen.weight, nodes)[:, None], 0), problem.estimate.shape)
