"""What one estimate must obey on its own: a distribution sums to 1, and a mean and an sd fit their range."""

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.checks.block import Block, Evidence, looked_up
from ppa_lang.checks.breakdown import Breakdown, Measure
from ppa_lang.estimates.panels import largest_variance


def own_limits(breakdown: Breakdown) -> Iterator[Block]:
    panel = breakdown.panel
    if panel.is_distribution:
        # Entries that leave room for several absent ones have no miss, but they could have exceeded 1.
        miss = np.where(panel.several_stated, np.nan_to_num(panel.miss), np.nan)
        if breakdown.rounding:
            miss = np.maximum(miss - breakdown.rounding.error.sum(axis=0), 0)
        total = panel.total[:, None]
        yield _block("sum", breakdown.centre, miss, total, np.broadcast_to(1.0, total.shape))
    if breakdown.sd and (bounded := np.isfinite(panel.bounds[0]) | np.isfinite(panel.bounds[1])).any():
        mean = np.where(bounded, np.clip(panel.centre, *panel.bounds), np.nan)
        yield _block(
            "range",
            breakdown.centre,
            breakdown.distance(panel.centre, mean, _margin(breakdown.centre)),
            panel.centre,
            mean,
        )
        limit = np.sqrt(largest_variance(mean, *panel.bounds))
        sd = np.where(np.isfinite(limit), np.minimum(panel.sd, limit), np.nan)
        yield _block("range", breakdown.sd, breakdown.distance(panel.sd, sd, _margin(breakdown.sd)), panel.sd, sd)


def _margin(measure: Measure) -> Floats | float:
    return 0.0 if measure.margin is None else measure.margin.lookup.table[: len(measure.breakdown.panel.value)]


def _block(kind: str, measure: Measure, distance: Floats, stated: Floats, allowed: Floats) -> Block:
    def evidence(checks: Ints, columns: Ints) -> Evidence:
        own = looked_up(measure.name, measure.lookup, checks, columns)
        return Evidence(own.wording, stated[checks, :, columns], allowed[checks, :, columns], [own])

    return measure.breakdown.block_of_wordings(kind, distance, evidence)
