"""Scores by model: a ranking, and each score as a function of the tolerance."""

from __future__ import annotations

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints
from ppa_lang import limits
from ppa_lang.checks.block import KINDS, was_made
from ppa_lang.checks.checker import Checked
from ppa_lang.files.columns import distinct_rows
from ppa_lang.language.names import fold
from ppa_lang.output.text.layout import run_label
from ppa_lang.scores.metrics import consistency, passed
from ppa_lang.scores.ranking import rank
from ppa_lang.text import printable

TOLERANCES = np.geomspace(0.001, 1, 46)


class Standings:
    """The *models* are the values of the run column `model`, or without one, of the only run column."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._blocks, dump = checked, checked.blocks, checked.estimates.dump
        self._splits = [each for each in self._blocks if each.kind == "split" and was_made(each).any()]
        self.ranked_by = "split checks passed" if self._splits else "runs consistent"
        self._columns = [name for name in dump.runs.columns if fold(name) == "model" or dump.runs.width == 1]
        self._model: Ints
        self._model, models = distinct_rows(dump.runs.select(self._columns), dump.run_count)
        if models.height > limits.RANKED:
            self._model, models, self._columns = 0 * self._model, pl.DataFrame(), []
        self._names = _labels(models)

    def ranking(self) -> pl.DataFrame:
        """As `ppa score` gives it: the share of split checks passed, or with none of those, of consistent runs."""
        runs = self._checked.estimates.dump.runs
        tallies = passed(self._splits, len(self._model)) if self._splits else consistency(self._checked)
        names, table, *_ = rank(tallies, runs, self._columns, lower_is_better=False, seed=0)
        return table.select(model=_labels(names), score="value", low="low", high="high").drop_nulls("score")

    def curves(self) -> pl.DataFrame:
        """For each kind of check, model and tolerance, the share of distances below it."""
        steps, frames = len(TOLERANCES), []
        for kind in KINDS:
            counts = np.zeros(len(self._names) * (steps + 1))
            for block in (each for each in self._blocks if each.kind == kind):
                check, column = np.nonzero(was_made(block))
                step = np.searchsorted(TOLERANCES, block.distance[check, column].round(12), "right")
                counts += np.bincount(
                    self._model[block.columns.run[column]] * (steps + 1) + step, minlength=len(counts)
                )
            below = counts.reshape(-1, steps + 1).cumsum(axis=1)
            model, step = np.nonzero(np.broadcast_to(below[:, -1:] > 0, (len(below), steps)))
            curve = {
                "model": self._names.gather(model),
                "tolerance": TOLERANCES[step],
                "score": below[model, step] / below[model, -1],
            }
            frames.append(pl.DataFrame(curve).with_columns(kind=pl.lit(kind)))
        return pl.concat(frames)


def _labels(models: pl.DataFrame) -> pl.Series:
    labels = [run_label(models, index).removeprefix("model=") or "all runs" for index in range(max(models.height, 1))]
    return pl.Series("model", list(map(printable, labels)))
