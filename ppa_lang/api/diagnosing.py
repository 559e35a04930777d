"""`diagnose`, and what it gives."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from ppa_lang.api.inputs import leeway_of, read
from ppa_lang.api.options import Columns, Judging, read_options
from ppa_lang.checks.checker import run_checks
from ppa_lang.diagnosis.diagnosis import DiagnosisTables
from ppa_lang.estimates.listing import with_runs
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.diagnosis_text import diagnosis_text
from ppa_lang.text import StrPath, counted


class Diagnosis:
    """What `diagnose` found. `print` gives the text of `ppa diagnose`.

    Its tables are Polars frames that start with the run columns. Conflicts and suspects are sought only on demand.

    >>> diagnosis = ppa.diagnose(*ppa.example("tennis"))
    >>> diagnosis.radius["radius"].round(3).to_list()
    [0.05]
    """

    def __init__(self, tables: DiagnosisTables) -> None:
        self._tables = tables

    @property
    def verdict(self) -> str:
        """The verdict of `check` on the same estimates."""
        return self._tables.report.verdict

    @property
    def consistent(self) -> bool:
        """Whether that verdict is `consistent`."""
        return self._tables.report.consistent

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """The `verdict` on each `target` of each run."""
        return with_runs(self._tables.runs, *self._tables.report.verdict_rows)

    @cached_property
    def radius(self) -> pl.DataFrame:
        """For each `target`, the least tolerance at which a population has its figures.

        The `radius` is null where it is known only to lie from `at_least` to `at_most`.
        """
        return with_runs(self._tables.runs, *self._tables.radius_rows)

    @cached_property
    def conflicts(self) -> pl.DataFrame:
        """For each `target` that no population fits: `estimates` and `rules` that cannot hold together."""
        return with_runs(self._tables.runs, *self._tables.explained.conflicts)

    @cached_property
    def suspects(self) -> pl.DataFrame:
        """The fewest figures whose change would mend the rest: each one's `value`, and the value that `fits`."""
        return with_runs(self._tables.runs, *self._tables.explained.suspects)

    def __bool__(self) -> bool:
        """So that `assert` cannot pass on figures that are not consistent."""
        return self.consistent

    def _repr_html_(self) -> str:
        return in_notebook(self, self.radius)

    def __str__(self) -> str:
        return diagnosis_text(self._tables).rstrip()

    def __repr__(self) -> str:
        return f"<Diagnosis: {self.verdict}, with {counted(self._tables.with_a_conflict, 'conflict')}>"


def diagnose(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    *,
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
) -> Diagnosis:
    """Gives a `Diagnosis`: how far the estimates are from any population, which conflict, and which are to blame.

    It takes its keywords as `check` does.

    >>> ppa.diagnose(*ppa.example("tennis"))
    <Diagnosis: inconsistent, with 1 conflict>
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Diagnosis(run_diagnosis(spec, estimates, reading, Judging(tolerance, rounded, log_odds, effort)))


def run_diagnosis(
    spec: Spec | StrPath, estimates: Data | Sequence[Data], reading: ReadOptions, judging: Judging
) -> DiagnosisTables:
    return DiagnosisTables(run_checks(read(spec, estimates, reading), judging.tolerance, leeway_of(judging)))
