"""A diagnosis, and bounds, for a person."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from ppa_lang.diagnosis.diagnosis import Diagnosis
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.output.text.layout import and_more, clipped, figure, lines_of, run_label, subgroup, table, with_options
from ppa_lang.text import counted, printable

_RADII, _CONFLICTS, _LINES, _BOUNDS = 12, 3, 16, 60
_HELD = "A rule compares different subgroups, so the shares were held where repair puts them."


def diagnosis_text(diagnosis: Diagnosis) -> str:
    run, radii = diagnosis.radius_rows
    head = (
        f"Inconsistent: {(~radii['consistent']).sum():,} of {radii.height:,} (targets × runs) fit no population "
        f"within the tolerance."
    )
    largest = (
        with_options(radii).with_columns(run=run).sort("radius", descending=True, maintain_order=True).head(_RADII)
    )
    rows = [
        [clipped(row["target"]), figure(row["radius"]), run_label(diagnosis.runs, row["run"])]
        for row in largest.iter_rows(named=True)
    ]
    sections = [
        ["Some population is within the tolerance of every estimate." if diagnosis.consistent else head],
        ["Radius: the least that some estimate or share must move", *table(rows), *and_more(radii.height, _RADII)],
    ]
    run, conflicts = diagnosis.conflict_rows
    suspects = diagnosis.suspect_rows.frame.with_columns(run=diagnosis.suspect_rows.run)
    for row in (
        conflicts.with_columns(run=run)
        .sort("radius", descending=True, maintain_order=True)
        .head(_CONFLICTS)
        .iter_rows(named=True)
    ):
        own = suspects.filter(pl.col("option").eq_missing(row["outcome"]), run=row["run"], explains=row["target"])
        label = run_label(diagnosis.runs, row["run"])
        title = (
            f"Conflict in {': '.join(filter(None, [row['target'], row['outcome']]))}{f' ({label})' if label else ''}"
        )
        sections.append([printable(title), *_argument(row), *_suspects(row, own)])
    sections.append(and_more(conflicts.height, _CONFLICTS, " conflicts (see --format json)", 0))
    sections.append([_HELD] * bool(radii["shares_held"].any()))
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _name(row: dict[str, Any]) -> list[str]:
    return [clipped(row["target"]), subgroup(row["given"]), row["outcome"]]


def _argument(conflict: dict[str, Any]) -> list[str]:
    items, tolerance = conflict["estimates"], figure(conflict["tolerance"])
    rules = [printable(f"  The spec requires {rule}.") for rule in conflict["rules"][:_LINES]]
    if not items or items[0]["limit"] is None:
        rows = [[*_name(item), figure(item["value"]), lines_of(item["rows"])] for item in items[:_LINES]]
        return [
            *rules,
            f"  No population is within {tolerance} of all of these:",
            *table(rows, indent=4),
            *and_more(len(items), _LINES, indent=4),
        ]
    first, *others = items
    side = "at most" if first["limit"] < first["value"] else "at least"
    rows = [
        [
            *_name(item),
            figure(item["value"]),
            "whatever its share" if item["at_limit"] is None else f"moved to {figure(item['at_limit'])}",
            lines_of(item["rows"]) or "filled in",
        ]
        for item in others[:_LINES]
    ]
    claim = f"{' '.join(filter(None, [first['target'], first['outcome']]))} for {subgroup(first['given'])}"
    stated = (
        f"is {side} {figure(first['limit'])}, but is stated as {figure(first['value'])} "
        f"({lines_of(first['rows']) or 'filled in'})."
    )
    lead = [
        f"  Even with each of these moved by up to {tolerance} in its favour,",
        *table(rows, indent=4),
        *and_more(len(others), _LINES, indent=4),
    ]
    return [*rules, *(lead if others else []), printable(f"  {claim} {stated}")]


def _suspects(conflict: dict[str, Any], suspects: pl.DataFrame) -> list[str]:
    changes, count = counted(conflict["changes"], "change"), conflict["explanations"]
    if not count:
        return [f"  It takes at least {changes} to make the rest consistent: too many to search for exactly."]
    head = f"  {changes} would make the rest consistent:"
    if count > 1:
        head = (
            f"  {count:,} explanations of {changes} each are equally small. Those that leave the smallest "
            f"radius come first:"
        )
    rows = [
        [
            f"{row['explanation']}.",
            *_name(row),
            f"{figure(row['value'])} to {figure(row['fits'])}",
            f"leaves {figure(row['remaining'])}",
            lines_of(row["rows"]),
        ]
        for row in suspects.head(_LINES).iter_rows(named=True)
    ]
    return [head, *table(rows, indent=4), *and_more(suspects.height, _LINES, indent=4)]


def bounds_text(runs: pl.DataFrame, bounds: RunFrame) -> str:
    if bounds.frame.is_empty():
        return "Every subgroup has an estimate. To bound one anyway, use --given.\n"
    rows = [
        [*_name(row), figure(row["lower"]), figure(row["upper"]), figure(row["within"]), run_label(runs, run)]
        for run, row in zip(np.asarray(bounds.run[:_BOUNDS]).tolist(), bounds.frame.head(_BOUNDS).iter_rows(named=True))
    ]
    lines = table([["target", "given", "outcome", "lower", "upper", "estimates may move", ""], *rows], [3, 4], indent=0)
    lines += and_more(bounds.frame.height, _BOUNDS, " (see --format csv)", 0) + [_HELD] * bool(
        bounds.frame["shares_held"].any()
    )
    return "\n".join(lines) + "\n"
