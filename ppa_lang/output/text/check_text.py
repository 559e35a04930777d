"""A check's report for a person. It fits a screen or two, however many runs and targets there are."""

import numpy as np
import polars as pl

from ppa_lang.audience import option
from ppa_lang.checks.block import KINDS
from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.checks.verdicts import NAMES
from ppa_lang.output.text.arithmetic import spell_out
from ppa_lang.output.text.columns import table, table_of_runs
from ppa_lang.output.text.layout import (
    and_more,
    as_page,
    clipped,
    figure,
    figures,
    run_label,
    see,
    subgroup,
    with_options,
)
from ppa_lang.output.text.notes import reading_notes
from ppa_lang.text import counted, printable, width_of

_SCORE_LINES = 24
_RUN_COLUMNS = 50
"""Runs whose labels are no wider get a column for each of their values."""
_WORST = 5
_LEVEL_LINES = 16


def check_text(report: CheckTables, everything: bool = False) -> str:
    sections = [verdict(report), _scores(report), violations(report), level_lines(report)]
    if everything:
        sections.append(_every_check(report))
    if said := notes(report):
        sections.append(["Notes", *said])
    return as_page(sections)


def notes(report: CheckTables) -> list[str]:
    skips = [f"  {counted(count, 'check')} skipped: {reason}" for reason, count in report.skipped.items()]
    return [*skips, *reading_notes(report)]


def verdict(report: CheckTables) -> list[str]:
    """The headline, and under it what a reader must know to take it rightly."""
    verdicts = report.verdict_rows.frame["verdict"]
    noun = "run" if verdicts.len() == len(np.unique(report.verdict_rows.run)) > 1 else "target"
    counts = {name: int((verdicts == name).sum()) for name in NAMES}
    others = "".join(f", {count:,} {name}" for name, count in counts.items() if count and name != report.verdict)
    head = f"{report.verdict.capitalize()}: {counts[report.verdict]:,} of {counted(verdicts.len(), noun)}{others}"
    made, skipped = report.passed + report.violated, sum(report.skipped.values())
    checks = (
        f"{report.violated:,} of {counted(made, 'check')} violated"
        if report.violated
        else f"{counted(made, 'check')} passed"
    )
    size = f"{counted(report.reading.rows, 'figure')}, {counted(report.reading.runs, 'run')}"
    read = f"{size}, tolerance {report.tolerance:g}"
    if report.consistent and set(report.score_rows.frame.filter(pl.col("total") > 0)["kind"]) == {"sum"}:
        head += ", but only sums were tested"
    lines = [f"{head}; {checks}{f', {skipped:,} skipped' if skipped else ''} ({read})"]
    if report.verdict == "untested":
        lines.append(
            "There is nothing to check: no figure bears on another. Add a subgroup's children and their shares."
        )
    if counts["undecided"]:
        lines.append(
            "Undecided means that ppa found neither a population with the figures nor a proof that there is none."
        )
        lines += [printable(limit[0].upper() + limit[1:]) for limit in report.limits_met[:1]] or [_too_fine()]
    return lines


def _too_fine() -> str:
    return (
        "No limit of work was met. The figures are too unlike in size, or too near the edge of what is possible, for "
        f"the solvers' precision. Try another {option('tolerance')}, or leave out the smallest subgroups."
    )


def _scores(report: CheckTables) -> list[str]:
    group, scores = report.score_rows
    if scores.is_empty():
        return []
    scores, runs, title = scores.with_columns(group=group), report.pooled_runs, "Scores (passed/checked)"
    if runs.height > 1 and scores.select("group", "target").n_unique() > _SCORE_LINES:
        title += f", over all {runs.height:,} runs{see('--pool COLUMN or --format json', '`scores`')}"
        scores = scores.group_by("target", "kind", maintain_order=True).agg(pl.sum("passed", "total"), group=pl.lit(0))
        runs = pl.DataFrame()
    lines = scores.group_by("group", "target", maintain_order=True).agg("kind", "passed", "total")
    total = lines.height
    if total > _SCORE_LINES:
        lines = lines.sort(pl.col("passed").list.sum() / pl.col("total").list.sum(), maintain_order=True).head(
            _SCORE_LINES
        )
        title += ", lowest first"
    kinds = [kind for kind in KINDS if kind in set(lines["kind"].explode())]
    groups, rows = lines["group"].to_list(), [["target", *kinds]]
    for _, target, *counts in lines.iter_rows():
        cells = {kind: _score(passed, checked) for kind, passed, checked in zip(*counts)}
        rows.append([clipped(target), *(cells.get(kind, "") for kind in kinds)])
    rest = and_more(total, _SCORE_LINES, see("--format json", "`scores`"))
    labels = ["", *(run_label(runs, each) for each in groups)]
    if not runs.width or max(map(width_of, labels)) > _RUN_COLUMNS:
        return [title, *table_of_runs([[*row, each] for row, each in zip(rows, labels)], range(1, len(rows[0]))), *rest]
    rows = [[*values, *row] for values, row in zip([runs.columns, *map(runs.row, groups)], rows)]
    return [title, *table(rows, range(runs.width + 1, len(rows[0]))), *rest]


