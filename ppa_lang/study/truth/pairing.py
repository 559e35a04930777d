"""Lines a dump's figures up with the same figures in another dump."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, find, join, ratio
from ppa_lang.checks.block import first_present
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.checker import breakdowns_of
from ppa_lang.checks.levels import aggregates
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.files.columns import as_text
from ppa_lang.graph.constraint_graph import Level
from ppa_lang.model.shares.statements import Statements


class Layer(NamedTuple):
    """One level of a tree. Arrays are over [subgroup, entry, column]."""

    share: Floats
    value: Floats
    sd: Floats

    @property
    def aggregate(self) -> Floats:
        """[entry, column]"""
        return ratio(self.weighted(self.value), self.share.sum(axis=0))

    def weighted(self, values: Floats) -> Floats:
        """A subgroup with no members needs no value."""
        return np.asarray(np.where(self.share == 0, 0, self.share * values).sum(axis=0))


class Figures:
    def __init__(self, estimates: Estimates) -> None:
        self.estimates, self.statements = estimates, Statements(estimates)
        self.breakdowns = breakdowns_of(estimates, self.statements)

    def layers(self, breakdown: Breakdown) -> Iterator[tuple[Level, Layer]]:
        for each in aggregates(breakdown, self.statements):
            sd = breakdown.sd.choice(each.level.subgroups).values() if breakdown.sd else each.parts[:, :1] * np.nan
            share = ratio(each.share, each.share.sum(axis=0))[:, None]
            yield each.level, Layer(share, each.parts, sd)

    def like(self, other: Breakdown) -> Breakdown | None:
        """The breakdown with the same kind of targets."""
        wanted = other.panel.layout
        return next(
            (
                each
                for each in self.breakdowns
                if (each.panel.layout.kind, each.panel.layout.on_scale) == (wanted.kind, wanted.on_scale)
                and np.array_equal(each.panel.layout.view.within, wanted.view.within)
            ),
            None,
        )

    def beside(self, other: Breakdown, run: Ints) -> list[Layer]:
        """The layers, in the other's columns. `run` gives the run here for each of the other's, or -1."""
        breakdown = self.like(other)
        if breakdown is None:
            return []
        at = _matching_columns(breakdown, other, run)
        return [
            Layer(*(np.where(at < 0, np.nan, each[..., at]) for each in layer)) for _, layer in self.layers(breakdown)
        ]


def whole(layers: list[Layer]) -> Floats:
    """The figure of the whole population: as stated, else from the coarsest level that adds up to it."""
    return first_present([layer.aggregate for layer in layers])


def columns_of_samples(breakdown: Breakdown, by_sample: Breakdown, run: Ints) -> list[Ints]:
    """For each of the breakdown's columns, those that its samples have. `run` is each sample's own."""
    count = len(breakdown.columns.run)
    owner, columns = join(np.arange(count), _matching_columns(breakdown, by_sample, run))
    return np.split(columns, np.searchsorted(owner, np.arange(1, count)))


def _matching_columns(breakdown: Breakdown, other: Breakdown, run: Ints) -> Ints:
    """For each of the other's columns, the breakdown's with the same target in the matching `run`, or -1."""
    own, wanted = breakdown.columns, other.columns
    return find(
        np.column_stack([own.run, own.target, own.option]),
        np.column_stack([run[wanted.run], wanted.target, wanted.option]),
    )


def matching_runs(runs: pl.DataFrame, others: pl.DataFrame) -> Ints:
    """For each run, the other that agrees with it in the others' columns, or -1."""
    if not others.width:
        return np.zeros(max(runs.height, 1), np.int64)
    keys = [f"key {index}" for index in range(others.width)]
    left, right = (as_text(each[others.columns]).rename(dict(zip(others.columns, keys))) for each in (runs, others))
    joined = left.join(right.with_row_index(), keys, "left", nulls_equal=True, maintain_order="left")
    return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()
