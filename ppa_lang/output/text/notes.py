"""What became of the rows of a dump, for the end of a report."""

from typing import TYPE_CHECKING

from ppa_lang.checks.check_tables import CheckTables
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.output.text.columns import table, table_of_runs
from ppa_lang.output.text.layout import and_more, clipped, figure, run_label, subgroup
from ppa_lang.text import counted, listed, shown

if TYPE_CHECKING:
    from ppa_lang.repairs.repair_tables import RepairTables

_LISTED = 3


def reading_notes(result: CheckTables | RepairTables) -> list[str]:
    return [*_not_used(result), *_counts(result), *_filled(result), *_unreached(result)]


def _not_used(result: CheckTables | RepairTables) -> list[str]:
    reading, notes = result.reading, []
    if reading.invalid:
        notes.append(f"  {counted(reading.invalid, 'invalid row')} skipped:")
        rows = [[f"{file}:{line}", cause] for file, line, cause in result.invalid.head(_LISTED).iter_rows()]
        notes += [*table(rows, indent=4), *and_more(reading.invalid, _LISTED, indent=4)]
    if reading.unused:
        columns = f"{'columns' if len(reading.unused) > 1 else 'column'} {listed([*map(shown, reading.unused)])}"
        notes.append(f"  not read, as the spec has no such target: the {columns}")
    if silent := reading.silent_runs:
        names = [shown(run_label(result.runs, run)) if place < _LISTED else "" for place, run in enumerate(silent)]
        notes.append(f"  {counted(len(silent), 'run')} without a valid answer: {listed(names, at_most=_LISTED)}")
    return notes


def _counts(result: CheckTables | RepairTables) -> list[str]:
    reading = result.reading
    with_margins = reading.with_margins if isinstance(result, CheckTables) else 0
    fates = [
        (reading.repeats, "repeat", "averaged with another answer to the same question"),
        (with_margins, "figure", "with a margin: distances are what lies beyond it"),
        (reading.unanswered, "question", "without an answer"),
        (reading.incomplete, "row", "in distributions that lack several outcomes, which only the joint check uses"),
        (reading.replaced, "row", "replaced by the known shares"),
    ]
    return [f"  {counted(count, noun)} {fate}" for count, noun, fate in fates if count]


def _filled(result: CheckTables | RepairTables) -> list[str]:
    if not (count := result.filled_rows.frame.height):
        return []
    head = f"  {counted(count, 'absent entry', 'absent entries')} filled in, so that the sum is 1:"
    return [head, *_some(result, result.filled_rows, "value")]


def _unreached(result: CheckTables | RepairTables) -> list[str]:
    if not (count := result.unreached_rows.frame.height):
        return []
    is_checked = isinstance(result, CheckTables)
    fate = "only the joint check uses them" if is_checked else "kept as given unless their shares are known"
    head = f"  {counted(count, 'estimate')} that no tree or lattice of the spec reaches ({fate}):"
    return [head, *_some(result, result.unreached_rows, "row")]


def _some(result: CheckTables | RepairTables, entries: RunFrame, last: str) -> list[str]:
    rows = [
        [
            clipped(row["target"]),
            subgroup(row["given"]),
            row["outcome"],
            figure(row[last]) if last == "value" else row[last],
            run_label(result.runs, run),
        ]
        for run, row in zip(entries.run[:_LISTED].tolist(), entries.frame.head(_LISTED).iter_rows(named=True))
    ]
    return [*table_of_runs(rows, indent=4), *and_more(entries.frame.height, _LISTED, indent=4)]
