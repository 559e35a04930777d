"""Percentile intervals for the aggregation gain, and for scores."""

from dataclasses import replace

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, add_by, join, number, ratio
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.estimates.estimates import Estimates, averaged
from ppa_lang.study.truth.pairing import Layer

DRAWS = 1_000
NO_ERROR = 1e-12
"""An error, or a difference of errors, that is only float noise."""
_ENDS = 0.05, 0.95
_ENTRIES_AT_ONCE = 2_000_000


def gain(error: Floats, direct: Floats) -> Floats:
    return 1 - ratio(error, np.where(direct > NO_ERROR, direct, np.nan))


def interval(gains: Floats) -> tuple[float, float]:
    """A draw with a direct error of 0 has no gain."""
    gains = gains[~np.isnan(gains)]
    low, high = np.quantile(gains, _ENDS) if len(gains) else (np.nan, np.nan)
    return float(low), float(high)


def _drawn_sums(run: Ints, one: Floats, other: Floats, seed: int) -> tuple[Floats, Floats]:
    """The sums of two figures in each draw of the runs. A run's targets are drawn together."""
    run, first = number(run)
    random, size = np.random.default_rng(seed), len(first)
    one, other = add_by(run, one, size), add_by(run, other, size)
    step = max(1, min(DRAWS, _ENTRIES_AT_ONCE // size))
    draws = (random.integers(size, size=(min(step, DRAWS - done), size)) for done in range(0, DRAWS, step))
    sums = np.hstack([(one[each].sum(axis=1), other[each].sum(axis=1)) for each in draws])
    return sums[0], sums[1]


def over_runs(run: Ints, errors: Floats, direct: Floats, seed: int) -> tuple[float, float]:
    return interval(gain(*_drawn_sums(run, errors / len(errors), direct / len(errors), seed)))


def of_a_mean(run: Ints, values: Floats, seed: int) -> tuple[float, float]:
    return interval(ratio(*_drawn_sums(run, values, np.ones(len(values)), seed)))


def by_sample(estimates: Estimates) -> tuple[Estimates, Ints] | None:
    """The dump with each sample as a run, and the run that each came from. None if nothing was asked twice."""
    dump, rows = estimates.dump, estimates.dump.rows
    if len(dump.asked[1]) == len(rows.run):
        return None
    repeat = pl.DataFrame({"asked": dump.asked[0]}).select(pl.int_range(pl.len()).over("asked")).to_series().to_numpy()
    own = rows.take(~rows.known)
    run, first = number(own.run, own.sample if own.sample.any() else repeat[~rows.known])
    known = rows.take(rows.known)
    served, row = join(own.run[first], known.run)
    split = replace(own, run=run).plus(replace(known.take(row), run=served))
    runs = pl.DataFrame({"sample": np.arange(len(first))})
    split = replace(split, sample=np.zeros_like(split.sample))
    return averaged(estimates.graph, replace(dump, rows=split, runs=runs)), own.run[first]


def over_samples(
    breakdown: Breakdown, point: list[Layer], samples: list[Layer], truth: Floats, seed: int
) -> list[tuple[float, float]]:
    """For each level of one column. A figure that no drawn sample has keeps its mean over all."""
    size = samples[0].share.shape[-1]
    counts = np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), DRAWS).T.astype(np.float64)

    def drawn(values: Floats, otherwise: Floats) -> Floats:
        means = ratio(np.nan_to_num(values) @ counts, ~np.isnan(values) @ counts)
        return np.where(np.isnan(means), otherwise, means)

    errors = [
        breakdown.kind.error(
            Layer(drawn(each.share, mean.share), drawn(each.value, mean.value), mean.sd).aggregate[None],
            truth[None],
        )[0]
        for mean, each in zip(point, samples)
    ]
    return [interval(gain(each, errors[0])) for each in errors]
