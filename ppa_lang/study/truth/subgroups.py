"""Which subgroups a record falls in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, add_by, find, number_rows
from ppa_lang.graph.space import Space
from ppa_lang.language.spec import Spec
from ppa_lang.study.truth.records import stretch_of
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
        wordings = np.column_stack([wordings, np.full(len(wordings), -1)])
        splits = np.append(self.space.split_of, -1)[wordings]
        table, first = number_rows(splits)
        totals = np.zeros((len(wordings), values.shape[1]))
        for own, at in zip(np.split(np.argsort(table, kind="stable"), np.cumsum(np.bincount(table))), first):
            subgroup = find(wordings[own], held[:, splits[at]])
            totals[own] = add_by(subgroup[subgroup >= 0], values[subgroup >= 0], len(own))
        return totals
