"""Lines a dump's figures up with the same figures in another dump."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, find, ratio
from ppa_lang.checks.block import first_present
from ppa_lang.checks.breakdown import Breakdown
from ppa_lang.checks.checker import breakdowns_of
from ppa_lang.checks.levels import aggregates
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.files.columns import as_text
from ppa_lang.model.shares.statements import Statements
from ppa_lang.study.truth.lattice_tables import lattice_tables

TABLE = "by "
"""How the name of a lattice's table starts."""


class Step(NamedTuple):
    """Which layer: a tree or a table, and its number of conditions."""

    tree: str | None
    depth: int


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

    def layers(self, breakdown: Breakdown) -> Iterator[tuple[Step, Layer]]:
        """The root, the levels of each tree, and then the tables of the lattices."""

        def layer(subgroups: Ints, share: Floats, value: Floats) -> Layer:
            sd = breakdown.sd.choice(subgroups).values() if breakdown.sd else value[:, :1] * np.nan
            return Layer(ratio(share, share.sum(axis=0))[:, None], value, sd)

        root, centre = np.array([breakdown.branches.view.root]), breakdown.centre
        yield Step(None, 0), layer(root, np.ones((1, len(breakdown.columns.run))), centre.choice(root).values())
        for each in (each for each in aggregates(breakdown, self.statements) if each.level.depth):
            yield Step(each.level.tree, each.level.depth), layer(each.level.subgroups, each.share, each.parts)
        for splits, subgroups in lattice_tables(breakdown):
            mass = self.statements.masses.mass[subgroups].take(breakdown.columns.run, axis=1)
            yield (
                Step(TABLE + " × ".join(splits), len(splits)),
                layer(subgroups, mass, centre.choice(subgroups).values()),
            )

    def like(self, other: Breakdown) -> Breakdown | None:
        """The breakdown with the same kind of targets."""
        wanted = other.panel.layout
        return next(
            (
                each
                for each in self.breakdowns
                if (each.panel.layout.kind, each.panel.layout.on_scale) == (wanted.kind, wanted.on_scale)
                and each.panel.layout.is_conditional == wanted.is_conditional
                and np.array_equal(each.panel.layout.view.within, wanted.view.within)
            ),
            None,
        )

    def beside(self, other: Breakdown, run: Ints) -> list[Layer]:
        """The layers, in the other's columns. `run` gives the run here for each of the other's, or -1."""
        breakdown = self.like(other)
        if breakdown is None:
            return []
        at = matching_columns(breakdown, other, run)
        return [
            Layer(*(np.where(at < 0, np.nan, each[..., at]) for each in layer)) for _, layer in self.layers(breakdown)
        ]


def whole(layers: list[Layer]) -> Floats:
    """The figure of the whole population: as stated, else from the coarsest level that adds up to it."""
    return first_present([layer.aggregate for layer in layers])


def matching_columns(breakdown: Breakdown, other: Breakdown, run: Ints) -> Ints:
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
