"""What one estimate must obey on its own: a distribution sums to 1, and a mean and an sd fit their range."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Evidence, Terms, judge, looked_up
from ppa_lang.checks.breakdown import Breakdown, Measure
from ppa_lang.estimates.panels import largest_variance


def own_limits(breakdown: Breakdown) -> Iterator[Block]:
    panel = breakdown.panel
    if panel.is_distribution:
        rounding = breakdown.metric.rounding
        miss = np.maximum(panel.miss - (rounding.error.sum(axis=0) if rounding else 0), 0)
        block = _block(
            "sum", breakdown, breakdown.centre, miss, panel.total[:, None], np.ones(panel.total.shape)[:, None]
        )
        yield replace(block, could_fail=bool((~panel.filled & ~np.isnan(panel.miss)).any()))
    elif breakdown.sd and np.isfinite(panel.bounds).any():
        mean = np.clip(panel.centre, *panel.bounds)
        sd = np.minimum(panel.sd, np.sqrt(largest_variance(mean, *panel.bounds)))
        for measure, stated, allowed in ((breakdown.centre, panel.centre, mean), (breakdown.sd, panel.sd, sd)):
            distance = breakdown.metric.distance(stated, allowed)
            # Only an estimate outside its range is listed: the others would swell the count of passed checks.
            if (outside := distance > 1e-9).any():
                yield _block("range", breakdown, measure, np.where(outside, distance, np.nan), stated, allowed)


def _block(
    kind: str, breakdown: Breakdown, measure: Measure, distance: Floats, stated: Floats, allowed: Floats
) -> Block:
    def evidence(checks: Ints, columns: Ints) -> Evidence:
        def terms() -> list[Terms]:
            return [looked_up(measure.name, measure.lookup, np.arange(len(checks)), checks, columns)]

        return Evidence(
            breakdown.panel.wordings[checks], stated[checks, :, columns], allowed[checks, :, columns], terms
        )

    status = judge(
        distance,
        breakdown.columns,
        (np.isnan(distance), NOT_MADE),
        (breakdown.empty[breakdown.panel.subgroup], IS_EMPTY),
    )
    return Block(kind, breakdown.columns, np.full(len(distance), -1), distance, status, evidence)
