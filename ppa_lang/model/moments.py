"""One case's sds, at given shares and means.

A stretch of values in a cell has a mass m, a total y and a total of squares q, which some members have exactly if
m q ≥ y², and q is no more than at the stretch's ends. Masses and means that nothing holds stay free. Where a subgroup's
mean is held at μ, its variance is linear: (q - μ² m) ÷ m. Where it is open, the variance is a variable of its own,
which is at most that, and at least what total variance says.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import fill_at
from ppa_lang.model.allowances import Allowance
from ppa_lang.model.claims import Claims, Source
from ppa_lang.model.fractions import NO_ITEM, Cone, Fractions, Trials, fractions, joined, scaled_rows
from ppa_lang.model.lowering import Lowering
from ppa_lang.model.pooled import Fitted
from ppa_lang.model.stating import VARIANCE_NOISE
from ppa_lang.model.totals import TOTAL, widened
from ppa_lang.model.variances import total_variance
from ppa_lang.model.witness import NO_MEMBERS, Tally, Witness
from ppa_solvers.cones import Products
from ppa_solvers.highs import Sparse

_AROUND = 2
"""So many integers on each side of a mean limit its variance from below."""
_COARSE = 1e6
"""Beside a larger variance, the ¼ that integers can add is lost in noise."""


@dataclass(frozen=True)
class Moments:
    lowering: Lowering
    """Of one case."""
    held: Witness
    """A population with the shares and means to hold."""
    fitted: Fitted
    """Which of its masses the shares determine."""
    within_rounding: bool = False
    """Whether the shares may still move as far as they were rounded."""

    @cached_property
    def trials(self) -> Trials:
        """Only the sds are items. With none of them, what is left says that the rest are held."""
        parts = [self._held_figures().widened(self._width)]
        for axis in self._axes:
            parts += axis.limits()
        for index, claims in enumerate(self.lowering.model.claims):
            if claims.source is Source.SD:
                base = widened(self.lowering.masses(claims.base), self._width)
                parts += [
                    each.widened(self._width)
                    for each in self.lowering.scalar_fractions(index, claims, self.variances(claims), base)
                ]
        first, size = self.lowering.trials, np.ones((1, self._width))
        size[:, : self.lowering.width] = first.size
        size[:, self.lowering.flows] = 0
        for axis in self._axes:
            size[:, axis.variables] = axis.size
        equalities = [widened(first.cone.equalities, self._width), *(axis.equalities() for axis in self._axes)]
        products = Products(*(sparse.vstack(each, "csr") for each in zip(*(axis.products() for axis in self._axes))))
        cone = Cone(first.cone.totals, sparse.vstack(equalities, "csr"), first.cone.carriers, products)
        return Trials(cone, joined(parts), size, size, first.effort)

    @property
    def without_sds(self) -> Trials:
        return self.trials.keeping(self.trials.fractions.item == NO_ITEM)

    def variances(self, claims: Claims) -> Sparse:
        """For each claim, its subgroup's variance times its mass."""
        return self._axis_of(claims).scatter[self.lowering.model.events.node[claims.part]]

    def unit_of(self, claims: Claims) -> float:
        """About the largest variance."""
        return self._axis_of(claims).unit

    def _axis_of(self, claims: Claims) -> _Axis:
        return next(each for each in self._axes if each.index == self.lowering.model.axis_of(claims))

    def witness(self, x: Floats) -> Witness:
        x = ratio(x, x[:, TOTAL, None], 0)
        found = replace(
            self.lowering.witness(np.zeros(1, np.int64), x[:, : self.lowering.width]), unrounded=self.held.unrounded
        )
        for axis in self._axes:
            found.variance[axis.index], found.at_open_mean[axis.index] = axis.variances_at(x[0])
        return found

    def _held_figures(self) -> Fractions:
        x, cases = self.lowering.solution(self.held), np.zeros(1, np.int64)
        # Sizes that the shares leave open are not held, or a rule across subgroups would refute sds at made-up ones.
        mass = np.where(np.isnan(self.lowering.model.mass), np.nan, self.lowering.node_masses(x))
        own = self.lowering.trials.plus(*self.lowering.comparisons(cases, mass, x)).fractions
        value, base = own.at(x)
        is_figure, has_members = own.entry >= 0, base > NO_MEMBERS
        low, high = (np.where(is_figure & has_members, value, end) for end in (own.allowance.low, own.allowance.high))
        if self.within_rounding:
            is_share = np.isin(self.lowering.claims_of(own.item)[0], self._of_shares) & is_figure
            low, high = (
                np.where(is_share, np.fmin(low, own.allowance.low), low),
                np.where(is_share, np.fmax(high, own.allowance.high), high),
            )
        held = fractions(own.trial, own.top, own.base, Allowance.between(low, high))
        held = held.take(np.flatnonzero(~is_figure | has_members | self.within_rounding))
        # A figure is held only as long as its subgroup keeps members.
        peopled = np.flatnonzero((own.slope > 0) & has_members)
        bases, some = own.base[peopled], Allowance.between(0, np.inf)
        return joined([held, fractions(0 * peopled, bases, bases, some, slope=1.0, mass=base[peopled])])

    @property
    def _of_shares(self) -> list[int]:
        return [index for index, claims in enumerate(self.lowering.model.claims) if claims.member < 0]

    @cached_property
    def _with_sds(self) -> list[int]:
        model = self.lowering.model
        return sorted({model.axis_of(claims) for claims in model.of_source(Source.SD) if claims.made.any()})

    def _count(self, index: int) -> int:
        events = self.lowering.model.events
        return len(events.cells) * len(self.lowering.model.group.family.axes[index].in_stretch) + events.sums.nodes

    @cached_property
    def _width(self) -> int:
        return self.lowering.width + sum(map(self._count, self._with_sds))

    @cached_property
    def _axes(self) -> list[_Axis]:
        first, axes = self.lowering.width, []
        for index in self._with_sds:
            axes.append(_Axis(self, index, slice(first, first + self._count(index)), self._width))
            first += self._count(index)
        return axes


