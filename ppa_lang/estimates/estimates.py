"""A dump, read against a spec."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, Mask, offsets
from ppa_arrays.progress import begin
from ppa_lang.errors import DumpError, OptionError
from ppa_lang.estimates.panels import Panel, average_panel, lay_out
from ppa_lang.estimates.questions import FIRST_TARGET, SHARE, target_names
from ppa_lang.estimates.rows import Dump, Rows, read_rows
from ppa_lang.estimates.share_rows import share_rows
from ppa_lang.estimates.shares import Shares, average_shares
from ppa_lang.files.columns import texts
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import Data, as_list, is_path, read_tables, require_columns
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.graph.space import lengths
from ppa_lang.graph.tables import including
from ppa_lang.text import StrPath


@dataclass(frozen=True)
class Estimates:
    graph: ConstraintGraph
    """The spec's graph, with every subgroup that the dump names."""
    dump: Dump
    panels: list[Panel]
    shares: Shares
    paths: tuple[StrPath, ...] = ()
    """The files that were read."""

    @cached_property
    def target_names(self) -> pl.Series:
        return pl.Series(target_names(self.graph))

    @cached_property
    def is_fraction(self) -> Mask:
        """For each of the dump's rows, whether it is a probability or a share."""
        is_fraction = self.dump.questions.target[self.dump.rows.question] == SHARE
        for panel in self.panels:
            is_fraction[panel.layout.rows] = panel.kind.is_fraction
        return np.asarray(is_fraction)

    def without_margins(self) -> Estimates:
        panels = [replace(panel, margins=None) for panel in self.panels]
        return replace(self, panels=panels, shares=replace(self.shares, margins=None))

    def outcome_names(self, target: Ints, entry: Ints) -> pl.Series:
        """Null for a negative entry."""
        targets = self.graph.spec.targets.values()
        first = offsets(np.array([0] * FIRST_TARGET + [len(each.entries) for each in targets]))
        return texts(
            [name for each in targets for name in each.entries], np.where(entry < 0, -1, first[target] + entry)
        )


def read_estimates(graph: ConstraintGraph, sources: Data | Sequence[Data], options: ReadOptions) -> Estimates:
    sources, census = as_list(sources), options.shares
    paths = tuple(source for source in [*sources, census] if source is not None and is_path(source))
    if paths.count("-") > 1:
        raise OptionError("standard input can be read only once")
    begin("Reading")
    words = Vocabulary(graph.spec)
    tables = read_tables(sources, options, words)
    # `--sheet` names a sheet of the dump. The census is another file, unless it is the same one.
    of_census = options if is_path(census) and paths.count(census) > 1 else replace(options, sheet=None)
    known = None if census is None else read_tables([census], of_census, words, "shares")[0]
    require_columns(tables, [known] if known else [], words)
    dump = read_rows(graph, tables, known, options)
    del tables
    return estimates_of(graph, dump, options, paths)


def estimates_of(graph: ConstraintGraph, dump: Dump, options: ReadOptions, paths: tuple[StrPath, ...]) -> Estimates:
    """Averages the rows, again without any that prove invalid on the way."""
    while True:
        estimates = averaged(graph, dump)
        valid = dump.origins.valid[dump.rows.origin]
        if not options.skip_invalid and not dump.origins.valid.all():
            raise dump.origins.error()
        if not (valid & ~dump.rows.known & ~np.isnan(dump.rows.value)).any():
            raise DumpError(f"{dump.origins.place(0)}: no valid row has a value, so there is nothing to check")
        if valid.all():
            return replace(estimates, paths=paths)
        dump = replace(dump, rows=dump.rows.take(valid))


def averaged(graph: ConstraintGraph, dump: Dump) -> Estimates:
    layouts, questions = lay_out(graph, dump), dump.questions
    asked = np.zeros(len(questions.target), np.bool_)
    asked[dump.rows.question] = True
    sized = np.unique(questions.given[asked & (questions.target < FIRST_TARGET)])
    wanted = [questions.subgroups[sized], *(layout.subgroup_rows(graph, dump) for layout in layouts)]
    graph, numbers = including(graph, np.concatenate(wanted))
    of_sized, *of_layouts = np.split(numbers, offsets(np.array([len(rows) for rows in wanted]))[1:-1])
    subgroup_of_wording = np.full(len(questions.wordings), -1)
    subgroup_of_wording[sized] = of_sized
    graph, shares = average_shares(graph, dump, share_rows(graph, dump, subgroup_of_wording))
    panels = [average_panel(layout, graph, dump, subgroup) for layout, subgroup in zip(layouts, of_layouts)]
    return Estimates(graph, dump, panels, shares)


def with_target(estimates: Estimates, target: int) -> Estimates:
    """With an unanswered row for the target in every run that has none, so that it has a column to ask about."""
    dump, questions = estimates.dump, estimates.dump.questions
    runs = np.setdiff1d(np.arange(dump.run_count), dump.rows.run[questions.target[dump.rows.question] == target])
    if not len(runs):
        return estimates
    found = list(estimates.graph.spec.targets.values())[target - FIRST_TARGET]
    entry = np.arange(len(found.entries))
    everyone = np.full(len(entry), np.argmin(lengths(questions.wordings)))
    added = np.tile(len(questions.target) + entry, len(runs))
    blank = Rows(
        origin=np.zeros_like(added),
        run=np.repeat(runs, len(entry)),
        question=added,
        sample=np.zeros_like(added),
        value=np.full(len(added), np.nan),
        known=np.zeros(len(added), np.bool_),
    )
    more = replace(
        questions,
        target=np.concatenate([questions.target, np.full(len(entry), target)]),
        given=np.concatenate([questions.given, everyone]),
        outcome=np.concatenate([questions.outcome, entry]),
    )
    return averaged(estimates.graph, replace(dump, rows=dump.rows.plus(blank), questions=more))
