"""What a repair did, for a person."""

import polars as pl

from ppa_lang.audience import option
from ppa_lang.files.columns import as_text
from ppa_lang.language.spec import Spec
from ppa_lang.output.text.columns import table_of_runs
from ppa_lang.output.text.layout import and_more, as_page, clipped, figure, run_label, subgroup
from ppa_lang.output.text.notes import reading_notes
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.text import counted, listed, printable, shown

_MOVES = 10
_LEFT_OUT = 20


def repair_text(repair: RepairTables, destination: str | None) -> str:
    rows = repair.rows.frame
    moved = int((rows["change"] != 0).sum())
    written = f"{counted(rows['value'].count(), 'figure')} ({counted(repair.reading.runs, 'run')})"
    head = (
        f"Wrote {written} to {printable(destination)}; {moved:,} moved."
        if destination
        else f"{moved:,} of {written} move."
    )
    heads = [head]
    if repair.added:
        heads.append(f"Filled in {counted(repair.added, 'figure')} that the others determine.")
    if repair.by_kl:
        which = counted(repair.by_kl, "target or set of shares", "targets or sets of shares")
        heads.append(f"{which} took the KL projection, as least squares would have moved a figure to 0 or 1.")
    if repair.at_open_shares:
        which = counted(repair.at_open_shares, "target")
        heads.append(f"In {which}, a split without shares moved, at the shares that fit it best.")
    heads += [f"As rounded, they pass at tolerance {repair.passes:g}."] if repair.passes else []
    sections = [heads, _moves(repair) if moved else [], _left_out(repair)]
    if destination and (notes := reading_notes(repair)):
        sections.append(["Notes", *notes])
    return as_page(sections)


def relative_moves(rows: pl.DataFrame, spec: Spec) -> pl.Series:
    """A mean, sd or count moves by a fraction of its size, so that it can be ranked with the probabilities."""
    relative = {"count", *(name.casefold() for name, target in spec.targets.items() if target.kind == "numeric")}
    spellings = [name for name in rows["target"].unique().cast(pl.String) if name.strip().casefold() in relative]
    size = pl.when(pl.col("target").is_in(spellings)).then(pl.max_horizontal(pl.col("value", "elicited").abs()))
    return rows.select(pl.col("change") / size.otherwise(1)).to_series().fill_nan(0).fill_null(0)


def _largest_moves(repair: RepairTables) -> pl.DataFrame:
    run, rows = repair.rows
    moved = relative_moves(rows, repair.spec).abs()
    least = moved.top_k(_MOVES).min()
    top = ((moved >= least) & (moved > 0)).arg_true()
    top = top.gather(moved.gather(top).rank("ordinal", descending=True).arg_sort().head(_MOVES))
    return as_text(rows[top]).with_columns(run=run[top.to_numpy()])


def _moves(repair: RepairTables) -> list[str]:
    lines = [
        [
            clipped(target),
            subgroup(given),
            clipped(outcome),
            figure(elicited),
            figure(value),
            f"+{figure(change)}" if change > 0 else figure(change),
            run_label(repair.runs, index),
        ]
        for target, given, outcome, value, elicited, change, index in _largest_moves(repair).iter_rows()
    ]
    return [
        "Largest moves",
        *table_of_runs([["target", "given", "outcome", "elicited", "repaired", "change", ""], *lines], [3, 4, 5]),
    ]


def _left_out(repair: RepairTables) -> list[str]:
    run, left_out = repair.left_out_rows
    if left_out.is_empty():
        return []
    lines = ["Left out of the file"]
    for index, (target, reason, needs) in zip(run[:_LEFT_OUT].tolist(), left_out.head(_LEFT_OUT).iter_rows()):
        label = run_label(repair.runs, index)
        advice = (
            f". Add the share of {listed([shown(subgroup(given)) for given in needs])}, or use {option('shares')}"
            if needs
            else ""
        )
        lines.append(printable(f"  {clipped(target)}{f' ({label})' if label else ''}: {reason}{advice}."))
    return [*lines, *and_more(left_out.height, _LEFT_OUT)]
