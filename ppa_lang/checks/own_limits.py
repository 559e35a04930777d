"""What one estimate must obey on its own: a distribution sums to 1, and a mean and an sd fit their range."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppa_lang.checks.block import IS_EMPTY, NOT_MADE, Block, Evidence, Terms, judge, looked_up
from ppa_lang.checks.measures import Measure, Subject
from ppa_lang.estimates.panels import largest_variance
from ppa_solvers.arrays import Floats, Ints


def own_limits(subject: Subject) -> Iterator[Block]:
    panel = subject.panel
    if panel.is_distribution:
        rounding = subject.ruler.rounding
        miss = np.maximum(panel.miss - (rounding.error.sum(axis=0) if rounding else 0), 0)
        block = _block("sum", subject, subject.centre, miss, panel.total[:, None], np.ones(panel.total.shape)[:, None])
        yield replace(block, could_fail=bool((~panel.filled & ~np.isnan(panel.miss)).any()))
    elif subject.sd and np.isfinite(panel.bounds).any():
        mean = np.clip(panel.centre, *panel.bounds)
        sd = np.minimum(panel.sd, np.sqrt(largest_variance(mean, *panel.bounds)))
        for measure, stated, allowed in ((subject.centre, panel.centre, mean), (subject.sd, panel.sd, sd)):
            distance = subject.ruler.distance(stated, allowed)
            # Only an estimate outside its range is listed: the others would swell the count of passed checks.
            if (outside := distance > 1e-9).any():
                yield _block("range", subject, measure, np.where(outside, distance, np.nan), stated, allowed)


def _block(kind: str, subject: Subject, measure: Measure, distance: Floats, stated: Floats, allowed: Floats) -> Block:
    def evidence(checks: Ints, columns: Ints) -> Evidence:
        def terms() -> list[Terms]:
            return [looked_up(measure.name, measure.lookup, np.arange(len(checks)), checks, columns)]

        return Evidence(subject.panel.wordings[checks], stated[checks, :, columns], allowed[checks, :, columns], terms)

    status = judge(
        distance, subject.columns, (np.isnan(distance), NOT_MADE), (subject.empty[subject.panel.subgroup], IS_EMPTY)
    )
    return Block(kind, subject.columns, np.full(len(distance), -1), distance, status, evidence)
