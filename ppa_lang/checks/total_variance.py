"""Total variance: Var(parent) = Σ weight × Var(child) + Σ weight × (child mean - their weighted mean)²."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_lang.checks.block import IS_EMPTY, NO_CHILD_MEAN, NO_CHILD_SD, NO_PARENT_SD, NOT_MADE, Block
from ppa_lang.checks.breakdown import Breakdown


def total_variance(breakdown: Breakdown) -> Iterator[Block]:
    sd, mean = breakdown.sd, breakdown.centre
    if sd is None or (silent := np.isnan(breakdown.panel.sd).all(axis=(0, 1))).all():
        return
    within = breakdown.mixed(sd.children**2)
    between = breakdown.mixed((mean.children - breakdown.identities.spread(breakdown.mixed(mean.children))) ** 2)
    total, least = np.sqrt(within + between), np.sqrt(within)
    lacking = [
        (np.asarray(silent), NOT_MADE),
        (breakdown.parent_is_empty, IS_EMPTY),
        (sd.lacks_parent, NO_PARENT_SD),
        (sd.lacks_child, NO_CHILD_SD),
        *breakdown.weight_reasons,
    ]
    distance = breakdown.distance(sd.parents, total)
    yield breakdown.block("variance", distance, total, [sd, mean], *lacking, (mean.lacks_child, NO_CHILD_MEAN))
    shortfall = breakdown.distance(np.minimum(sd.parents, least), least)
    yield breakdown.block("contraction", shortfall, least, [sd], *lacking)
