"""A diagnosis, and bounds, for a person."""

from typing import Any

import numpy as np
import polars as pl

from ppa_lang.audience import option
from ppa_lang.diagnosis.bounds import BoundTables
from ppa_lang.diagnosis.diagnosis import DiagnosisTables
from ppa_lang.output.text.check_text import level_lines, verdict, violations
from ppa_lang.output.text.columns import table, table_of_runs
from ppa_lang.output.text.layout import (
    and_more,
    as_page,
    clipped,
    figure,
    lines_of,
    run_label,
    see,
    subgroup,
    with_options,
)
from ppa_lang.output.text.relations import Relations, Stated
from ppa_lang.text import counted, listed, printable

_RADII, _CONFLICTS, _LINES, _BOUNDS = 12, 3, 16, 60
_SOLVERS_NOISE = 1e-6
"""A value that fits is found only to this part of the stated one."""
_BRANCHED = "A rule compares different subgroups, so the radius may be known only to lie in an interval."
_HELD = "A rule compares different subgroups, so the shares were held where repair puts them."


def diagnosis_text(diagnosis: DiagnosisTables) -> str:
    (run, conflicts), of_cases = diagnosis.explain(_CONFLICTS)
    suspects = of_cases.frame.with_columns(run=of_cases.run)
    sections = [verdict(diagnosis.report), _radii(diagnosis)]
    worst = conflicts.with_columns(run=run).sort("radius", descending=True, maintain_order=True).head(_CONFLICTS)
    for row in worst.iter_rows(named=True):
        own = suspects.filter(
            pl.col("option").eq_missing(row["outcome"]), run=row["run"], explains=row["target"], clears="conflict"
        )
        title = _title("Conflict in", row["target"], row["outcome"], run_label(diagnosis.runs, row["run"]))
        stated = [
            Stated(f"{e['target']} {e['outcome'] or ''}".strip(), e["given"], e["value"]) for e in row["estimates"]
        ]
        words = [f"  {line}." for line in Relations(diagnosis.report.spec).in_words(stated)]
        sections.append([title, *words, *_argument(row, diagnosis.report.allowed_for), *_suspects(row, own)])
    sections.append(
        and_more(diagnosis.with_a_conflict, _CONFLICTS, " conflicts" + see("--format json", "`conflicts`"), 0)
    )
    sections += _without_a_conflict(diagnosis, suspects.filter(clears="local checks"))
    sections.append([_BRANCHED] if diagnosis.radius_rows.frame["shares_held"].any() else [])
    return as_page(sections)


def _radii(diagnosis: DiagnosisTables) -> list[str]:
    run, radii = diagnosis.radius_rows
    largest = with_options(radii).with_columns(run=run).sort("at_least", descending=True, maintain_order=True)
    rows = [
        [
            clipped(row["target"]),
            f"{figure(row['at_least'])} to {figure(row['at_most'])}"
            if row["radius"] is None
            else figure(row["radius"]),
            row["verdict"],
            run_label(diagnosis.runs, row["run"]),
        ]
        for row in largest.head(_RADII).iter_rows(named=True)
    ]
    return [
        "Radius: the least tolerance at which a population has every figure",
        *table_of_runs(rows),
        *and_more(radii.height, _RADII),
    ]


def _title(what: str, target: str, option: str | None, run: str) -> str:
    return printable(f"{what} {': '.join(filter(None, [target, option]))}{f' ({run})' if run else ''}")


def _without_a_conflict(diagnosis: DiagnosisTables, suspects: pl.DataFrame) -> list[list[str]]:
    """The cases that only their local checks make inconsistent."""
    cases, sections = suspects.partition_by("run", "explains", "option", maintain_order=True), []
    for own in cases[:_CONFLICTS]:
        first = own.row(0, named=True)
        rows = [[*_name(row), _change(row), lines_of(row["rows"])] for row in own.head(_LINES).iter_rows(named=True)]
        sections.append(
            [
                _title("Local checks of", first["explains"], first["option"], run_label(diagnosis.runs, first["run"])),
                "  A population is within the tolerance if every figure may move, but a local check is violated.",
                f"  {counted(own.height, 'change')} would clear the checks:",
                *table(rows, indent=4),
                *and_more(own.height, _LINES, indent=4),
            ]
        )
    advice = " with only local checks violated" + see("--format json", "`suspects`")
    sections.append(and_more(diagnosis.without_a_conflict, _CONFLICTS, advice, 0))
    if diagnosis.report.violated and not cases and not diagnosis.with_a_conflict:
        sections.append(violations(diagnosis.report))
    return sections


def _change(suspect: dict[str, Any]) -> str:
    value, fits = suspect["value"], suspect["fits"]
    is_noise = fits is not None and abs(fits) < _SOLVERS_NOISE * abs(value)
    return f"{figure(value)} to {figure(0 if is_noise else fits)}"


def _name(row: dict[str, Any]) -> list[str]:
    return [clipped(row["target"]), subgroup(row["given"]), row["outcome"]]


