"""Errors taken together over runs: their means, the gains, and who wins."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import as_text, distinct_rows
from ppa_lang.study.truth.bootstrap import NO_ERROR, gain, over_runs

LABELS = ("target", "outcome", "method", "tree", "level", "trust")
_MEANS = (
    "error",
    "direct_error",
    "brier",
    "true_shares_error",
    "share_error",
    "subgroup_error",
    "within",
    "between",
    "estimated_within",
    "estimated_between",
)
MEASURES = (*_MEANS, "gain_low", "gain_high")


def pooled(errors: pl.DataFrame, runs: pl.DataFrame, pool: Sequence[str], seed: int) -> tuple[pl.DataFrame, RunFrame]:
    """A row is over the runs that have both its error and a direct one, unless no run of the pool has a direct one."""
    group, kept = distinct_rows(runs.drop(pool), max(runs.height, 1))
    direct, alone = pl.col("direct_error"), pl.len() == 1
    paired = {name: direct.is_not_null() & pl.col(name).is_not_null() for name in ("error", "true_shares_error")}
    table = (
        errors.with_columns(group=group[errors["run"].to_numpy()])
        .filter(direct.is_not_null() | direct.is_null().all().over("group", "order"))
        .sort("group", "order", "step", "run")
        .group_by("group", *LABELS, maintain_order=True)
        .agg(
            *(pl.when(pl.col(name).null_count() == 0).then(pl.mean(name)) for name in _MEANS),
            *(pl.when(alone).then(pl.first(name)) for name in ("estimate", "truth", "gain_low", "gain_high")),
            *(pl.col(name).filter(both).alias(f"own {name}") for name, both in paired.items()),
            *(direct.filter(both).alias(f"direct {name}") for name, both in paired.items()),
            runs=pl.len().cast(pl.Int64),
        )
    )
    gains = [gain(*(table[f"{side} {name}"].list.mean().to_numpy() for side in ("own", "direct"))) for name in paired]
    ends = table["gain_low", "gain_high"].to_numpy(writable=True)
    is_direct = (table["method"] == "direct").to_numpy()
    for row in np.flatnonzero((table["own error"].list.len() > 1).to_numpy() & ~is_direct).tolist():
        ends[row] = over_runs(table[row, "own error"].to_numpy(), table[row, "direct error"].to_numpy(), seed)
    ends[np.isnan(gains[0])] = np.nan
    figures = {"gain": gains[0], "gain_low": ends[:, 0], "gain_high": ends[:, 1], "true_shares_gain": gains[1]}
    table = table.with_columns(
        pl.Series(name, np.where(is_direct, np.nan, each), nan_to_null=True) for name, each in figures.items()
    )
    frame = table.select(*LABELS, "runs", "estimate", "truth", "error", *figures, *_MEANS[1:])
    return kept, RunFrame(table["group"].to_numpy(), frame)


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
