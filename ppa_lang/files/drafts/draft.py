"""Drafts a spec that fits a dump."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ppa_lang.errors import DumpError
from ppa_lang.estimates.rows import concatenated_tables
from ppa_lang.files.columns import as_text, numbers, texts
from ppa_lang.files.drafts.roles import guess_roles
from ppa_lang.files.drafts.spelling import comment
from ppa_lang.files.drafts.structures import Splits, structure_lines
from ppa_lang.files.drafts.target_kinds import draft_targets, target_lines
from ppa_lang.files.layouts.table import ABOUT_FIGURES, Table
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.files.numbers import parse_figures
from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import Source, read_tables
from ppa_lang.files.wordings import conditions_in
from ppa_lang.language.names import fold, quote, spelled
from ppa_lang.language.resolve import DUMP_COLUMNS
from ppa_lang.text import counted, listed, printable, shown

_SIZES = ["share", "count"]


def draft_spec(sources: Source | Sequence[Source], options: ReadOptions) -> str:
    tables = read_tables(sources, options, Vocabulary(None), guess_roles)
    rows = _rows(tables, options)
    kind = pl.col("target").str.to_lowercase()
    whole = pl.when(kind == "share").then(
        pl.concat_str("given", "outcome", separator=" & ").str.replace(r"(?i)^(all)?\s*& | & $", "")
    )
    subgroups = rows.select(given=whole.otherwise("given"), of_target=~kind.is_in(_SIZES)).unique(maintain_order=True)
    wordings = [(conditions_in(given), of_target) for given, of_target in subgroups.iter_rows()]
    splits = Splits(wording for wording, _ in wordings if wording)
    orders = [splits.order(wording) for wording, of_target in wordings if wording and of_target]
    orders = orders or [splits.order(wording) for wording, _ in wordings if wording]

    published = next((table.published for table in tables if table.published), None)
    runs, notes = _run_columns(rows, options)
    sets = [
        name
        for name in rows.columns
        if name not in ("target", "outcome", "value") and (name in (*runs, "given", "sample"))
    ]
    targets = draft_targets(rows.filter(~kind.is_in(_SIZES), pl.col("target") != ""), sets, published)
    if not targets and not orders:
        raise DumpError(
            f"{printable(tables[0].name)}: it names no target and no subgroup, so there is nothing to draft"
        )
    if unread := sum(wording is None for wording, _ in wordings):
        notes.append(
            f"{counted(unread, '`given`')} of the dump could not be read as `split=branch`. `ppa check` lists them."
        )
    if not rows.select(kind.is_in(_SIZES).any()).item():
        notes.append("The dump has no shares. Give them with --shares FILE, as rows like `share,,split=branch,0.4`.")
    if published:
        notes.append("If the figures are rounded to whole percents, check them with --rounded 1%.")

    head = comment(
        f"Drafted from {listed([table.name for table in tables])}. The comments mark what a dump cannot tell."
    )
    head += [line for note in notes for line in comment(note)]
    head += [f"population {quote(published.title)}"] if published and published.title else []
    head += [f"runs {', '.join(map(spelled, runs))}"] if runs else []
    uncovered = set(splits.branches) - _covering(rows, splits) if published else set()
    sections = head, list(splits.lines(uncovered)), list(target_lines(targets)), structure_lines(orders)
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join("\n".join(lines) for lines in sections if lines)).rstrip() + "\n"


def _rows(tables: Sequence[Table], options: ReadOptions) -> pl.DataFrame:
    value = np.concatenate(
        [parse_figures(table.frame["value"], table.separator, options.decimal).value for table in tables]
    )
    rows = as_text(concatenated_tables(tables)).with_columns(value=numbers(value))
    if len(tables) > 1 and "file" not in map(fold, rows.columns):
        file = np.repeat(np.arange(len(tables)), [table.frame.height for table in tables])
        rows = rows.with_columns(file=texts([table.name for table in tables], file))
    return rows


def _run_columns(rows: pl.DataFrame, options: ReadOptions) -> tuple[list[str], list[str]]:
    """`model`, and the fewest other columns that tell the same estimate's rows apart. Also notes on the rest."""
    if options.by is not None:
        return list(options.by), []
    others = [
        name
        for name in rows.columns
        if name not in DUMP_COLUMNS and fold(name) not in (*ABOUT_FIGURES, *map(fold, options.ignore))
    ]
    keys = [name for name in ("target", "given", "outcome", "sample") if name in rows]
    runs, notes = [name for name in others if fold(name) == "model"], []
    for name in sorted(set(others) - set(runs), key=lambda name: (rows[name].n_unique(), others.index(name))):
        if rows.select(*keys, *runs, name).n_unique() > rows.select(*keys, *runs).n_unique():
            if 2 * rows.select(*runs, name).n_unique() <= rows.height:
                runs.append(name)
            else:
                notes.append(f"The column {shown(name)} tells repeats apart. To average them, use --ignore {name}.")
    return sorted(runs, key=others.index), notes


def _covering(rows: pl.DataFrame, splits: Splits) -> set[str]:
    """The splits whose branches' counts add up to everyone's."""
    counts = rows.filter(pl.col("target") == "count").group_by("given").agg(pl.mean("value")).drop_nulls()
    totals: dict[tuple[str, ...], float] = {}
    for given, count in counts.iter_rows():
        order = splits.order(conditions_in(given) or [])
        totals[order] = totals.get(order, 0) + count
    everyone = totals.get((), np.inf)
    return {
        name for name, branches in splits.branches.items() if totals.get((name,), 0) >= everyone - len(branches) / 2
    }
