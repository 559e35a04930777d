"""Every figure of a dump: as it was stated, as repair has it, and as it truly is."""

import polars as pl

from ppa_lang.estimates.averaging import average_by, mean_by
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.files.columns import as_text, numbers
from ppa_lang.files.layouts.vocabulary import Vocabulary
from ppa_lang.language.names import fold
from ppa_lang.output.html.wordings import Subgroups, as_listed
from ppa_lang.output.text.repair_text import relative_moves
from ppa_lang.repairs.repair_tables import RepairTables
from ppa_lang.study.truth.pairing import matching_runs

_ASKED = ["run", "target", "given", "outcome"]


def all_figures(estimates: Estimates, repair: RepairTables | None) -> pl.DataFrame:
    """`move` is signed, and that of a mean or a count is a fraction of its size."""
    rows = _stated(estimates).with_columns(value=pl.lit(None, pl.Float64), change=pl.lit(None, pl.Float64))
    if repair:
        repaired = as_text(repair.rows.frame).with_columns(run=pl.Series(repair.rows.run, dtype=pl.Int64))
        left_out = rows.clear() if repair.complete else rows.join(repaired, _ASKED, "anti", maintain_order="left")
        if "margin" in rows:
            # Repair gives an interval's nearest point as the figure, and the checks its midpoint.
            stated = rows.select(*_ASKED, "margin", centre="elicited")
            repaired = repaired.join(stated, _ASKED, "left", maintain_order="left")
            repaired = repaired.with_columns(elicited="centre").drop("centre")
        rows = pl.concat([repaired, left_out], how="diagonal_relaxed")
    rows = rows.filter(pl.any_horizontal(pl.col("elicited", "value").is_not_null()))
    return _as_the_spec_has_them(rows.with_columns(move=relative_moves(rows, estimates.graph.spec)), estimates)


def with_truth(figures: pl.DataFrame, estimates: Estimates, reference: Estimates, subgroups: Subgroups) -> pl.DataFrame:
    """`figures` have their `subgroup`. A figure's truth may be worded in another order."""
    true = _as_the_spec_has_them(_stated(reference), reference).drop_nulls("elicited")
    wordings, groups = subgroups.numbered(true["given"]), subgroups.groups()
    keys = ["true_run", "target", "group", "outcome"]
    true = (
        true.with_columns(true_run="run", group=groups.gather(wordings)).group_by(keys).agg(truth=pl.mean("elicited"))
    )
    true_run = pl.Series(matching_runs(estimates.dump.runs, reference.dump.runs), dtype=pl.Int64)
    keyed = figures.with_columns(true_run=true_run.gather(figures["run"]), group=groups.gather(figures["subgroup"]))
    return keyed.join(true, keys, "left", maintain_order="left").drop("true_run", "group")


def _stated(estimates: Estimates) -> pl.DataFrame:
    dump = estimates.dump
    item, first = dump.asked
    run, value = (
        pl.Series(dump.rows.run[first], dtype=pl.Int64),
        numbers(average_by(dump.options.average, item, dump.rows.value, len(first), estimates.is_fraction)),
    )
    rows = as_text(dump.spelled(dump.rows.origin[first])).with_columns(run=run, elicited=value)
    if dump.margins is None:
        return rows
    return rows.with_columns(
        margin=numbers(mean_by(item, dump.margins.room[dump.rows.origin], len(first))).replace(0, None)
    )


def _as_the_spec_has_them(rows: pl.DataFrame, estimates: Estimates) -> pl.DataFrame:
    words, spelling = Vocabulary(estimates.graph.spec), ["target", "given", "outcome"]
    rows = rows.with_columns(pl.col(spelling).fill_null(""))

    def named(target: str, given: str, outcome: str) -> tuple[str, str, str]:
        given = "" if fold(given) == "all" else given
        if (own := words.target(target)) is None:
            return as_listed(fold(target), given, outcome)
        return own.name, given, words.outcome(own, outcome) or ("mean" if own.kind == "numeric" else "")

    distinct, renamed = rows.select(spelling).unique(), [f"{name} named" for name in spelling]
    names = pl.DataFrame(
        [named(*each) for each in distinct.iter_rows()], dict.fromkeys(renamed, pl.String), orient="row"
    )
    rows = rows.join(distinct.hstack(names), spelling, "left", maintain_order="left")
    return rows.drop(spelling).rename(dict(zip(renamed, spelling)))