def _score(passed: int, total: int) -> str:
    score = min(passed / max(total, 1), 1 if passed == total else 0.999)
    return f"{passed:,}/{total:,}{f' {score:.3f}' if total >= 100 else ''}" if total else "skipped"


def _beyond(report: CheckTables) -> str:
    return f" beyond {' and '.join(report.allowed_for)}" if report.allowed_for else ""


def violations(report: CheckTables) -> list[str]:
    """Related targets, and all of a run's if its shares are at fault, have one conflict between them."""
    if not report.violated:
        return []
    run, worst = report.worst_rows(_WORST)
    lines, conflicts = ["Worst violations"], set()
    for index, check in zip(run.tolist(), worst.iter_rows(named=True)):
        if check["kind"] != "joint" or (index, *check["rows"]) not in conflicts:
            lines += spell_out(check, run_label(report.runs, index), report.spec, _beyond(report))
        if check["kind"] == "joint":
            conflicts.add((index, *check["rows"]))
    return [*lines, *and_more(report.violated, _WORST, see("--all or --format csv", "`checks`"))]


def level_lines(report: CheckTables) -> list[str]:
    run, levels = report.level_rows
    levels = with_options(levels).with_columns(run=run).filter(pl.col("aggregate").is_not_null())
    if not (levels["level"] > 0).any():
        return []
    measured = levels.filter(pl.col("level") > 0).drop_nulls("discrepancy")
    if report.reading.runs > 1 and levels.height > _LEVEL_LINES and measured.height:
        return _mean_levels(measured)
    rows = [
        [
            clipped(target),
            tree,
            str(level),
            figures(aggregate),
            _distance(level, distance),
            run_label(report.runs, index),
        ]
        for target, tree, level, aggregate, distance, index in levels.head(_LEVEL_LINES).iter_rows()
    ]
    if measured.height:
        title = f"Levels: each one's aggregate, and its distance from the direct estimate{_beyond(report)}"
        return _levels(title, ["aggregate", "distance", ""], rows, levels.height)
    title = "Levels: each one's aggregate, with no direct estimate to compare"
    return _levels(title, ["aggregate", "", ""], rows, levels.height)


def _distance(level: int, distance: float | None) -> str:
    if not level:
        return "direct"
    return "" if distance is None else figure(distance)


def _mean_levels(measured: pl.DataFrame) -> list[str]:
    levels = measured.group_by("target", "tree", "level", maintain_order=True)
    means = levels.agg(pl.mean("discrepancy"), runs=pl.count("discrepancy"))
    rows = [
        [clipped(target), tree, str(level), figure(mean), f"{runs:,}", ""]
        for target, tree, level, mean, runs in means.head(_LEVEL_LINES).iter_rows()
    ]
    title = "Levels: distance of each one's aggregate from the direct estimate"
    return _levels(title, ["mean distance", "runs", ""], rows, means.height)


def _levels(title: str, header: list[str], rows: list[list[str]], total: int) -> list[str]:
    rest = and_more(total, _LEVEL_LINES, see("--format json", "`levels`"))
    return [title, *table_of_runs([["target", "tree", "level", *header], *rows], [2]), *rest]


def _every_check(report: CheckTables) -> list[str]:
    run, checks = report.check_rows()
    labels = [run_label(report.runs, index) for index in range(int(np.max(run, initial=-1)) + 1)]
    columns = with_options(checks).select("status", "target", "kind", "given", "split", "discrepancy", "reason")
    rows = [
        [status, target, kind, subgroup(given), split or "", reason or figure(distance), labels[index]]
        for index, (status, target, kind, given, split, distance, reason) in zip(run.tolist(), columns.iter_rows())
    ]
    return ["All checks", *table_of_runs([["status", "target", "kind", "given", "split", "distance", ""], *rows])]
