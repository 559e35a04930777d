"""`repair`, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import polars as pl

from ppa_lang.api.options import (
    Columns,
    Distance,
    Solver,
    check_choice,
    check_effort,
    check_range,
    check_type,
    read_options,
)
from ppa_lang.api.specs import compiled
from ppa_lang.audience import option
from ppa_lang.diagnosis.finishing import finished
from ppa_lang.errors import OptionError
from ppa_lang.estimates.estimates import read_estimates
from ppa_lang.estimates.listing import Reading, with_runs
from ppa_lang.files.columns import as_text
from ppa_lang.files.read_options import Average, ReadOptions
from ppa_lang.files.sources import Data
from ppa_lang.language.spec import Spec
from ppa_lang.notebook import in_notebook
from ppa_lang.output.text.repair_text import repair_text
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.repairs.stages import run_stages
from ppa_lang.repairs.trust import Trust
from ppa_lang.text import StrPath, counted


class Repair:
    """What `repair` found. `print` gives the largest moves. Its tables are Polars frames.

    >>> repair = ppa.repair(*ppa.example("tennis"), decimals=2)
    >>> repair.estimates.select("target", "elicited", "value").row(0)
    ('federer_wins', 0.48, 0.41)
    >>> repair.complete
    True
    """

    def __init__(self, tables: RepairTables) -> None:
        self._tables = tables

    @cached_property
    def estimates(self) -> pl.DataFrame:
        """The run columns, `target`, `given`, `outcome`, the repaired `value`, the `elicited` one and the `change`."""
        return as_text(self._tables.table())

    @property
    def wide(self) -> pl.DataFrame | None:
        """If the estimates were one sheet in a layout of its own, that sheet with the repaired values."""
        return self._tables.wide

    @property
    def complete(self) -> bool:
        """Whether every target of every run was repaired."""
        return self._tables.complete

    @cached_property
    def left_out(self) -> pl.DataFrame:
        """Each `target` that could not be repaired, with the `reason` and the subgroups whose shares it `needs`."""
        return with_runs(self._tables.runs, *self._tables.left_out_rows)

    @property
    def added(self) -> int:
        """How many rows `fill` added."""
        return self._tables.added

    @property
    def passes(self) -> float | None:
        """With `decimals`, a tolerance at which the rounded figures pass every check."""
        return self._tables.passes

    @property
    def runs(self) -> pl.DataFrame:
        """The values of the run columns, with a row for each run."""
        return self._tables.runs

    @property
    def invalid(self) -> pl.DataFrame:
        """The `file`, `line` and `cause` of each row that `skip_invalid` left out."""
        return self._tables.invalid

    @property
    def reading(self) -> Reading:
        """Counts of what became of the rows."""
        return self._tables.reading

    def write(self, path: StrPath, long: bool = False) -> None:
        """Writes the format that the name ends in. A sheet keeps its layout unless `long`. No input is overwritten."""
        self._tables.write(path, long)

    def _repr_html_(self) -> str:
        return in_notebook(self, self.estimates)

    def __str__(self) -> str:
        return repair_text(self._tables, None).rstrip()

    def __repr__(self) -> str:
        rows, left_out = self._tables.rows.frame.height, self._tables.left_out_rows.frame.height
        return f"<Repair: {counted(rows, 'row')}, {counted(left_out, 'target')} left out>"


def repair(
    spec: Spec | StrPath,
    estimates: Data | Sequence[Data],
    *,
    trust: str = "equal",
    distance: Distance | None = None,
    fill: bool = False,
    decimals: int | None = None,
    solver: Solver = "auto",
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
) -> Repair:
    """Gives a `Repair`: the nearest estimates that one population can have.

    It takes these keywords, and the others as `check` does:
        trust: Which estimates to lean on: "equal", "leaves", "level=N", "root", "levels" or "samples".
        distance: What "nearest" means. By default it is least squares ("l2"), and "kl" where that would turn a figure
            into 0 or 1. "l1" moves few figures. "log" and "brier" score no worse whatever happens.
        fill: Adds the subgroups that the result determines.
        decimals: Rounds the result, and keeps its sums at 1.
        solver: "cvxpy" is the reference. "auto" gives the same answers sooner.

    >>> spec, estimates = ppa.example("tennis")
    >>> repaired = ppa.repair(spec, estimates, trust="leaves")
    >>> ppa.check(spec, repaired.estimates, tolerance=1e-6).verdict
    'consistent'
    """
    reading = read_options(shares, by, ignore, percent, average, noise, skip_invalid, sheet, encoding, decimal)
    return Repair(run_repair(spec, estimates, reading, Repairing(trust, distance, fill, decimals, solver, effort)))


@dataclass(frozen=True)
class Repairing:
    trust: str
    distance: Distance | None
    fill: bool
    decimals: int | None
    solver: Solver
    effort: float

    def __post_init__(self) -> None:
        check_type("trust", self.trust, str, '"leaves"')
        check_type("decimals", self.decimals, Integral | None, "2")
        check_choice("solver", self.solver, Solver)
        if self.distance is not None:
            check_choice("distance", self.distance, Distance)
        if self.decimals is not None:
            check_range("decimals", self.decimals, 0, 9)
        check_effort(self.effort)


def run_repair(
    spec: Spec | StrPath, estimates: Data | Sequence[Data], reading: ReadOptions, how: Repairing
) -> RepairTables:
    graph = compiled(spec)
    trust = Trust.parse(how.trust, graph)
    if how.distance == "log" or how.distance == "brier":
        from ppa_lang.repairs.by_score import repaired_by_score

        if trust.policy != "equal":
            cause = f"counts every figure alike, so it takes no {option('trust')}"
            raise OptionError(f"{option('distance', how.distance)} {cause}")
        repaired = repaired_by_score(read_estimates(graph, estimates, reading), how.distance, how.solver, how.effort)
    else:
        repaired = run_stages(read_estimates(graph, estimates, reading), trust, how.solver, how.distance, how.effort)
    return finished(repaired, how.fill, how.decimals, how.effort, avoids_certainty=how.distance is None)
