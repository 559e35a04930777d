"""Total variance: Var(parent) = Σ weight × Var(child) + Σ weight × (child mean - their weighted mean)²."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ppa_lang.checks.block import (
    IS_EMPTY,
    NO_CHILD_MEAN,
    NO_CHILD_SD,
    NO_PARENT_SD,
    NO_WEIGHTS,
    NOT_MADE,
    Block,
    judge,
)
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
        (breakdown.lacks_weights, NO_WEIGHTS),
    ]
    columns, split = breakdown.columns, breakdown.branches.split

    distance = breakdown.metric.distance(sd.parents, total)
    status = judge(distance, columns, *lacking, (mean.lacks_child, NO_CHILD_MEAN))
    yield Block(
        "variance", columns, split, distance, status, lambda *at: breakdown.evidence(at[0], at[1], total, sd, mean)
    )

    shortfall = breakdown.metric.distance(np.minimum(sd.parents, least), least)
    status = judge(shortfall, columns, *lacking)
    yield Block(
        "contraction", columns, split, shortfall, status, lambda *at: breakdown.evidence(at[0], at[1], least, sd)
    )
