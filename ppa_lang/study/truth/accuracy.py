"""How far estimates are from the truth, in one run."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.study.truth.pairing import Layer


def error(breakdown: Breakdown, estimate: Floats, truth: Floats) -> Floats:
    """Over [item, entry, column]. A mean's error is in its own units, so that a gain is a ratio of like things."""
    return np.abs(estimate - truth)[:, 0] if breakdown.numeric else breakdown.metric.distance(estimate, truth)


def of_whole(breakdown: Breakdown, estimate: Floats, truth: Floats) -> dict[str, Floats]:
    """The Brier score is for a truth that is an outcome."""
    is_outcome = np.isin(truth, (0, 1)).all(axis=0) & (not breakdown.numeric)
    return {
        "error": error(breakdown, estimate[None], truth[None])[0],
        "brier": np.where(is_outcome, ((estimate - truth) ** 2).sum(axis=0), np.nan),
    }


def of_level(breakdown: Breakdown, own: Layer, true: Layer, truth: Floats) -> dict[str, Floats]:
    within, between = variance_parts(breakdown, true)
    own_within, own_between = variance_parts(breakdown, own)
    return {
        "true_shares_error": error(breakdown, own._replace(share=true.share).aggregate[None], truth[None])[0],
        "share_error": np.abs(own.share - true.share).sum(axis=0)[0] / 2,
        "subgroup_error": true.weighted(error(breakdown, own.value, true.value)[:, None])[0],
        "within": within,
        "between": between,
        "estimated_within": own_within,
        "estimated_between": own_between,
    }


def variance_parts(breakdown: Breakdown, layer: Layer) -> tuple[Floats, Floats]:
    """Var(Y) = E[Var(Y | group)] + Var(E[Y | group]). Y is an ordinal's position, else each outcome's indicator."""
    layout, value = breakdown.panel.layout, layer.value
    if layout.kind == "ordinal" and all(layout.on_scale):
        position = np.arange(layout.entries)[:, None]
        mean = (value * position).sum(axis=1, keepdims=True)
        variance = (value * (position - mean) ** 2).sum(axis=1, keepdims=True)
    else:
        mean, variance = value, layer.sd**2 if breakdown.numeric else value * (1 - value)
    return layer.weighted(variance).sum(axis=0), layer.weighted((mean - layer.weighted(mean)) ** 2).sum(axis=0)
