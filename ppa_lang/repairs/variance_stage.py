"""The third stage: with the shares and means fixed, the nearest variances."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ppa_arrays.grouping import Floats, Mask
from ppa_arrays.partitions import combine_at, fill_at
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.estimates.margins import Margins, rearranged
from ppa_lang.estimates.panels import SD, VARIANCE, largest_variance
from ppa_lang.model.axes import least_variance
from ppa_lang.model.claims import Source
from ppa_lang.model.pooled import Pooled
from ppa_lang.model.variances import TotalVariance, flattest_means, total_variance, weights
from ppa_lang.repairs.figures import Placement, is_unchanged, settled

if TYPE_CHECKING:
    from ppa_lang.model.moments import Moments

_NOISE = 1e-11
"""What the solver may be off by, as a fraction of the largest variance."""
_HARDLY_MOVED = 1e-8
"""If no variance moves by more than this fraction of the largest, the sds may come back as they were given."""
_LEAST_SD = 1e-5
"""Of the largest mean or sd. Variances are measured against at least its square, as they may all be next to 0."""
_BOUND_SLACK = 1e-12
"""So that rounding does not put a variance that is exactly at its upper bound above it."""
_INTERVAL_ROUNDS = 12


class Sds(NamedTuple):
    sd: Floats
    """Over [question, 1, case]."""
    solved: Mask
    is_exact: Mask
    """Whether total variance was an identity throughout. If not, the sds may still be no population's."""


def repair_variances(placement: Placement, means: Floats, sd: Floats, whole: bool) -> Sds:
    """`means` are the repaired ones, and `sd` the sds to come near, both over [question, 1, case].

    `whole` says that the values are integers.
    """
    margins = rearranged(placement.panel.sd_margins, placement.member.of_cases)
    if margins is None or not margins.half_width.any():
        return _nearest(placement, means, sd, whole, margins)
    # An sd hardly weighs while it is within its interval. Once it has left, it is held at the nearer end.
    (low, high), is_free = margins.interval(sd), margins.half_width > 0
    for _ in range(_INTERVAL_ROUNDS):
        found = _nearest(placement, means, sd, whole, replace(margins, error=np.where(is_free, np.inf, margins.error)))
        nearest = np.where(np.isnan(sd), sd, np.clip(found.sd, low, high))
        if np.allclose(nearest, sd, rtol=_NOISE, atol=0, equal_nan=True):
            break
        sd, is_free = nearest, is_free & (nearest == found.sd)
    return found


def _nearest(placement: Placement, means: Floats, sd: Floats, whole: bool, margins: Margins | None) -> Sds:
    fitted, own = placement.fitted, pooled_variances(placement, sd, margins)
    mean = np.full(fitted.mass.shape, np.nan)
    fill_at(mean, placement.node, np.where(placement.moves, means[:, 0], np.nan))
    law = _law(placement, mean, own.estimated)
    least = least_variance(law.mean, whole)
    unit = np.fmax.reduce(np.concatenate([own.estimate[:, 0], law.between, least]), axis=0, initial=0)
    unit = np.maximum(unit, (_LEAST_SD * placement.largest) ** 2)
    unit[unit == 0] = 1
    most = largest_variance(law.mean, *np.array(placement.member.bounds)) * (1 + _BOUND_SLACK)
    variance, solved = law.nearest(own, np.minimum(least, most), most, unit, placement.inputs.solver)
    variance[variance < _NOISE * unit] = 0
    variance = np.where(np.abs(variance - own.estimate[:, 0]) < _NOISE * unit, own.estimate[:, 0], variance)

    def written(variance: Floats) -> Floats:
        # A square root magnifies the solver's last digits near 0, so each parent is worked out again from its children.
        return np.sqrt(placement.written(own, np.minimum(law.from_children(variance), most)[:, None]))

    given, tolerance = _as_given(law, own, variance, unit), placement.unit(sd)
    stays = (np.abs(given - variance) <= _HARDLY_MOVED * unit).all(axis=0) & is_unchanged(sd, written(given), tolerance)
    is_exact = np.asarray((law.exact | fitted.empty[law.identities.parent]).all(axis=0))
    return Sds(settled(sd, np.where(stays, sd, written(variance)), tolerance), solved, is_exact)


