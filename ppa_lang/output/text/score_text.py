"""Scores and their ranking, for a person."""

from ppa_lang.audience import option
from ppa_lang.output.text.columns import table
from ppa_lang.output.text.layout import and_more, as_page, figure, run_label, see, stretches
from ppa_lang.scores.ranking import LEAST_QUESTIONS, Ranking
from ppa_lang.scores.score_tables import ScoreTables
from ppa_lang.text import counted

_RUNS, _RANKED = 20, 50
_LOCAL = ("split", "order", "distance")
_MEANINGS = {
    "consistent": "the share of runs that are consistent",
    "split": "the share of split checks passed",
    "order": "the share of order checks passed",
    "distance": "the mean distance of the local checks",
    "radius": "the least tolerance at which a population has every figure",
    "arbitrage": "the log score that a trader is sure to gain",
}


def score_text(scores: ScoreTables) -> str:
    values, direction = scores.rows.frame["value"], "Lower" if scores.lower_is_better else "Higher"
    head = [f"{scores.metric.capitalize()}: {_MEANINGS[scores.metric]}. {direction} is better."]
    if scores.overall is not None:
        head.append(f"{figure(scores.overall)} over {counted(values.count(), 'run')}")
    body = _ranking(scores.ranked) if scores.ranked else _runs(scores)
    return as_page([head, body, score_notes(scores)])


def score_notes(scores: ScoreTables) -> list[str]:
    lacking = scores.rows.frame["value"].null_count() - scores.unsettled
    advice = f" Try {option('metric', 'consistent')}, radius or arbitrage." if scores.metric in _LOCAL else ""
    longer = f"Try {option('effort', 4)}."
    notes = (
        (lacking, f"No value for {counted(lacking, 'run')}, with nothing that this metric measures.{advice}"),
        (scores.unsettled, f"No value for {counted(scores.unsettled, 'run')}, as none was proved. {longer}"),
        (scores.invalid.height, f"{counted(scores.invalid.height, 'invalid row')} skipped."),
    )
    return [note for count, note in notes if count]


def _runs(scores: ScoreTables) -> list[str]:
    values = scores.rows.frame.with_row_index().drop_nulls()
    if not scores.run_labels.width or values.is_empty():
        return []
    worst = values.sort("value", descending=scores.lower_is_better, maintain_order=True).head(_RUNS)
    rows = [[figure(value), run_label(scores.run_labels, run)] for run, value in worst.iter_rows()]
    return ["Runs, the worst first", *table(rows), *and_more(values.height, _RUNS, see("--format csv", "`runs`"))]


def _ranking(ranked: Ranking) -> list[str]:
    rows = [["", *ranked.names.columns, "value", "95% interval", "questions", "better than"]]
    for place, row in enumerate(ranked.table.head(_RANKED).iter_rows(named=True)):
        interval = "" if row["low"] is None else f"{figure(row['low'])} to {figure(row['high'])}"
        beaten = ", ".join(stretches(each + 1 for each in row["better_than"]))
        rows.append(
            [f"{place + 1}.", *ranked.names.row(place), figure(row["value"]), interval, f"{row['questions']:,}", beaten]
        )
    rest = and_more(ranked.table.height, _RANKED, see("--format csv", "`ranking`"))
    lines = [*table(rows, [0, len(rows[0]) - 2]), *rest, ""]
    if not ranked.shared:
        lines.append(
            "No question has a value for all of them, so each value is over its own. They may not be comparable."
        )
    elif not ranked.is_whole:
        lines.append(
            f"The values are over what all of them answered, in {ranked.shared:,} of {ranked.questions:,} questions."
        )
    if ranked.table["low"].has_nulls():
        lines.append(f"An interval or a comparison needs at least {LEAST_QUESTIONS} questions.")
    if ranked.table["low"].count() or ranked.pairs["low"].count():
        lines.append(
            "`better than` lists the rows that this one beats by more than chance (a paired bootstrap at 95%)."
        )
    if any(beaten < place for place, row in enumerate(ranked.table["better_than"]) for beaten in row):
        lines.append("Two of them may share more questions than all do, so a row can be better than one above it.")
    return lines
