"""Scores by model: a ranking, and each score as a function of the tolerance."""

from __future__ import annotations

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, add_by, ratio
from ppa_lang.checks.block import KINDS, PASSED, VIOLATED, was_made
from ppa_lang.checks.checker import Checked
from ppa_lang.files.columns import distinct_rows
from ppa_lang.language.names import fold
from ppa_lang.output.text.layout import run_label
from ppa_lang.study.truth.bootstrap import drawn_sums, interval
from ppa_lang.text import printable

TOLERANCES = np.geomspace(0.001, 1, 46)
MOST_MODELS = 200
_Z = 1.645


class Standings:
    """The *models* are the values of the run column `model`, or without one, of the only run column."""

    def __init__(self, checked: Checked) -> None:
        self._blocks, dump = checked.blocks, checked.estimates.dump
        self._splits = [each for each in self._blocks if each.kind == "split" and was_made(each).any()]
        self.ranked_by = "split checks" if self._splits else "checks"
        columns = [name for name in dump.runs.columns if fold(name) == "model" or dump.runs.width == 1]
        self._model: Ints
        self._model, models = distinct_rows(dump.runs.select(columns), dump.run_count)
        if models.height > MOST_MODELS:
            self._model, models = 0 * self._model, pl.DataFrame()
        labels = [
            run_label(models, index).removeprefix("model=") or "all runs" for index in range(max(models.height, 1))
        ]
        self._names = pl.Series("model", list(map(printable, labels)))

    def ranking(self) -> pl.DataFrame:
        """The share of split checks passed, as easy sums would flatter; or with none of those, of all checks.

        Its 90% interval is a bootstrap over runs, or with under 10, Wilson's.
        """
        tally = np.zeros((len(self._model), 2))
        for block in self._splits or self._blocks:
            counts = np.column_stack([(block.status == status).sum(axis=0) for status in (PASSED, VIOLATED)])
            tally += add_by(block.columns.run, counts, len(tally))
        rows = []
        for index, name in enumerate(self._names):
            passed, violated = tally[self._model == index].T
            if not (total := float((passed + violated).sum())):
                continue
            score = float(passed.sum()) / total
            if len(passed) >= 10:
                low, high = interval(ratio(*drawn_sums(passed, passed + violated, 0)))
            else:
                half = _Z * (score * (1 - score) / total + (_Z / total) ** 2 / 4) ** 0.5
                low, high = ((score + _Z**2 / total / 2 + side * half) / (1 + _Z**2 / total) for side in (-1, 1))
            rows.append({"model": name, "score": score, "low": low, "high": high})
        return pl.DataFrame(rows).sort("score", descending=True, maintain_order=True)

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
