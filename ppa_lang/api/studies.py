"""The API of the truth: build it from records, and measure estimates against it."""

from collections.abc import Sequence

import polars as pl

from ppa_lang.api.inputs import read
from ppa_lang.api.options import Columns, check_range, check_whole, column_names, read_options
from ppa_lang.api.specs import compiled, parse
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.study_text import alignment_text
from ppa_lang.study.truth.alignment import AlignmentTables, align_estimates
from ppa_lang.study.truth.reading import read_reference
from ppa_lang.study.truth.suggestion import suggest_tree
from ppa_lang.study.truth.true_figures import true_figures
from ppa_lang.text import StrPath, counted


def reference(
    spec: Spec | StrPath,
    records: Data,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pl.DataFrame:
    """Gives the true shares and figures of survey records, as a Polars frame that `align` and `check` can read.

    `records` has a row for each respondent, in a file, a data frame or a list of dicts. The keywords are as in `check`.

    >>> spec = ppa.parse("split age { young, old }\\ntarget cycles: probability")
    >>> records = [{"age": "young", "cycles": 1}, {"age": "young", "cycles": 0}, {"age": "old", "cycles": 0}]
    >>> ppa.reference(spec, records).filter(target="cycles", given="age=young")["value"].item()
    0.5
    """
    return true_figures(compiled(spec), records, ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal))


class Alignment:
    """What `align` found. `print` gives the text of `ppa align`. Its tables are Polars frames.

    >>> spec, estimates = ppa.example("us_income")
    >>> alignment = ppa.align(spec, estimates, estimates.with_name("reference.csv"))
    >>> alignment.table["method"].unique(maintain_order=True).to_list()
    ['direct', 'aggregate', 'repair']
    """

    def __init__(self, tables: AlignmentTables) -> None:
        self._tables = tables

    @property
    def table(self) -> pl.DataFrame:
        """For each run, `target` and `method`: its `error` against the truth, and its `gain` on the direct estimate."""
        return self._tables.table

    @property
    def wins(self) -> pl.DataFrame | None:
        """With `compare`: the `wins`, `ties`, `losses` and `win_rate` of each value of that column against each."""
        return self._tables.wins

    @property
    def without_truth(self) -> int:
        """How many targets of runs were left out, because the reference has no figure for them."""
        return self._tables.without_truth

    @property
    def impossible(self) -> int:
        """How many runs had targets left out, because the reference's own figures for them are inconsistent."""
        return self._tables.impossible

    @property
    def invalid(self) -> int:
        """How many rows of the estimates and the reference `skip_invalid` left out."""
        return self._tables.invalid

    def _repr_html_(self) -> str:
        return in_notebook(self, self.table)

    def __str__(self) -> str:
        return alignment_text(self._tables).rstrip()

    def __repr__(self) -> str:
        return f"<Alignment: {counted(self.table.height, 'row')}>"


def align(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reference: Data,
    *,
    pool: Columns = (),
    compare: str | None = None,
    seed: int = 0,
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
) -> Alignment:
    """Gives an `Alignment`: how near the direct estimates, their aggregates and their repairs come to the truth.

    `reference` is a table of true figures or outcomes. It takes these keywords, and the others as `check` does:
        pool: Run columns to average over, or "target".
        compare: A run column between whose values to count wins.
        seed: Fixes the bootstrap.

    >>> spec = ppa.parse("split age { young, old }\\ntarget cycles: probability")
    >>> rows = [
    ...     {"age": "all", "cycles": 0.6},
    ...     {"age": "young", "cycles": 0.5, "share": 0.4},
    ...     {"age": "old", "cycles": 0.2, "share": 0.6},
    ... ]
    >>> ppa.align(spec, rows, [{"cycles": 0.3}]).table["error"].round(2).to_list()[:2]
    [0.3, 0.02]
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Alignment(run_alignment(spec, estimates, reading, reference, pool, compare, seed))


def run_alignment(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reading: ReadOptions,
    reference: Data,
    pool: Columns,
    compare: str | None,
    seed: int,
) -> AlignmentTables:
    check_whole("seed", seed)
    own = read(spec, estimates, reading)
    return align_estimates(own, read_reference(own, reference), column_names(pool), compare, seed)


def suggest(
    spec: Spec | StrPath,
    records: Data,
    target: str,
    depth: int = 3,
    *,
    min_share: float = 0.2,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> str:
    """Gives the spec's text with a tree added, whose splits explain much of a target's variance in the records.

    The tree has up to `depth` levels, and each split leaves at least `min_share` of everyone on both sides.

    >>> spec = ppa.parse("attribute age: integer 18..99\\ntarget cycles: probability")
    >>> records = [{"age": age, "cycles": int(age < 40)} for age in range(20, 70)]
    >>> with_tree = ppa.parse(ppa.suggest(spec, records, "cycles", depth=1))
    >>> [split.attribute for split in with_tree.splits.values()]
    ['age']
    """
    check_range("depth", depth, 1, 10)
    check_range("min_share", min_share, 0, 0.5)
    reading = ReadOptions(sheet=sheet, encoding=encoding, decimal=decimal)
    text = suggest_tree(compiled(spec), records, reading, target, depth, min_share)
    parse(text, "<suggestion>")
    return text