class _Axis:
    """Its variables are q for each cell and stretch, and then for each node, its variance times its mass."""

    def __init__(self, moments: Moments, index: int, variables: slice, width: int) -> None:
        self.lowering, self.index, self.variables, self._width = moments.lowering, index, variables, width
        model, events = self.lowering.model, self.lowering.model.events
        family, own = model.group.family, [each for each in model.of_means if model.axis_of(each) == index]
        sds = [each for each in own if each.source is Source.SD]
        self._law = total_variance(
            moments.fitted, model.group.members[sds[0].member].panel.layout.view, self._held_means(moments, own)
        )
        tally = Tally(model, moments.held)
        # Moments are taken about the middle of the means, so that a small variance is not lost in a large square.
        known = self._law.mean[~np.isnan(self._law.mean)]
        self._origin = (
            float(known.min() + known.max()) / 2 if len(known) else float(tally.total(sds[0].figure)[0, 0, 0])
        )
        # The stated sds may be far smaller than the bins of the same attribute allow.
        needed = np.nansum(tally.mass[events.cells] * tally.room_for_variance(sds[0])[0])
        self.unit = max(needed, *(float(each.noise.max()) / VARIANCE_NOISE for each in sds)) or 1.0
        self._stretches = family.padded(index, 1.0 * family.axes[index].in_stretch)
        self._mass, self._value = family.masses[index], sds[0].figure[0] - self._origin * family.masses[index]
        own_variables = sparse.eye_array(width, format="csr")[variables]
        self._squares, self._own_scatter = own_variables[: -events.sums.nodes], own_variables[-events.sums.nodes :]
        self._open = np.isnan(self._law.mean[:, 0])
        self._has_open_sd = any((each.made[:, 0] & self._open[events.node[each.part]]).any() for each in sds)

    def _held_means(self, moments: Moments, own: list[Claims]) -> Floats:
        tally, node = Tally(self.lowering.model, moments.held), self.lowering.model.events.node
        mean = np.full(tally.mass.shape, np.nan)
        for claims in (each for each in own if each.source is Source.ESTIMATE):
            actual = ratio(tally.total(claims.figure)[:, 0], tally.mass)[node[claims.part]]
            fill_at(mean, node[claims.part], np.where(claims.made & ~claims.in_empty, actual, np.nan))
        return mean

    @cached_property
    def size(self) -> Floats:
        return np.where(np.append(self._can_be_there(), self._open & self._has_open_sd), self.unit, 0.0)

    def _can_be_there(self) -> Mask:
        worlds = self.lowering.model.worlds
        return np.asarray(worlds.possible @ (self._stretches @ worlds.vertices).T > 0).ravel()

    @cached_property
    def scatter(self) -> Sparse:
        """For each node, Σ mass × (value - its mean)²."""
        mass, _, squares = self._of_nodes
        held = squares - scaled_rows(mass, np.nan_to_num(self._law.mean[:, 0] - self._origin) ** 2)
        return sparse.csr_array(scaled_rows(held, 1.0 * ~self._open) + scaled_rows(self._own_scatter, 1.0 * self._open))

    def equalities(self) -> Sparse:
        return self.lowering.cell_sums.agreements @ self._by_cell @ self._squares

    def products(self) -> Products:
        there = np.flatnonzero(self._can_be_there())
        cones = [(self._of_stretches[0][there], self._squares[there], self._of_stretches[1][there])]
        if self._has_open_sd:
            (mass, total, squares), nodes = self._of_nodes, np.flatnonzero(self._open)
            cones.append((mass[nodes], (squares - self._own_scatter)[nodes], total[nodes]))
        return Products(*(sparse.vstack(each, "csr") for each in zip(*cones)))

    def limits(self) -> list[Fractions]:
        """(value - a)(b - value) ≥ 0 in a stretch from a to b; and total variance, if some sd's mean is open."""
        low, high = (each.ravel() - self._origin for each in self.lowering.model.stretch_ends(self.index))
        bounded = np.flatnonzero(np.isfinite(high - low))
        rows = [
            -self._outside(np.nan_to_num(low, posinf=0, neginf=0), np.nan_to_num(high, posinf=0, neginf=0))[bounded]
        ]
        rows += [self._outside(low - self._origin, low + 1 - self._origin) for low in self._integers()]
        if self._has_open_sd:
            law = self._law.identities
            children = sparse.csr_array((np.ones(len(law.child)), law.child, law.start), (len(law), law.nodes))
            between = scaled_rows(self._of_nodes[0][law.parent], self._law.between[:, 0] * (1 - VARIANCE_NOISE))
            is_open = np.flatnonzero(self._open[law.parent] | law.any(self._open[law.child]))
            rows.append((self.scatter[law.parent] - children @ self.scatter - between)[is_open])
        top = sparse.vstack(rows, "csr")
        everyone = widened(self.lowering.variable(TOTAL, top.shape[0]), self._width)
        return [fractions(np.zeros(top.shape[0], np.int64), top, everyone, Allowance.between(0, np.inf))]

    def _outside(self, low: Floats, high: Floats) -> Sparse:
        """For each cell and stretch, Σ mass × (value - low) × (value - high)."""
        mass, total = self._of_stretches
        return self._squares - scaled_rows(total, low + high) + scaled_rows(mass, low * high)

    def _integers(self) -> list[Floats]:
        """No integer lies between k and k + 1. That tells for the k around the held means, if a variance is small."""
        if not self.lowering.model.group.family.axes[self.index].whole or self.unit > _COARSE:
            return []
        known = np.append(self._law.mean[~np.isnan(self._law.mean)], self._origin)
        lows = np.unique(np.floor(known)[:, None] + np.arange(-_AROUND, _AROUND + 1))
        return [np.full(self._squares.shape[0], low) for low in lows]

    def variances_at(self, x: Floats) -> tuple[Floats, Floats]:
        """Within each cell; and for each node, its own variable if that is in use."""
        mass, total, squares = (each @ x for each in self._of_nodes)
        within = ratio(squares, mass, 0) - ratio(total, mass, 0) ** 2
        at_open_mean = np.where(self._open & self._has_open_sd, ratio(self._own_scatter @ x, mass, 0), np.nan)
        return within[self.lowering.model.events.cells, None], at_open_mean[:, None]

    @cached_property
    def _of_stretches(self) -> tuple[Sparse, Sparse]:
        """m and y, for each cell and stretch."""
        cells = self.lowering.model.events.cells
        return self._totals(cells, self._stretches * self._mass), self._totals(cells, self._stretches * self._value)

    @cached_property
    def _of_nodes(self) -> tuple[Sparse, Sparse, Sparse]:
        """m, y and q, for each node."""
        gather = self.lowering.cell_sums.cells_of(np.arange(self.lowering.model.events.sums.nodes)) @ self._by_cell
        return gather @ self._of_stretches[0], gather @ self._of_stretches[1], gather @ self._squares

    @cached_property
    def _by_cell(self) -> Sparse:
        cells = len(self.lowering.model.events.cells)
        return sparse.kron(sparse.eye_array(cells), np.ones((1, len(self._stretches))), "csr")

    def _totals(self, nodes: Ints, figure: Floats) -> Sparse:
        return widened(self.lowering.on_nodes(nodes, figure), self._width)
