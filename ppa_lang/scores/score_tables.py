"""What `score` found."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame, with_runs
from ppa_lang.files.columns import numbers
from ppa_lang.scores.metrics import LOWER_IS_BETTER, Tallies
from ppa_lang.scores.ranking import Ranking, rank


class ScoreTables:
    """A number for each run, and with `rank`, for each model."""

    def __init__(self, estimates: Estimates, metric: str, tallies: Tallies, ranked: Sequence[str], seed: int) -> None:
        self.metric, self.lower_is_better = metric, metric in LOWER_IS_BETTER
        self.run_labels, self.invalid = estimates.dump.runs, estimates.dump.origins.rejected()
        self.rows = RunFrame(np.arange(len(tallies.unsettled)), pl.DataFrame({"value": numbers(tallies.value)}))
        self.unsettled = int(tallies.unsettled.sum())
        """How many runs have no value because of the limits of work."""
        self.overall = float(tallies.total.sum() / tallies.count.sum()) if tallies.count.any() else None
        self.ranked: Ranking | None = None
        if ranked:
            self.ranked = rank(tallies, self.run_labels, ranked, self.lower_is_better, seed)

    @cached_property
    def runs(self) -> pl.DataFrame:
        """The run columns and the `value`, which is null where the metric has nothing to measure."""
        return with_runs(self.run_labels, *self.rows)

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """The ranked columns, `rank`, `value`, its interval `low` to `high`, `questions`, and `better_than`."""
        if self.ranked is None:
            return pl.DataFrame()
        beaten = [self._labels.gather(each).to_list() for each in self.ranked.table["better_than"]]
        table = self.ranked.table.with_columns(better_than=pl.Series(beaten, dtype=pl.List(pl.String)))
        return with_runs(self.ranked.names, np.arange(table.height), table)

    @cached_property
    def comparisons(self) -> pl.DataFrame:
        """For `one` and the `other`, on the `questions` that they share: the `difference`, and if it is `supported`."""
        if self.ranked is None:
            return pl.DataFrame()
        pairs = self.ranked.pairs.sort("one", "other")
        return pairs.with_columns(**{side: self._labels.gather(pairs[side]) for side in ("one", "other")})

    @cached_property
    def _labels(self) -> pl.Series:
        assert self.ranked is not None
        return self.ranked.names.select(pl.concat_str(pl.all(), separator=", ")).to_series()
