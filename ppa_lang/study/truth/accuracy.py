"""How far estimates are from the truth, in one run."""

import numpy as np

from ppa_arrays.grouping import Floats
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.study.truth.pairing import Layer
from ppa_solvers.problem import ROUNDED_TO_ZERO


def of_whole(breakdown: Breakdown, estimate: Floats, truth: Floats) -> dict[str, Floats]:
    """The Brier and log scores are for a truth that is an outcome."""
    is_outcome = np.isin(truth, (0, 1)).all(axis=0) & breakdown.kind.is_fraction
    given = (estimate * truth).sum(axis=0) if len(truth) > 1 else 1 - np.abs(estimate - truth)[0]
    surprise = -np.log(np.where(given <= 0, ROUNDED_TO_ZERO, given)) + 0.0  # Not -0.0 for a certainty that came true.
    return {
        "log_score": np.where(is_outcome, surprise, np.nan),
        "error": breakdown.kind.error(estimate[None], truth[None])[0],
        "brier": np.where(is_outcome, ((estimate - truth) ** 2).sum(axis=0), np.nan),
    }


def of_level(breakdown: Breakdown, own: Layer, true: Layer, truth: Floats) -> dict[str, Floats]:
    within, between = variance_parts(breakdown, true)
    own_within, own_between = variance_parts(breakdown, own)
    return {
        "true_shares_error": breakdown.kind.error(own._replace(share=true.share).aggregate[None], truth[None])[0],
        "share_error": np.abs(own.share - true.share).sum(axis=0)[0] / 2,
        "subgroup_error": true.weighted(breakdown.kind.error(own.value, true.value)[:, None])[0],
        "within": within,
        "between": between,
        "estimated_within": own_within,
        "estimated_between": own_between,
    }


def variance_parts(breakdown: Breakdown, layer: Layer) -> tuple[Floats, Floats]:
    """Var(Y) = E[Var(Y | group)] + Var(E[Y | group]). Y is an ordinal's position, else each outcome's indicator."""
    mean, variance = breakdown.kind.moments(layer.value, layer.sd)
    return layer.weighted(variance).sum(axis=0), layer.weighted((mean - layer.weighted(mean)) ** 2).sum(axis=0)
