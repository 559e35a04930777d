"""What `repair` found."""

from functools import cached_property

import polars as pl

from ppa_lang.estimates.listing import Reading, RunFrame, list_filled, list_unreached, summarise, with_runs
from ppa_lang.files.columns import LABEL
from ppa_lang.files.writing import write_dump
from ppa_lang.repairs.output import repaired_rows
from ppa_lang.repairs.sheet import RepairedSheet, has_a_cell_for_each
from ppa_lang.repairs.stages import Repaired
from ppa_lang.text import StrPath


class RepairTables:
    def __init__(self, repaired: Repaired) -> None:
        self._repaired, self._estimates = repaired, repaired.estimates
        self.spec, self.runs = repaired.estimates.graph.spec, repaired.estimates.dump.runs
        self.rows, self.left_out_rows = repaired_rows(repaired), repaired.left_out
        self.by_kl = repaired.by_kl
        """How many targets and sets of shares took the KL projection, as least squares would have made a certainty."""
        self.at_open_shares = repaired.at_open_shares
        """How many targets have figures that moved to fit a split whose shares nobody stated."""
        self.added = 0
        """How many rows `fill` added."""
        self.passes: float | None = None
        """With `decimals`, a tolerance at which the rounded figures pass every check."""

    @property
    def complete(self) -> bool:
        """Whether every target of every run was repaired."""
        return self.left_out_rows.frame.is_empty()

    @cached_property
    def reading(self) -> Reading:
        return summarise(self._estimates, self._repaired.replaced_rows)

    @cached_property
    def invalid(self) -> pl.DataFrame:
        """The rows that `skip_invalid` left out."""
        return self._estimates.dump.origins.rejected()

    @cached_property
    def filled_rows(self) -> RunFrame:
        return list_filled(self._estimates)

    @cached_property
    def unreached_rows(self) -> RunFrame:
        return list_unreached(self._estimates)

    @cached_property
    def wide(self) -> pl.DataFrame | None:
        """If the dump was one sheet in a layout of its own, that sheet with the repaired values."""
        return self._sheet.frame(with_signs=False) if self._sheet else None

    @cached_property
    def _sheet(self) -> RepairedSheet | None:
        cells = self._estimates.dump.wide
        return RepairedSheet(self._repaired, cells) if cells and has_a_cell_for_each(cells) else None

    def write(self, path: StrPath, long: bool = False) -> None:
        """Writes the format that the name ends in, and a sheet as such unless `long`. It never overwrites an input."""
        inputs = [self.spec.source.name, *self._estimates.paths]
        if long or self.added or self._sheet is None:
            write_dump(self.table(), path, inputs)
        else:
            frame = self._sheet.frame(with_signs=True)
            write_dump(frame, path, inputs, self._sheet.header(frame.columns))

    def table(self) -> pl.DataFrame:
        """The repaired dump, with its text as categories and blanks as nulls."""
        return with_runs(self.runs.cast(LABEL), *self.rows)
