"""One member's estimates, placed on the nodes of the joint tables."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.estimates.margins import Margins, rearranged
from ppa_lang.estimates.panels import MEAN, SD, VARIANCE
from ppa_lang.model.groups import Member
from ppa_lang.model.mixtures import RECOMPUTED
from ppa_lang.model.pooled import Fitted, Pooled, pooled, rarest
from ppa_lang.model.shares.population import same_drift
from ppa_lang.repairs.inputs import Inputs
from ppa_lang.repairs.tolerances import FLOAT_NOISE, UNCHANGED
from ppa_lang.repairs.trust import weight_of_error
from ppa_solvers.problem import Observations

_RARE = 4e-3
"""For a rarer figure, `UNCHANGED` and `FLOAT_NOISE` shrink in proportion. A 0 or 1 counts as its case's rarest."""
_LEAST_UNIT = 1e-4
"""Of a case's largest figure. A mean near 0 is measured against this, or any move of it would look large."""
_LEAST_STIFFNESS = 1e-12
"""Under `levels` a subgroup weighs by its share, but an estimate with a weight of 0 would count as absent."""


class Placement:
    """Arrays are over [node, case], [question, case] or [question, entry, case]."""

    def __init__(self, inputs: Inputs, fitted: Fitted, member: Member) -> None:
        self.inputs, self.fitted, self.member, self.panel = inputs, fitted, member, member.panel
        self.sums, view = fitted.events.sums, member.panel.layout.view
        node = fitted.events.node[self.panel.subgroup]
        self.root, self.node = int(fitted.events.node[view.root]), np.maximum(node, 0)
        self.value = member.of_cases(self.panel.value)
        self.centre = self.value[:, : self.panel.centre.shape[1]]
        # An estimate that no tree reaches takes part if its share is determined. Otherwise it is kept as it is.
        self.takes_part: Mask = (node >= 0)[:, None] & (fitted.mass[self.node] > 0)
        if not (reached := view.reaches(self.panel.subgroup)).all():
            self.takes_part &= reached[:, None] | self._in_proportion
        self.moves: Mask = self.takes_part & ~fitted.empty[self.node]
        lacking = self._lacking_shares()
        self.aside = self._set_aside(lacking)
        """The estimates of splits without shares, which `fit_open_splits` fits once the others are repaired."""
        self.lacking_shares: Mask = lacking & ~self.aside
        """The other estimates that overlap one whose size relative to theirs is not known."""
        if self.aside.any():
            self.takes_part, self.moves = self.takes_part & ~self.aside, self.moves & ~self.aside

    def _set_aside(self, lacking: Mask) -> Mask:
        """Where some split has its shares, those that lack theirs do not keep the target from being repaired."""
        if not lacking.any():
            return lacking
        has_share = self.answered & self.moves & ~lacking & (self.node != self.root)[:, None]
        return np.asarray(lacking & has_share.any(axis=0))

    def take(self, cases: Ints) -> Placement:
        if np.array_equal(cases, np.arange(len(self.member.column))):
            return self
        return Placement(self.inputs, self.fitted.take(cases), replace(self.member, column=self.member.column[cases]))

    @property
    def _in_proportion(self) -> Mask:
        """Whether the shares determine each question's share of the root."""
        return same_drift(self.fitted.drift[self.node], self.fitted.drift[self.root])

    @cached_property
    def answered(self) -> Mask:
        return np.asarray(~np.isnan(self.value).all(axis=1))

    @cached_property
    def margins(self) -> Margins | None:
        """Of `centre`."""
        return rearranged(self.panel.margins, lambda each: self.member.of_cases(each[:, : self.centre.shape[1]]))

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """The ends of each of `centre`, which differ if it was stated as an interval."""
        return (self.centre, self.centre) if self.margins is None else self.margins.interval(self.centre)

    @cached_property
    def has_sds(self) -> Mask:
        """For each case."""
        return np.asarray(~np.isnan(self.value[:, self.centre.shape[1] :]).all(axis=(0, 1)))

    @property
    def kept(self) -> Mask:
        """The estimates that take no part, although their subgroups have members."""
        has_node = (self.fitted.events.node[self.panel.subgroup] >= 0)[:, None]
        return np.asarray(self.answered & ~self.takes_part & ~(has_node & self.fitted.empty[self.node]))

    @property
    def has_open_masses(self) -> Mask:
        """For each case, whether it estimates a subgroup whose share is not determined."""
        return np.asarray((self.answered & self.moves & ~self._in_proportion).any(axis=0))

    @property
    def is_fragile(self) -> Mask:
        """For each case, whether it has so small a subgroup or figure that kept estimates' errors are magnified."""
        is_small = (self.answered & self.moves & (self.fitted.mass[self.node] < _RARE)).any(axis=0)
        return np.asarray(is_small | (self.panel.kind.is_fraction and rarest(self.centre) < _RARE**2))

    def _lacking_shares(self) -> Mask:
        drift, sums = self.fitted.drift, self.sums
        if not drift.any():
            return np.zeros(self.moves.shape, np.bool_)
        stated, estimated = self.moves & self.answered, np.zeros(drift.shape, np.bool_)
        combine_at(np.logical_or, estimated, self.node, stated)
        own = np.where(estimated, drift, np.nan)
        above = [sums.carry_down(extreme, own) for extreme in (np.fmin, np.fmax)]
        clash = (above[1] > above[0]) & ~same_drift(*above)
        # Subgroups of different tables overlap without sharing a cell.
        below = [sums.reduce(extreme, sums.carry_up(extreme, own)[sums.child]) for extreme in (np.fmin, np.fmax)]
        crossing = add_by(sums.parent, ~np.isnan(below[0]), sums.nodes) > 1
        ends = np.full((2, *own.shape), np.nan)
        for extreme, end, values in zip((np.fmin, np.fmax), ends, below):
            combine_at(extreme, end, sums.parent, values)
        clash |= crossing & ~same_drift(ends[0], ends[1])
        return np.asarray(stated & clash.any(axis=0) & ~self._in_proportion)

    def pool(self, value: Floats, usable: Mask, repeats: Callable[[], Repeats], margins: Margins | None) -> Pooled:
        """With the weights and tiers of the policy of trust. `repeats` is over the panel's columns."""
        trust, layout, mass = self.inputs.trust, self.panel.layout, self.fitted.mass
        stated = usable & ~np.isnan(value[:, 0])
        weight, stiffness = stated.astype(np.float64), None
        if self.inputs.estimates.dump.weight is not None:
            given = self.inputs.estimates.dump.trust_in(layout.rows, layout.slot, (len(self.node), len(layout.run)))
            weight *= np.nan_to_num(self.member.of_cases(np.asarray(given)))
        if margins is not None:
            size = 1 if self.panel.kind.is_fraction else np.fmin(self.largest, self.member.of_cases(self.panel.scale))
            weight *= weight_of_error(ratio(np.fmax.reduce(margins.error, axis=1), size))
        if trust.policy == "samples" or self.inputs.estimates.dump.options.noise:
            weight *= np.nan_to_num(self.member.of_cases(trust.weights(repeats())))
        if trust.policy == "levels":
            stiffness = np.maximum(ratio(mass, mass[self.root], 1), _LEAST_STIFFNESS)
            weight *= stiffness[self.node]
        each = Observations(self.node, value, weight, np.full(len(value), self.panel.kind.divergence))
        return pooled(self.fitted, each, self._tiers(stated), stiffness)

    def _tiers(self, stated: Mask) -> Ints | None:
        events, empty = self.fitted.events, self.fitted.empty
        if self.inputs.trust.policy == "fractions":
            return np.full(self.fitted.mass.shape, int(not self.panel.kind.is_fraction))
        if self.inputs.trust.policy == "leaves":
            empty = empty[events.node] & (events.node >= 0)[:, None]
        by_question = self.inputs.trust.tiers(events.graph, self.panel.layout.view, self.panel.subgroup, stated, empty)
        if by_question is None:
            return None
        if self.panel.layout.is_conditional:
            # Finer ones do not add up to it unless their conditions' probabilities are known, so it still has a say.
            by_question = np.minimum(by_question, RECOMPUTED - 1)
        tier = np.zeros(self.fitted.mass.shape, np.int64)
        combine_at(np.maximum, tier, self.node, by_question * stated)
        return tier

    def written(self, own: Pooled, on_nodes: Floats) -> Floats:
        """Back over [question, entry, case]. What did not take part is kept."""
        return np.where(((own.each.weight > 0) & self.moves)[:, None], on_nodes[self.node], own.each.value)

    @property
    def largest(self) -> Floats:
        """Each case's largest |mean| or sd, outside empty subgroups."""
        figures = np.fmax(np.abs(self.centre), self.member.of_cases(self.panel.sd))[:, 0]
        return np.asarray(np.fmax.reduce(figures, axis=0, initial=0, where=self.moves))

    def largest_move(self, repaired: Floats) -> Floats:
        """For each case; for means and sds, against the largest."""
        move = np.fmax.reduce(np.abs(repaired - self.value), axis=0, initial=0)
        if self.panel.kind.is_fraction:
            return np.asarray(move.max(axis=0))
        return np.asarray(
            np.maximum(
                ratio(np.maximum(move[MEAN], move[SD]), self.largest, 0), ratio(move[VARIANCE], self.largest**2, 0)
            )
        )

    def unit(self, values: Floats) -> Floats:
        """What a move of each figure is small against."""
        if self.panel.kind.is_fraction:
            nearness = np.fmax(np.minimum(values, 1 - values), rarest(values))
            return np.asarray(np.minimum(nearness / _RARE, 1))
        magnitude: Floats = np.maximum(np.abs(values), _LEAST_UNIT * self.largest)
        return np.fmin(magnitude, self.member.of_cases(self.panel.scale))


def is_unchanged(given: Floats, repaired: Floats, unit: Floats | float) -> Mask:
    moved = np.abs(repaired - given) > UNCHANGED * unit + np.finfo(np.float64).eps * np.abs(given)
    return np.asarray(~moved.reshape(-1, given.shape[-1]).any(axis=0))


def settled(given: Floats, repaired: Floats, unit: Floats | float) -> Floats:
    """A case that hardly moved comes back as it was given, and so does an entry that moved only by float noise."""
    return np.where(
        is_unchanged(given, repaired, unit) | (np.abs(repaired - given) <= FLOAT_NOISE * unit), given, repaired
    )
