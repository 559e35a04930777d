"""An alignment, for a person."""

from typing import TYPE_CHECKING, Any

import polars as pl

from ppa_lang.output.text.columns import table
from ppa_lang.output.text.layout import and_more, as_page, clipped, figure, run_label, see, with_options
from ppa_lang.study.truth.pairing import TABLE
from ppa_lang.text import counted, printable

if TYPE_CHECKING:
    from ppa_lang.study.truth.alignment import AlignmentTables

AT_EQUAL_TRUST = pl.col("trust").fill_null("equal") == "equal"
"""The rows of an alignment without the repairs under any other trust."""
_TABLES, _WINS = 12, 60
_OF_SUBGROUPS = ["share_error", "subgroup_error", "within", "between"]
_HEADINGS = {
    "runs": "runs",
    "direct_error": "direct error",
    "error": "error",
    "brier": "Brier",
    "brier_interval": "90% interval",
    "log_score": "log score",
    "log_score_interval": "90% interval",
    "gain": "gain",
    "gain_interval": "90% interval",
    "sample_gain": "by sample",
    "true_shares_gain": "with true shares",
    "share_error": "shares",
    "subgroup_error": "subgroups",
    "within": "within",
    "between": "between",
}


def alignment_text(alignment: AlignmentTables) -> str:
    frame = with_options(alignment.rows.frame).with_columns(run=alignment.rows.run)
    keys, lines = frame.select("run", "target").unique(maintain_order=True), []
    for run, target in keys.head(_TABLES).iter_rows():
        rows = frame.filter(run=run, target=target).to_dicts()
        uneven = len({row["runs"] for row in rows}) > 1
        pooled = f"mean of {rows[0]['runs']:,} runs" if rows[0]["runs"] > 1 and not uneven else ""
        cells = [{name: _cell(row, name) for name in _HEADINGS} for row in rows]
        idle = [] if uneven else ["runs", "direct_error"]
        idle += [] if any(row["method"] == "aggregate" for row in rows) else _OF_SUBGROUPS
        shown = [name for name in _HEADINGS if name not in idle and any(each[name] for each in cells)]
        body = [[method_name(row), *(each[name] for name in shown)] for row, each in zip(rows, cells)]
        title = ", ".join(filter(None, [clipped(target), run_label(alignment.runs, run), pooled]))
        lines += [
            printable(title),
            *table([["", *map(_HEADINGS.__getitem__, shown)], *body], range(1, len(shown) + 1)),
            "",
        ]
    lines += and_more(keys.height, _TABLES, see("--pool or --format csv", "`table`"), 0)
    if alignment.wins is not None:
        lines += _wins(alignment.wins)
    if alignment.without_truth:
        lines.append(f"Left out, as the reference lacks them: {alignment.without_truth:,} (targets × runs).")
    if alignment.impossible:
        lines.append(
            f"Left out, as the reference's own figures are inconsistent: {counted(alignment.impossible, 'run')}."
        )
    if alignment.invalid:
        lines.append(f"{counted(alignment.invalid, 'invalid row')} skipped.")
    lines.append("gain = 1 - error / direct error. Above 0, the direct estimate was the worse.")
    if frame["sample_gain"].count():
        lines.append("`gain` is of the samples' mean. `by sample` averages each sample's error, and is the paper's.")
    return as_page([lines])


def method_name(row: dict[str, Any]) -> str:
    words = {
        "direct": "direct",
        "aggregate": row["tree"] if str(row["tree"]).startswith(TABLE) else f"{row['tree']} level {row['level']}",
        "repair": f"repair, {row['trust']}",
    }
    return words[row["method"]]


def _cell(row: dict[str, Any], name: str) -> str:
    if name.endswith("_interval"):
        of = name.removesuffix("_interval")
        ends = (_cell({of: row[f"{of}_{end}"]}, of) for end in ("low", "high"))
        return " to ".join(filter(None, ends))
    return "" if row[name] is None else _percent(row[name]) if name.endswith("gain") else figure(row[name])


def _percent(value: float) -> str:
    return f"{round(value, 3) + 0.0:+.1%}"


def _wins(wins: pl.DataFrame) -> list[str]:
    pairs = with_options(wins).filter(pl.col("value") < pl.col("against"), AT_EQUAL_TRUST)
    rows = [
        [
            clipped(row["target"]),
            method_name(row),
            f"{row['value']} against {row['against']}",
            f"{row['win_rate']:.1%}",
            f"{row['wins']} won, {row['ties']} tied, {row['losses']} lost",
        ]
        for row in pairs.head(_WINS).to_dicts()
    ]
    return [
        "Win rates",
        *(table(rows, [3]) or ["  No two runs differ in that column alone."]),
        *and_more(pairs.height, _WINS),
        "",
    ]
