"""Which subgroups a record falls in."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, find, number_rows
from ppa_lang.graph.space import Space
from ppa_lang.language.spec import Spec
from ppa_lang.study.truth.records import stretch_of
from ppa_lang.study.truth.spreads import Spreads
from ppa_lang.study.truth.variables import of_split


class Sorter:
    """For these splits of a space, which must include all that they lie within."""

    def __init__(self, spec: Spec, space: Space, splits: Sequence[int]) -> None:
        self.space = space
        self.variables = {split: of_split(spec, space.splits[split]) for split in splits}
        self.keys = [stretch_of(each).alias(f"split {split}") for split, each in self.variables.items()]

    def conditions(self, frame: pl.DataFrame) -> Ints:
        """Over [row, split], the condition that holds, or -1. `frame` has the columns of `keys`."""
        space = self.space
        held = np.full((frame.height, len(space.splits) + 1), -1)
        for split, variable in self.variables.items():
            branch = variable.part(space.splits[split].branches, frame[f"split {split}"].to_numpy())
            held[:, split] = np.where(branch < 0, -1, space.first_condition[split] + branch)
        for split in self.variables:
            within = space.within[split][space.within[split] >= 0]
            held[(held[:, space.split_of[within]] != within).any(axis=1), split] = -1
        return held

    def totals(self, held: Ints, values: Floats, wordings: Ints) -> Floats:
        """Over [wording, column], the sum of the values of the rows that meet it."""
        totals = np.zeros((len(wordings), values.shape[1]))
        for own, rows, subgroup in self._tables(held, wordings):
            totals[own] = add_by(subgroup, values[rows], len(own))
        return totals

    def squares(self, held: Ints, weight: Floats, spreads: Spreads, mean: Floats, wordings: Ints) -> Floats:
        """For each wording, the sum of squares about its `mean`: those within its rows, and those between them."""
        squares = np.zeros(len(wordings))
        for own, rows, subgroup in self._tables(held, wordings):
            between = np.where(weight[rows] > 0, weight[rows] * (spreads.mean[rows] - mean[own][subgroup]) ** 2, 0)
            squares[own] = add_by(subgroup, spreads.squares[rows] + between, len(own))
        return squares

    def _tables(self, held: Ints, wordings: Ints) -> Iterator[tuple[Ints, Mask, Ints]]:
        """The wordings with the same splits, the rows that meet one of them, and which."""
        wordings = np.column_stack([wordings, np.full(len(wordings), -1)])
        splits = np.append(self.space.split_of, -1)[wordings]
        table, first = number_rows(splits)
        for own, at in zip(np.split(np.argsort(table, kind="stable"), np.cumsum(np.bincount(table))), first):
            subgroup = find(wordings[own], held[:, splits[at]])
            yield own, subgroup >= 0, subgroup[subgroup >= 0]
