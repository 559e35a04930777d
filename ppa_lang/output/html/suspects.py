"""The conflicts and suspects of the worst runs, as rows for the page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ppa_lang.checks.checker import Checked, run_checks
from ppa_lang.diagnosis.diagnosis import DiagnosisTables
from ppa_lang.errors import DumpError, LimitError
from ppa_lang.estimates.estimates import averaged
from ppa_lang.language.spec import SIZES
from ppa_lang.output.html.wordings import as_listed
from ppa_lang.output.text.diagnosis_text import effect_of_changes
from ppa_lang.output.text.layout import lines_of
from ppa_lang.text import counted, printable

MOST_RUNS, _MOST_CASES, _MOST_ROWS = 5, 8, 24
_MOST_SUBGROUPS = 800
"""Past this a diagnosis takes longer than the rest of the report."""

Row = dict[str, Any]
Part = tuple[str, list[Row]]


def diagnoses(checked: Checked, runs: Sequence[int]) -> Iterator[Row]:
    """Each has its `run`, the `targets` that it is about, and `parts`: sentences, each with the rows of a table."""
    dump, graph = checked.estimates.dump, checked.estimates.graph
    if not runs or len(graph.rows) > _MOST_SUBGROUPS:
        return
    try:
        own = averaged(graph, replace(dump, rows=dump.rows.take(np.isin(dump.rows.run, runs))))
        conflicts, suspects = DiagnosisTables(run_checks(own, checked.given_tolerance, checked.leeway)).explain(
            _MOST_CASES
        )
    except DumpError, LimitError:
        return
    of_case: dict[tuple[int, str, str | None], list[Row]] = {}
    for run, row in zip(suspects.run.tolist(), suspects.frame.iter_rows(named=True)):
        of_case.setdefault((run, row["explains"], row["option"]), []).append(row)
    for run, conflict in zip(conflicts.run.tolist(), conflicts.frame.iter_rows(named=True)):
        targets = {
            conflict["target"],
            *(each["target"] for each in conflict["estimates"] if each["target"] not in SIZES),
        }
        changes = of_case.pop((run, conflict["target"], conflict["outcome"]), [])
        parts = [
            _conflict(conflict),
            _changes(changes, effect_of_changes(conflict)) if changes else _no_changes(conflict),
        ]
        yield {"run": run, "targets": [*map(printable, sorted(targets))], "parts": parts}
    for (run, target, _), changes in of_case.items():
        yield {"run": run, "targets": [printable(target)], "parts": [_changes(changes, "clear the violated checks")]}


def _conflict(conflict: Row) -> Part:
    rules = "".join(f" and keep the rule `{each}`" for each in conflict["rules"][:_MOST_ROWS])
    sentence = f"No population can have all of these figures{rules}, even if each may be off by the tolerance."
    return _part(sentence, conflict["estimates"])


def _changes(changes: list[Row], effect: str) -> Part:
    ways = len({each["explanation"] for each in changes})
    sentence = f"The suspects: {counted(len(changes) // ways, 'change')} would {effect}."
    if ways > 1:
        sentence += f" There are {ways:,} ways to do so, each with its number."
    return _part(sentence, changes)


def _no_changes(conflict: Row) -> Part:
    if not conflict["changes"]:
        return _part("No change of the estimates can mend this: the known shares or the rules are at fault.", [])
    return _part(f"It takes at least {counted(conflict['changes'], 'change')}. Start with the figures above.", [])


def _part(sentence: str, rows: list[Row]) -> Part:
    if len(rows) > _MOST_ROWS:
        sentence += f" These are the first {_MOST_ROWS} of {len(rows):,} rows."
    return printable(sentence), [*map(_figure, rows[:_MOST_ROWS])]


def _figure(row: Row) -> Row:
    target, given, outcome = as_listed(row["target"], row["given"], row["outcome"] or "")
    texts = {"target": printable(target), "outcome": printable(outcome), "lines": printable(lines_of(row["rows"]))}
    fits = row.get("fits") if math.isfinite(row.get("fits") or 0) else None
    return {"way": row.get("explanation"), "given": given, "stated": row["value"], "fits": fits} | texts
