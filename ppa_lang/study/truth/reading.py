"""Reads a reference, whose run columns are those of the dump that it has."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from ppa_lang.estimates.estimates import Estimates, estimates_of
from ppa_lang.estimates.rows import read_rows
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import Source, is_path, read_tables
from ppa_lang.language.names import fold
from ppa_lang.study.truth.pairing import matching_runs


def read_reference(estimates: Estimates, source: Source) -> Estimates:
    graph, runs, words = estimates.graph, estimates.dump.runs, Vocabulary(estimates.graph.spec)
    table = read_tables([source], ReadOptions(by=tuple(runs.columns)), words)[0]
    # The truth may be ppa's own, in fractions, whatever the spec says of the dump's column `value`.
    table = replace(table, is_ours=table.causes is None)
    present = {fold(name) for name in table.frame.columns}
    shared = tuple(name for name in runs.columns if fold(name) in present)
    options, paths = ReadOptions(shared), tuple(each for each in [source] if is_path(each))
    reference = estimates_of(graph, read_rows(graph, [table], None, options), options, paths)
    own = reference.dump.runs.rename(dict(zip(reference.dump.runs.columns, shared)))
    for name in (name for name in shared if fold(name) == "model" and own[name].n_unique() == 1):
        # One `model` that the dump does not have, such as `census`, only says where the truth is from.
        if (matching_runs(runs, own.select(pl.first(name))) < 0).all():
            own = own.drop(name)
    return replace(reference, dump=replace(reference.dump, runs=own))
