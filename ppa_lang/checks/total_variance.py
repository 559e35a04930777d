"""Total variance: Var(parent) = Σ weight × Var(child) + Σ weight × (child mean - their weighted mean)²."""

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.checks.block import IS_EMPTY, NO_CHILD_MEAN, NO_CHILD_SD, NO_PARENT_SD, NOT_MADE, Block
from ppa_lang.checks.breakdown import Breakdown, Measure


def total_variance(breakdown: Breakdown) -> Iterator[Block]:
    sd, mean = breakdown.sd, breakdown.centre
    if sd is None or (silent := np.isnan(breakdown.panel.sd).all(axis=(0, 1))).all():
        return
    within = breakdown.mixed(sd.children**2)
    apart = (mean.children - breakdown.identities.spread(breakdown.mixed(mean.children))) ** 2
    total, least = np.sqrt(within + breakdown.mixed(apart)), np.sqrt(within)
    lacking = [
        (np.asarray(silent), NOT_MADE),
        (breakdown.parent_is_empty, IS_EMPTY),
        (sd.lacks_parent, NO_PARENT_SD),
        (sd.lacks_child, NO_CHILD_SD),
        *breakdown.weight_reasons,
    ]
    nearest = _within_rounding(breakdown, sd.parents, total, sd.children**2 + apart, mean.children)
    distance = breakdown.distance(sd.parents, nearest, _margin(breakdown, sd, mean))
    yield breakdown.block("variance", distance, total, [sd, mean], *lacking, (mean.lacks_child, NO_CHILD_MEAN))
    floor = _within_rounding(breakdown, np.zeros(1), least, sd.children**2)
    shortfall = breakdown.distance(np.minimum(sd.parents, floor), floor, _margin(breakdown, sd))
    yield breakdown.block("contraction", shortfall, least, [sd], *lacking)


def _margin(breakdown: Breakdown, sd: Measure, *others: Measure) -> Floats | float:
    """An implied sd is a norm of its children's sds and means, so it moves by at most that norm of their margins."""
    if sd.margin is None:
        return 0.0
    squares = np.sum([each.margin.children**2 for each in (sd, *others) if each.margin], axis=0)
    return np.asarray(sd.margin.parents + np.sqrt(breakdown.mixed(squares) + breakdown.on_misplaced(squares)))


def _within_rounding(
    breakdown: Breakdown, stated: Floats, implied: Floats, squares: Floats, means: Floats | None = None
) -> Floats:
    """The sd nearest to the stated one that rounded weights allow. The implied variance is a mixture of `squares`."""
    if breakdown.rounding is None:
        return implied
    slack = breakdown.rounding.of_weights(squares, breakdown.weightless)
    # A share that was rounded to 0 may hide a child with any variance.
    most = np.where((slack > 0) & breakdown.identities.any(breakdown.weightless)[:, None], np.inf, implied**2 + slack)
    # Other weights also move the mean that the squares are taken about.
    shift = 0 if means is None else breakdown.rounding.of_weights(means, breakdown.weightless)
    least: Floats = implied**2 - slack - shift**2
    variance: Floats = np.clip(stated**2, np.maximum(least, 0), most)
    return np.sqrt(variance)
