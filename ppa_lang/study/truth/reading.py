"""Reads a reference, whose run columns are those of the dump that it has."""

from dataclasses import replace
from itertools import product

import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.estimates.estimates import Estimates, estimates_of
from ppa_lang.estimates.rows import read_rows
from ppa_lang.files.columns import as_text
from ppa_lang.files.layouts.table import Table
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.sources import Data, is_path, read_tables
from ppa_lang.language.names import fold
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.study.truth.pairing import matching_runs
from ppa_lang.text import printable, shown


def read_reference(estimates: Estimates, source: Data) -> Estimates:
    graph, runs, words = estimates.graph, estimates.dump.runs, Vocabulary(estimates.graph.spec)
    # `--sheet` names a sheet of the dump, and the dump's repeats are not the reference's.
    options = replace(
        estimates.dump.options,
        encoding=None,
        decimal=None,
        by=tuple(runs.columns),
        ignore=(),
        sheet=None,
        average="mean",
        noise=False,
    )
    table = read_tables([source], options, words)[0]
    # The truth may be ppa's own, in fractions, whatever the dump has.
    table = replace(table, is_ours=table.causes is None or options.percent)
    present = {fold(name) for name in table.frame.columns}
    shared = tuple(name for name in runs.columns if fold(name) in present)
    _refuse_renamed_runs(table, runs, shared)
    options, paths = replace(options, by=shared), tuple(each for each in [source] if is_path(each))
    reference = estimates_of(graph, read_rows(graph, [table], None, options), options, paths)
    own = reference.dump.runs.rename(dict(zip(reference.dump.runs.columns, shared)))
    for name in (name for name in shared if fold(name) == "model" and own[name].n_unique() == 1):
        # One `model` that the dump does not have, such as `census`, only says where the truth is from.
        if (matching_runs(runs, own.select(pl.first(name))) < 0).all():
            own = own.drop(name)
    return replace(reference, dump=replace(reference.dump, runs=own))


def _refuse_renamed_runs(table: Table, runs: pl.DataFrame, shared: tuple[str, ...]) -> None:
    """Without its run column, each true figure would be taken for that of every run."""
    spare = as_text(table.frame.drop(*DUMP_COLUMNS, *shared, strict=False))
    for column, of_runs in product(spare, as_text(runs.drop(shared))):
        labels, known = ({*each.unique()} - {None, ""} for each in (column, of_runs))
        if labels and labels <= known and len(known) > 1:
            raise DumpError(
                f"{printable(table.name)}: its column {shown(column.name)} has the values of the dump's run column "
                f"{shown(of_runs.name)}. Give it that name, or remove it if the truth is the same in every run."
            )
