"""`score`, and what it gives."""

from collections.abc import Sequence

import polars as pl

from ppa_lang.api.inputs import leeway_of, read
from ppa_lang.api.options import (
    Columns,
    Judging,
    Metric,
    check_choice,
    check_whole,
    column_names,
    read_options,
)
from ppa_lang.estimates.listing import run_columns
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.score_text import score_text
from ppa_lang.scores.metrics import measure
from ppa_lang.scores.score_tables import ScoreTables
from ppa_lang.text import StrPath, counted


class Scores:
    """What `score` found. `print` gives the text of `ppa score`. Its tables are Polars frames.

    >>> scores = ppa.score(*ppa.example("forecasts"), metric="radius", rank="model")
    >>> scores.ranking.select("model", "better_than").row(0)
    ('careful', ['hasty', 'vivid'])
    """

    def __init__(self, tables: ScoreTables) -> None:
        self._tables = tables

    @property
    def metric(self) -> str:
        """What was measured."""
        return self._tables.metric

    @property
    def lower_is_better(self) -> bool:
        """Whether the metric measures incoherence."""
        return self._tables.lower_is_better

    @property
    def overall(self) -> float | None:
        """The value over all runs, or None if no run has one."""
        return self._tables.overall

    @property
    def runs(self) -> pl.DataFrame:
        """The run columns and the `value`, which is null where the metric has nothing to measure."""
        return self._tables.runs

    @property
    def ranking(self) -> pl.DataFrame:
        """With `rank`: each one's `rank` and `value`, its 95% interval from `low` to `high`, and `better_than`."""
        return self._tables.ranking

    @property
    def comparisons(self) -> pl.DataFrame:
        """With `rank`: the `difference` between `one` and the `other`, and whether the bootstrap has `supported` it."""
        return self._tables.comparisons

    @property
    def unsettled(self) -> int:
        """How many runs have no value because of the limits of work."""
        return self._tables.unsettled

    @property
    def invalid(self) -> pl.DataFrame:
        """The `file`, `line` and `cause` of each row that `skip_invalid` left out."""
        return self._tables.invalid

    def _repr_html_(self) -> str:
        return in_notebook(self, self.runs if self._tables.ranked is None else self.ranking)

    def __str__(self) -> str:
        return score_text(self._tables).rstrip()

    def __repr__(self) -> str:
        return f"<Scores: {self.metric} of {counted(self.runs.height, 'run')}>"


def score(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    *,
    metric: Metric = "consistent",
    rank: Columns = (),
    seed: int = 0,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    shares: Data | None = None,
    by: Columns | None = None,
    ignore: Columns = (),
    percent: bool = False,
    average: Average = "mean",
    noise: bool = False,
    skip_invalid: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Scores:
    """Gives `Scores`: a number for each run, and a ranking of the models or forecasters behind them.

    It takes these keywords, and the others as `check` does:
        metric: Whether a run is "consistent"; the share of its "split" or "order" checks that pass; their mean
            "distance"; its "radius"; or its "arbitrage".
        rank: The run column whose values to rank, such as "model".
        seed: Fixes the ranking's bootstrap.

    >>> scores = ppa.score(*ppa.example("forecasts"), metric="arbitrage", rank="model")
    >>> scores.ranking["model"].to_list()
    ['careful', 'hasty', 'vivid']
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Scores(
        run_score(spec, estimates, reading, Judging(tolerance, rounded, log_odds, effort), metric, rank, seed)
    )


def run_score(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reading: ReadOptions,
    judging: Judging,
    metric: Metric,
    rank: Columns,
    seed: int,
) -> ScoreTables:
    check_choice("metric", metric, Metric)
    check_whole("seed", seed)
    found = read(spec, estimates, reading)
    ranked = run_columns(found.dump.runs, column_names(rank), "rank")
    return ScoreTables(found, metric, measure(found, metric, judging.tolerance, leeway_of(judging)), ranked, seed)
