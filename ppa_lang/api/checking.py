"""`check`, and what it gives."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from ppa_lang.api.inputs import leeway_of, read
from ppa_lang.api.options import Columns, Judging, check_range, check_whole, column_names, read_options
from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.checks.checker import run_checks
from ppa_lang.estimates.listing import Reading, with_runs
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.check_text import check_text
from ppa_lang.text import StrPath


class Report:
    """What `check` found. `print` gives the text of `ppa check`.

    Its tables are Polars frames that start with the run columns, and are built when first asked for.

    >>> report = ppa.check(*ppa.example("tennis"))
    >>> report.verdict
    'inconsistent'
    >>> report.worst(1).select("kind", "given", "stated", "implied").row(0)
    ('order', 'first_set=federer & surface=clay', [0.45], [0.35])
    """

    def __init__(self, tables: CheckTables) -> None:
        self._tables = tables

    @property
    def verdict(self) -> str:
        """The first of `inconsistent`, `undecided`, `consistent` and `untested` that some run's target has."""
        return self._tables.verdict

    @property
    def consistent(self) -> bool:
        """Whether the verdict is `consistent`: something was tested, and a population has all the figures."""
        return self._tables.consistent

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """The `verdict` on each `target` of each run."""
        return with_runs(self._tables.runs, *self._tables.verdict_rows)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """For each `target` and `kind` of check: how many `passed` of the `total`, and that fraction as the `score`."""
        return with_runs(self._tables.pooled_runs, *self._tables.score_rows)

    @cached_property
    def checks(self) -> pl.DataFrame:
        """Every check, with its `status`, its `stated` and `implied` figures, and the `discrepancy` between them."""
        return with_runs(self._tables.runs, *self._tables.check_rows())

    @cached_property
    def levels(self) -> pl.DataFrame:
        """The `aggregate` of each `level` of each `tree`, and its `discrepancy` from the direct estimate."""
        return with_runs(self._tables.runs, *self._tables.level_rows)

    @cached_property
    def filled(self) -> pl.DataFrame:
        """The entries that a distribution or a split's shares lacked, and that were filled in to make the sum 1."""
        return with_runs(self._tables.runs, *self._tables.filled_rows)

    @cached_property
    def unreached(self) -> pl.DataFrame:
        """The estimates of subgroups that no tree or lattice of the spec reaches."""
        return with_runs(self._tables.runs, *self._tables.unreached_rows)

    @property
    def invalid(self) -> pl.DataFrame:
        """The `file`, `line` and `cause` of each row that `skip_invalid` left out."""
        return self._tables.invalid

    @property
    def reading(self) -> Reading:
        """Counts of what became of the rows, such as `rows`, `runs`, `unanswered` and `repeats`."""
        return self._tables.reading

    @property
    def runs(self) -> pl.DataFrame:
        """The values of the run columns, with a row for each run."""
        return self._tables.runs

    @property
    def tolerance(self) -> float:
        """The tolerance of shares, and of the targets that do not set their own."""
        return self._tables.tolerance

    @property
    def passed(self) -> int:
        """How many checks passed."""
        return self._tables.passed

    @property
    def violated(self) -> int:
        """How many checks are violated."""
        return self._tables.violated

    @property
    def skipped(self) -> dict[str, int]:
        """How many checks were skipped, by reason."""
        return dict(self._tables.skipped)

    @property
    def limits_met(self) -> list[str]:
        """The limits of work that left a verdict undecided, each with an `effort` to try."""
        return list(self._tables.limits_met)

    def worst(self, count: int = 10) -> pl.DataFrame:
        """The `checks` that are violated by most, with the `terms` of their arithmetic."""
        check_whole("count", count)
        return with_runs(self._tables.runs, *self._tables.worst_rows(count))

    def reaches(self, score: float) -> bool:
        """Whether there are scores, and every one is at least this."""
        check_range("score", score, 0, 1)
        return self._tables.reaches(score)

    def __bool__(self) -> bool:
        """So that `assert` cannot pass on figures that are not consistent."""
        return self.consistent

    def _repr_html_(self) -> str:
        return in_notebook(self, self.scores)

    def __str__(self) -> str:
        return check_text(self._tables).rstrip()

    def __repr__(self) -> str:
        skipped = sum(self.skipped.values())
        return f"<Report: {self.verdict}; {self.passed:,} passed, {self.violated:,} violated, {skipped:,} skipped>"


def check(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    pool: Columns = (),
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
) -> Report:
    """Gives a `Report` of whether one population can have all the estimates, and of those that do not add up.

    `spec` is a `Spec` or its path. `estimates` is a path, a data frame or a list of dicts, or a list of several such.

    These keywords say how to judge them:
        tolerance: How far figures may disagree, such as 0.02. It overrides the spec's.
        rounded: The step that probabilities and shares were rounded to, such as 0.01.
        log_odds: Compares probabilities by their log-odds, for rare events.
        effort: Multiplies the limits of work, for a verdict that was undecided.
        pool: Run columns to add the scores up over.

    These say how to read them, here and in every other function that takes estimates:
        shares: A table of known shares or counts, which replace the estimates' own.
        by: The columns that tell runs apart, in place of the spec's `runs`.
        ignore: Columns that only tell repeats apart.
        percent: Reads bare probabilities and shares as percentages.
        average: How repeats are combined. `odds` is the geometric mean of the odds.
        noise: Gives each figure two standard errors of its repeats as a margin.
        skip_invalid: Goes on without invalid rows, which otherwise raise `DumpError`.
        sheet: The sheet of a workbook that has several.
        encoding: The encoding of text that is not UTF-8, such as "cp1252".
        decimal: The decimal mark, "." or ",", where 1,234 could be read both ways.

    >>> spec = ppa.parse("split age { young, old }\\ntarget cycles: probability")
    >>> rows = [
    ...     {"age": "all", "cycles": 0.6},
    ...     {"age": "young", "cycles": 0.5, "share": 0.4},
    ...     {"age": "old", "cycles": 0.2, "share": 0.6},
    ... ]
    >>> ppa.check(spec, rows)
    <Report: inconsistent; 1 passed, 1 violated, 0 skipped>
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Report(run_check(spec, estimates, reading, Judging(tolerance, rounded, log_odds, effort), pool))


def assert_consistent(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    *,
    tolerance: float | None = None,
    rounded: float = 0,
    log_odds: bool = False,
    effort: float = 1,
    pool: Columns = (),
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
) -> None:
    """For a test: raises `AssertionError`, with the report's text, unless `check` says consistent.

    It takes the keywords of `check`.

    >>> spec, estimates = ppa.example("tennis")
    >>> ppa.assert_consistent(spec, estimates, tolerance=0.2)
    """
    __tracebackhide__ = True
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    found = run_check(spec, estimates, reading, Judging(tolerance, rounded, log_odds, effort), pool)
    if not found.consistent:
        raise AssertionError(check_text(found))


def run_check(
    spec: Spec | StrPath, estimates: Data | Sequence[Data], reading: ReadOptions, judging: Judging, pool: Columns = ()
) -> CheckTables:
    checked = run_checks(read(spec, estimates, reading), judging.tolerance, leeway_of(judging))
    return CheckTables(checked, column_names(pool))
