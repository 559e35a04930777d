"""Scores by model: a ranking, and each score as a function of the tolerance."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_lang import limits
from ppa_lang.checks.block import KINDS, PASSED, Block, was_made
from ppa_lang.checks.checker import Checked
from ppa_lang.files.columns import distinct_rows
from ppa_lang.language.names import fold
from ppa_lang.output.text.layout import run_label
from ppa_lang.scores.metrics import consistency, passed
from ppa_lang.scores.ranking import Ranking, rank
from ppa_lang.text import printable

_MULTIPLES = 10.0 ** (np.arange(-20, 26) / 15)
"""Of a check's own tolerance. One of them is exactly 1, where a curve must meet the score."""


class Curve(NamedTuple):
    kind: str
    frame: pl.DataFrame
    """For each `model` and `tolerance`, the `score`."""
    tolerance: float | None
    """None if its targets have different ones. The frame then has multiples of each one's own."""


class Standings:
    """The *models* are the values of the run column `model`, or else of the first that has a few values."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._blocks, dump = checked, checked.blocks, checked.estimates.dump
        self._splits = [each for each in self._blocks if each.kind == "split" and was_made(each).any()]
        self.ranked_by = "split checks passed" if self._splits else "runs consistent"
        few = [each.name for each in dump.runs if 1 < each.n_unique() <= limits.RANKED]
        self.columns = sorted(few, key=lambda name: fold(name) != "model")[:1]
        self._model, models = distinct_rows(dump.runs.select(self.columns), dump.run_count)
        self._names = _labels(models)
        self.model_of_run = self._names.gather(self._model)

    @cached_property
    def _ranked(self) -> Ranking:
        """As `ppa score` gives it: the share of split checks passed, or with none of those, of consistent runs."""
        tallies = passed(self._splits, len(self._model)) if self._splits else consistency(self._checked)
        return rank(tallies, self._checked.estimates.dump.runs, self.columns, lower_is_better=False, seed=0)

    @property
    def ranking_is_shared(self) -> bool:
        """Whether the models have any question in common, and are ranked on those."""
        return self._ranked.shared > 0

    def ranking(self) -> pl.DataFrame:
        names, table = self._ranked.names, self._ranked.table
        return table.select("questions", "low", "high", model=_labels(names), score="value").drop_nulls("score")

    def curves(self) -> Iterator[Curve]:
        """A `joint` check has none, since whether it is made depends on the tolerance."""
        for kind in (each for each in KINDS if each != "joint"):
            if blocks := [each for each in self._blocks if each.kind == kind and was_made(each).any()]:
                yield self._curve(kind, blocks)

    def _curve(self, kind: str, blocks: list[Block]) -> Curve:
        steps, used = len(_MULTIPLES), set[float]()
        counts, own = np.zeros((len(self._names), steps + 1)), int(np.searchsorted(_MULTIPLES, 1))
        for block in blocks:
            check, column = np.nonzero(was_made(block))
            tolerance = block.columns.tolerance[column]
            step = np.searchsorted(_MULTIPLES, block.distance[check, column] / tolerance, "right")
            step = np.where(block.status[check, column] == PASSED, np.minimum(step, own), np.maximum(step, own + 1))
            np.add.at(counts, (self._model[block.columns.run[column]], step), 1)
            used |= {*np.unique(tolerance).tolist()}
        below, common = counts.cumsum(axis=1), used.pop() if len(used) == 1 else None
        model, step = np.nonzero(np.broadcast_to(below[:, -1:] > 0, (len(below), steps)))
        score, tolerances = below[model, step] / below[model, -1], _MULTIPLES[step] * (common or 1)
        return Curve(
            kind, pl.DataFrame({"model": self._names.gather(model), "tolerance": tolerances, "score": score}), common
        )


def _labels(models: pl.DataFrame) -> pl.Series:
    labels = [run_label(models, index).removeprefix("model=") or "all runs" for index in range(max(models.height, 1))]
    return pl.Series("model", list(map(printable, labels)))
