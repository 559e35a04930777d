"""Errors taken together over runs: their means, the gains, and who wins."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import as_text, distinct_rows
from ppa_lang.language.spec import Spec
from ppa_lang.study.truth.bootstrap import NO_ERROR, gain, of_a_mean, over_runs

LABELS = ("target", "outcome", "method", "tree", "level", "trust")
_MEANS = (
    "error",
    "direct_error",
    "brier",
    "log_score",
    "sample_error",
    "sample_direct_error",
    "true_shares_error",
    "share_error",
    "subgroup_error",
    "within",
    "between",
    "estimated_within",
    "estimated_between",
)
MEASURES = (*_MEANS, "gain_low", "gain_high")
_SCORES = ("brier", "log_score")
_ALL_TARGETS = "all targets"


def as_one_target(errors: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """The probabilities and distributions under one name. Each mean has units of its own, and stays apart."""
    is_fraction = ~pl.col("target").is_in([name for name, each in spec.targets.items() if each.kind == "numeric"])
    return errors.with_columns(
        target=pl.when(is_fraction).then(pl.lit(_ALL_TARGETS)).otherwise("target"),
        outcome=pl.when(~is_fraction).then("outcome"),
        pool=pl.when(is_fraction).then(-1).otherwise("order"),
    )


def pooled(errors: pl.DataFrame, runs: pl.DataFrame, pool: Sequence[str], seed: int) -> tuple[pl.DataFrame, RunFrame]:
    """A row is over the runs that have both its error and a direct one, unless no run of the pool has a direct one.

    An interval draws whole runs, or the targets of a pool that has a single run.
    """
    group, kept = distinct_rows(runs.drop(pool), max(runs.height, 1))
    direct, alone = pl.col("direct_error"), pl.len() == 1
    paired = {name: direct.is_not_null() & pl.col(name).is_not_null() for name in ("error", "true_shares_error")}
    errors = errors if "pool" in errors else errors.with_columns(pool="order")
    table = (
        errors.with_columns(group=group[errors["run"].to_numpy()])
        .filter(direct.is_not_null() | direct.is_null().all().over("group", "pool"))
        .with_columns(draw=pl.when(pl.n_unique("run").over("group", "pool") > 1).then("run").otherwise("order"))
        .sort("group", "pool", pl.col("method") == "repair", "step", "run")
        .group_by("group", *LABELS, maintain_order=True)
        .agg(
            *(pl.when(pl.col(name).null_count() == 0).then(pl.mean(name)) for name in _MEANS),
            *(pl.when(alone).then(pl.first(name)) for name in ("estimate", "truth", "gain_low", "gain_high")),
            *(pl.col(name).filter(both).alias(f"own {name}") for name, both in paired.items()),
            *(direct.filter(both).alias(f"direct {name}") for name, both in paired.items()),
            *(pl.col(name).alias(f"each {name}") for name in ("draw", *_SCORES)),
            pl.col("draw").filter(paired["error"]).alias("paired draw"),
            runs=pl.n_unique("run").cast(pl.Int64),
        )
    )
    gains = [gain(*(table[f"{side} {name}"].list.mean().to_numpy() for side in ("own", "direct"))) for name in paired]
    ends = table["gain_low", "gain_high"].to_numpy(writable=True)
    is_direct = (table["method"] == "direct").to_numpy()
    for row in np.flatnonzero((table["paired draw"].list.n_unique() > 1).to_numpy() & ~is_direct).tolist():
        draws, own, of_direct = (table[row, name].to_numpy() for name in ("paired draw", "own error", "direct error"))
        ends[row] = over_runs(draws, own, of_direct, seed)
    ends[np.isnan(gains[0])] = np.nan
    figures = {"gain": gains[0], "gain_low": ends[:, 0], "gain_high": ends[:, 1], "true_shares_gain": gains[1]}
    figures["sample_gain"] = gain(*table["sample_error", "sample_direct_error"].to_numpy().T)
    table = table.with_columns(
        pl.Series(name, np.where(is_direct, np.nan, each), nan_to_null=True) for name, each in figures.items()
    )
    intervals = [each for name in _SCORES for each in _interval_of(table, name, seed)]
    frame = table.select(*LABELS, "runs", "estimate", "truth", "error", *figures, *_MEANS[1:], *intervals)
    return kept, RunFrame(table["group"].to_numpy(), frame)


def _interval_of(table: pl.DataFrame, score: str, seed: int) -> list[pl.Series]:
    ends = np.full((table.height, 2), np.nan)
    for row in (table[score].is_not_null() & (table["each draw"].list.n_unique() > 1)).arg_true():
        ends[row] = of_a_mean(table[row, "each draw"].to_numpy(), table[row, f"each {score}"].to_numpy(), seed)
    return [pl.Series(f"{score}_{end}", each, nan_to_null=True) for end, each in zip(("low", "high"), ends.T)]


def win_rates(errors: pl.DataFrame, runs: pl.DataFrame, column: str) -> pl.DataFrame:
    """Between runs that differ only in that column. A tie counts as half a win."""
    others, run = distinct_rows(runs.drop(column), runs.height)[0], errors["run"].to_numpy()
    sides = errors.select(
        *LABELS, "order", "step", "error", others=others[run], value=as_text(runs)[column].gather(run)
    )
    margin = pl.col("error_right") - pl.col("error")
    return (
        sides.join(sides, ["others", "order", *LABELS], nulls_equal=True)
        .filter(pl.col("value") != pl.col("value_right"))
        .rename({"value_right": "against"})
        .sort("order", "step", "value", "against")
        .group_by(*LABELS, "value", "against", maintain_order=True)
        .agg(wins=(margin > NO_ERROR).sum(), ties=(margin.abs() <= NO_ERROR).sum(), losses=(margin < -NO_ERROR).sum())
        .with_columns(win_rate=(pl.col("wins") + pl.col("ties") / 2) / pl.sum_horizontal("wins", "ties", "losses"))
    )