def _argument(conflict: dict[str, Any], allowed_for: list[str]) -> list[str]:
    items, tolerance = conflict["estimates"], figure(conflict["tolerance"])
    rules = [printable(f"  The spec requires {rule}.") for rule in conflict["rules"][:_LINES]]
    if not items or items[0]["limit"] is None:
        rows = [[*_name(item), figure(item["value"]), lines_of(item["rows"])] for item in items[:_LINES]]
        return [
            *rules,
            f"  At tolerance {tolerance}, no population has all of these:",
            *table(rows, indent=4),
            *and_more(len(items), _LINES, indent=4),
        ]
    first, *others = items
    side = "at most" if first["limit"] < first["value"] else "at least"
    rows = [
        [
            *_name(item),
            figure(item["value"]),
            _moved(item),
            lines_of(item["rows"]) or "filled in",
        ]
        for item in others[:_LINES]
    ]
    if first["outcome"] == "sd":
        rules.append("  The shares and means are held at the nearest that one population has.")
    claim = f"{' '.join(filter(None, [first['target'], first['outcome']]))} for {subgroup(first['given'])}"
    stated = (
        f"is {side} {figure(first['limit'])}, but is stated as {figure(first['value'])} "
        f"({lines_of(first['rows']) or 'filled in'})."
    )
    room = f"{listed([f'tolerance {tolerance}', *allowed_for])} {'allow' if allowed_for else 'allows'}"
    lead = [
        f"  Even with each of these moved in its favour, as far as {room},",
        *table(rows, indent=4),
        *and_more(len(others), _LINES, indent=4),
    ]
    return [*rules, *(lead if others else []), printable(f"  {claim} {stated}")]


def _moved(item: dict[str, Any]) -> str:
    if item["at_limit"] is None:
        return "whatever its share"
    return "as it is" if figure(item["at_limit"]) == figure(item["value"]) else f"moved to {figure(item['at_limit'])}"


def effect_of_changes(conflict: dict[str, Any]) -> str:
    """Not "make them consistent", since a local check may still fail. A conflict of the means says nothing of sds."""
    outcomes = {each["outcome"] for each in conflict["estimates"]}
    is_of_means = "mean" in outcomes and not outcomes & {"sd", "variance"}
    return f"let one population have all the {'means, but perhaps not any sds' if is_of_means else 'figures'}"


def _suspects(conflict: dict[str, Any], suspects: pl.DataFrame) -> list[str]:
    changes, count = counted(conflict["changes"], "change"), conflict["explanations"]
    if not conflict["changes"]:
        return ["  No change of the estimates can mend this: the known shares or the rules are at fault."]
    if not count and conflict["changes"] == 1:
        return ["  The set is too large to search for suspects. One of the figures above must change: start there."]
    if not count:
        return [f"  It takes at least {changes} to fit one population: too many to search for exactly."]
    head = f"  {changes} would {effect_of_changes(conflict)}:"
    if count > 1:
        head = f"{head[:-1]}, in any of {count:,} ways. The best come first, each with the radius that it leaves:"
    rows = [
        [
            f"{row['explanation']}.",
            *_name(row),
            _change(row),
            f"radius {figure(row['remaining'])}",
            lines_of(row["rows"]),
        ]
        for row in suspects.head(_LINES).iter_rows(named=True)
    ]
    caution = "  A new value shows how far the figure must move. The right value may lie farther off."
    return [head, *table(rows, indent=4), *and_more(suspects.height, _LINES, indent=4), caution]


def bounds_text(found: BoundTables) -> str:
    runs, bounds = found.runs, found.rows
    if bounds.frame.is_empty():
        return f"Every subgroup has an estimate. To bound one anyway, use {option('given')}.\n"
    rows = [
        [*_name(row), figure(row["lower"]), figure(row["upper"]), figure(row["within"]), run_label(runs, run)]
        for run, row in zip(np.asarray(bounds.run[:_BOUNDS]).tolist(), bounds.frame.head(_BOUNDS).iter_rows(named=True))
    ]
    lines = table_of_runs(
        [["target", "given", "outcome", "lower", "upper", "estimates may move", ""], *rows], [3, 4], indent=0
    )
    lines += and_more(bounds.frame.height, _BOUNDS, see("--format csv", "`bounds`"), 0)
    lines += [_HELD] if bounds.frame["shares_held"].any() else []
    return as_page([*_clash(found), lines])


def _clash(found: BoundTables) -> list[list[str]]:
    """At the radius only a few populations are left, so narrow bounds there say nothing of what the figures settle."""
    if found.clash is None:
        return []
    radius = figure(float(found.rows.frame["radius"].to_numpy().max()))
    held = ", with the shares held" if found.rows.frame["shares_held"].any() else ""
    verb = "conflict" if found.clash.violated else "do not fit exactly"
    head = [
        f"The estimates {verb}: no population has them below tolerance {radius}{held}.",
        f"Bounds at the least tolerance that fits can be misleadingly narrow. Use {option('within')} for more room.",
    ]
    return [head, level_lines(found.clash), violations(found.clash)] if found.clash.violated else [head]
