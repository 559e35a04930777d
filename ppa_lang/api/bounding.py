"""`bounds`, and what it gives."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from ppa_lang.api.inputs import leeway_of, read
from ppa_lang.api.options import Columns, Judging, check_range, check_type, read_options
from ppa_lang.diagnosis.bounds import BoundTables, find_bounds
from ppa_lang.estimates.listing import with_runs
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.diagnosis_text import bounds_text
from ppa_lang.text import StrPath, counted


class Bounds:
    """What `bounds` found. `print` gives the text of `ppa bounds`.

    >>> spec = ppa.parse("target a: probability\\ntarget b: probability\\ntarget either: probability of a or b")
    >>> found = ppa.bounds(spec, [{"a": 0.3, "b": 0.5}], "either")
    >>> found.bounds.select("lower", "upper").row(0)
    (0.5, 0.8)
    """

    def __init__(self, tables: BoundTables) -> None:
        self._tables = tables

    @cached_property
    def bounds(self) -> pl.DataFrame:
        """A Polars frame with the `lower` and the `upper` bound for each run, `given` and `outcome`.

        `within` is how far the estimates were let move. If their `radius` is above 0, they do not fit exactly, and the
        bounds can be misleadingly narrow.
        """
        return with_runs(self._tables.runs, *self._tables.rows)

    def _repr_html_(self) -> str:
        return in_notebook(self, self.bounds)

    def __str__(self) -> str:
        return bounds_text(self._tables).rstrip()

    def __repr__(self) -> str:
        caveat = ", of estimates that do not fit exactly" if self._tables.clash else ""
        return f"<Bounds: {counted(self.bounds.height, 'interval')}{caveat}>"


def bounds(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    target: str,
    given: str | None = None,
    *,
    within: float = 0,
    rounded: float = 0,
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
) -> Bounds:
    """Gives `Bounds`: the tightest interval that the estimates leave for a question that nobody asked.

    The question is about `target` in the subgroup `given`, or by default in every subgroup that has no estimate. Each
    estimate may move by `within`, or by as much as it takes to fit a population. The other keywords are as in `check`.

    >>> spec = ppa.parse("split age { young, old }\\ntarget cycles: probability")
    >>> rows = [{"age": "young", "cycles": 0.5, "share": 0.4}, {"age": "old", "share": 0.6}]
    >>> ppa.bounds(spec, rows, "cycles", "all").bounds.select("lower", "upper").row(0)
    (0.2, 0.8)
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Bounds(run_bounds(spec, estimates, reading, Judging(rounded=rounded, effort=effort), target, given, within))


def run_bounds(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    reading: ReadOptions,
    judging: Judging,
    target: str,
    given: str | None,
    within: float,
) -> BoundTables:
    check_type("target", target, str, '"cycles"')
    check_type("given", given, str | None, '"age=young & region=north"')
    check_range("within", within, 0, 1)
    return find_bounds(read(spec, estimates, reading), target, given, within, leeway_of(judging))
