"""What reading a dump did that its author should know: entries filled in, and estimates that nothing reaches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, number
from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.panels import Panel
from ppa_lang.estimates.questions import SHARE
from ppa_lang.files.columns import numbers
from ppa_lang.files.wordings import wording_texts
from ppa_lang.language.names import Names


class Filled(NamedTuple):
    """Entries that were filled in: their places in an array of values, and a row of the dump beside each."""

    index: tuple[Ints, ...]  # type: ignore[assignment]
    beside: Ints
    spelling: pl.DataFrame


def filled_outcomes(estimates: Estimates, panel: Panel) -> Filled:
    layout = panel.layout
    slot, entry = np.divmod(panel.completed, layout.entries)
    wording, column = np.divmod(slot, len(layout.run))
    last_row = np.zeros(panel.miss.size, np.int64)
    if len(slot):
        last_row[layout.slot] = layout.rows
    spelling = estimates.dump.spelled(estimates.dump.rows.origin[last_row[slot]])
    return Filled(
        (wording, entry, column),
        last_row[slot],
        spelling.with_columns(outcome=estimates.outcome_names(layout.target[column], entry)),
    )


def filled_shares(estimates: Estimates) -> Filled:
    shares, space = estimates.shares, estimates.graph.space
    first = number(shares.filled_slot)[1]
    question, run = np.divmod(shares.filled_slot[first], shares.value.shape[1])
    beside = shares.filled_beside[first]
    kind, distinct = number(question)
    outcome, whole = (
        wording_texts(space, each[question[distinct]]).gather(kind)
        for each in (shares.questions.outcome, shares.wordings)
    )
    counted = pl.Series(shares.counted[question])
    spelling = estimates.dump.spelled(estimates.dump.rows.origin[beside]).with_columns(
        given=pl.when(counted).then(whole).otherwise("given"), outcome=pl.when(~counted).then(outcome)
    )
    return Filled((question, run), beside, spelling)


def with_runs(runs: pl.DataFrame, run: Ints, frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its rows' run columns in front. One whose name is taken gets the prefix `run_`."""
    return pl.DataFrame([*(c.gather(run).rename(f"run_{c.name}" if c.name in frame else c.name) for c in runs), *frame])


class RunFrame(NamedTuple):
    """A frame, and the run of each row."""

    run: Ints
    frame: pl.DataFrame


def run_columns(runs: pl.DataFrame, wanted: Sequence[str], keyword: str) -> list[str]:
    """The run columns that the option of this keyword names."""
    names, found = Names(runs.columns), {}
    for name in wanted:
        if (index := names.find(name)) is None:
            advice = f"Name the run columns with {option('by')}."
            raise OptionError(f"{option(keyword)}: {names.complaint(name, 'a run column')} {advice}")
        found[index] = names.known[index]
    return list(found.values())


def concatenated(parts: list[RunFrame]) -> RunFrame:
    """All the rows, run by run."""
    run = np.concatenate([part.run for part in parts])
    order = np.argsort(run, kind="stable")
    return RunFrame(run[order], pl.concat([part.frame for part in parts])[order])


def list_filled(estimates: Estimates) -> RunFrame:
    shares, parts = filled_shares(estimates), []
    own = np.flatnonzero(~estimates.dump.rows.known[shares.beside])
    as_shares = shares.spelling.with_columns(value=numbers(estimates.shares.value[shares.index]))
    whole = wording_texts(estimates.graph.space, estimates.shares.questions.given[shares.index[0]])
    counted = pl.Series(estimates.shares.counted[shares.index[0]])
    as_shares = as_shares.with_columns(
        target=pl.lit("share"),
        given=pl.when(counted).then(whole).otherwise("given"),
        outcome=pl.when(counted).then("given").otherwise("outcome"),
    )
    parts.append(RunFrame(shares.index[1][own], as_shares[own]))
    for panel in estimates.panels:
        filled = filled_outcomes(estimates, panel)
        frame = filled.spelling.with_columns(value=numbers(panel.value[filled.index]))
        parts.append(RunFrame(estimates.dump.rows.run[filled.beside], frame))
    run, frame = concatenated(parts)
    return RunFrame(run, frame.with_columns(pl.col("given", "outcome").fill_null("")))


def list_unreached(estimates: Estimates) -> RunFrame:
    """The first row of each estimate whose subgroup is in no tree or lattice."""
    dump, shares = estimates.dump, estimates.shares
    reached = np.any([view.reaches(shares.part) for view in estimates.graph.views.values()], axis=0) | shares.known
    found = [shares.answers.rows[~reached[shares.answers.question]]]
    for panel in estimates.panels:
        if not (reached := panel.layout.view.reaches(panel.subgroup)).all():
            found.append(panel.layout.rows[~reached[panel.layout.slot // len(panel.layout.run)]])
    rows = dump.rows.take(np.sort(np.concatenate(found)))
    rows = rows.take(~np.isnan(rows.value))
    target, outcome = dump.questions.target[rows.question], dump.questions.outcome[rows.question]
    rows = rows.take(number(rows.run, target, dump.questions.given[rows.question], outcome * (target == SHARE))[1])
    target = dump.questions.target[rows.question]
    frame = dump.spelled(rows.origin).select(
        target=estimates.target_names.gather(target),
        given=pl.col("given").fill_null(""),
        outcome=pl.when(pl.Series(target == SHARE)).then("outcome").otherwise(pl.lit("")),
        row=dump.origins.places(rows.origin),
    )
    return RunFrame(rows.run, frame)


@dataclass(frozen=True)
class Reading:
    """Counts of what became of a dump's rows."""

    rows: int
    runs: int
    """Those with an answer."""
    silent_runs: list[int]
    """The others, by their row in `runs`."""
    invalid: int
    """Rows left out by `skip_invalid`."""
    unanswered: int
    """Rows without a value."""
    repeats: int
    """Rows that were averaged with an earlier answer to the same question."""
    incomplete: int
    """Rows of distributions that lack too many outcomes to be used."""
    replaced: int
    """Rows whose shares the known ones replace."""
    with_margins: int
    """Figures with an interval, a margin of error, or noise that counts."""
    unused: list[str]
    """Columns of a wide dump that hold numbers, but are no target's."""


def summarise(estimates: Estimates, replaced: int) -> Reading:
    dump = estimates.dump
    own, answered = ~dump.rows.known, ~np.isnan(dump.rows.value)
    used = own & answered
    seen = np.zeros(len(dump.asked[1]), np.bool_)
    seen[dump.asked[0][used]] = True
    rows, answers, distinct = (int(np.count_nonzero(each)) for each in (own, used, seen))
    incomplete = sum(
        int((np.isnan(panel.miss.ravel()[panel.layout.slot]) & ~np.isnan(panel.answers)).sum())
        for panel in estimates.panels
        if panel.is_distribution
    )
    invalid = int((~dump.origins.valid).sum())
    silent = np.flatnonzero(np.bincount(dump.rows.run[used], minlength=dump.run_count) == 0).tolist()
    return Reading(
        rows=rows,
        runs=dump.run_count - len(silent),
        silent_runs=silent,
        invalid=invalid,
        unanswered=rows - answers,
        repeats=answers - distinct,
        incomplete=incomplete,
        replaced=replaced,
        with_margins=_with_margins(estimates),
        unused=dump.unused,
    )


def _with_margins(estimates: Estimates) -> int:
    shares = estimates.shares
    stated = [(shares.margins, shares.slot)] + [(each.margins, each.layout.places) for each in estimates.panels]
    return sum(int(np.count_nonzero(margins.room.ravel()[np.unique(places)])) for margins, places in stated if margins)