def pooled_variances(placement: Placement, sd: Floats, margins: Margins | None = None) -> Pooled:
    def repeats() -> Repeats:
        # An sd's error e makes an error of about 2 × sd × e in the variance.
        count, squares = placement.panel.repeats
        of_sd = 4 * np.nan_to_num(placement.panel.value[:, SD]) ** 2 * squares[:, SD]
        return Repeats((count[:, SD] + count[:, VARIANCE])[:, None], (of_sd + squares[:, VARIANCE])[:, None])

    return placement.pool(sd**2, placement.moves, repeats, margins)


def _law(placement: Placement, mean: Floats, estimated: Mask) -> TotalVariance:
    """In a tree, open means can be chosen so that every estimated variance gets the most room at once."""
    fitted, sums = placement.fitted, placement.sums
    law = total_variance(fitted, placement.panel.layout.view, mean)
    is_tree = fitted.events.is_one_table and np.bincount(sums.child).max(initial=0) <= 1
    free = ~(estimated & np.isnan(law.mean)).any(axis=0) & ~law.exact.all(axis=0)
    if not is_tree or not free.any():
        return law
    mean = law.mean.copy()
    mean[:, free] = flattest_means(fitted.take(np.flatnonzero(free)), mean[:, free], placement.inputs.solver)
    return TotalVariance.of(law.identities, weights(replace(fitted, drift=fitted.drift * ~free), law.identities), mean)


def _as_given(law: TotalVariance, own: Pooled, variance: Floats, unit: Floats) -> Floats:
    """The estimates as they are, with the solver's variances where there are none. Under a variance of 0, all are 0."""
    given = np.where(own.estimated, own.estimate[:, 0], variance)
    for layer, _, edges in law.identities.layers:
        constant = (
            layer.spread(given[layer.parent] == 0) & (law.mix[edges] > 0) & (given[layer.child] < _HARDLY_MOVED * unit)
        )
        combine_at(np.minimum, given, layer.child, np.where(constant, 0, np.inf))
    return given


def nearest_by_moments(moments: Moments, placements: list[Placement]) -> list[Floats] | None:
    """For one case: each member's sds, as near to the stated ones as a population's moments allow."""
    from ppa_lang.model.nearest_moments import nearest_variances

    sds = [
        placement.member.of_cases(placement.panel.sd) if not placement.panel.kind.is_fraction else placement.centre
        for placement in placements
    ]
    all_claims, goals = moments.lowering.model.of_source(Source.SD), []
    for claims in all_claims:
        placement = placements[claims.member]
        own, made = pooled_variances(placement, sds[claims.member]), claims.made[:, 0]
        # An estimate that is kept comes first.
        moves, node = placement.moves[claims.question, 0], placement.node[claims.question]
        tier = np.where(moves, 0 if own.tier is None else own.tier[node, 0], -1)
        weight = made * np.where(moves, own.each.weight[claims.question, 0], 1)
        goals.append((np.nan_to_num(own.each.value[claims.question, 0, 0]), weight, tier))
    if (variances := nearest_variances(moments, all_claims, *map(np.concatenate, zip(*goals)))) is None:
        return None
    sds = [each.copy() for each in sds]
    for claims, variance in zip(all_claims, variances):
        moves = claims.made[:, 0] & placements[claims.member].moves[claims.question, 0]
        # A square root magnifies an interior-point method's last digits near 0.
        stated: Floats = sds[claims.member][claims.question, 0, 0]
        moves &= np.abs(variance - stated**2) > claims.noise.max() / 2
        moved: Floats = np.maximum(variance[moves], 0)
        sds[claims.member][claims.question[moves], 0, 0] = np.sqrt(moved)
    return sds
