"""Repaired arrays back to the rows of a dump."""

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask
from ppa_lang.estimates.averaging import average_by, mean_by
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import Filled, RunFrame, filled_outcomes, filled_shares
from ppa_lang.files.columns import numbers
from ppa_lang.files.wordings import wording_texts
from ppa_lang.repairs.stages import Repaired
from ppa_lang.repairs.tolerances import FLOAT_NOISE


def values_by_row(repaired: Repaired) -> tuple[Floats, Mask]:
    """For each row of the dump, its repaired value, and whether its run's target was repaired."""
    rows, shares = repaired.estimates.dump.rows, repaired.estimates.shares
    value, done = np.empty(len(rows.run)), np.empty(len(rows.run), np.bool_)
    value[shares.answers.rows] = repaired.shares.ravel()[shares.slot]
    done[shares.answers.rows] = repaired.population.solved[rows.run[shares.answers.rows]]
    for panel, (values, columns) in zip(repaired.estimates.panels, repaired.panels):
        layout = panel.layout
        value[layout.rows] = values.transpose(0, 2, 1).ravel()[layout.slot_entry]
        done[layout.rows] = np.tile(columns, len(layout.wording))[layout.slot]
    return value, done


def repaired_rows(repaired: Repaired) -> RunFrame:
    """A row for each distinct question, where it first stood; each filled-in entry follows a row of its set."""
    dump, rows = repaired.estimates.dump, repaired.estimates.dump.rows
    value, done = values_by_row(repaired)
    value, elicited = _by_question(repaired.estimates, value)
    first, extras = dump.asked[1], _extra_rows(repaired)
    if not done.all():
        kept = done[first]
        first, value, elicited = first[kept], value[kept], elicited[kept]

    beside = np.concatenate([first, *(extra[0] for extra in extras)])
    spelling = (
        dump.spelling
        if len(first) == dump.spelling.height and not rows.known.any()
        else dump.spelling[rows.origin[first]]
    )
    own = spelling.with_columns(value=numbers(value), elicited=numbers(elicited))
    frame = pl.concat([own, *(extra[1].cast(own.schema) for extra in extras)])
    if len(beside) > len(first):
        order = np.argsort(beside, kind="stable")
        beside, frame = beside[order], frame[order]
    frame = frame.with_columns(change=pl.col("value") - pl.col("elicited"))
    return RunFrame(rows.run[beside], frame)


def _by_question(estimates: Estimates, value: Floats) -> tuple[Floats, Floats]:
    """From each row's repaired value, each distinct question's repaired and elicited value."""
    dump, rows = estimates.dump, estimates.dump.rows
    item, first = dump.asked
    elicited = rows.value
    if len(first) < len(item):
        # A known share stands as elicited only where the dump has no answer of its own.
        answers = np.where(rows.known & ~rows.known[first][item], np.nan, elicited)
        elicited = average_by(dump.options.average, item, answers, len(first), estimates.is_fraction)
        value = mean_by(item, value, len(first))
    if dump.margins is not None:
        # What was said of a figure with an interval is the nearest point of that.
        half_width = mean_by(item, dump.margins.half_width[rows.origin], len(first))
        elicited = np.where(half_width > 0, np.clip(value, elicited - half_width, elicited + half_width), elicited)
    return np.where(np.abs(value - elicited) <= FLOAT_NOISE * np.abs(elicited), elicited, value), elicited


def _extra_rows(repaired: Repaired) -> list[tuple[Ints, pl.DataFrame]]:
    """The rows that the dump does not have, each with the row of the dump that it follows."""
    estimates = repaired.estimates
    extras = [_extra_shares(repaired)] if len(estimates.shares.filled_slot) else []
    if len(repaired.vanished[1]):
        extras.append(_vanished(repaired))
    for panel, (values, done) in zip(estimates.panels, repaired.panels):
        if len(panel.completed):
            filled = filled_outcomes(estimates, panel)
            unasked = ~np.isin(panel.completed, panel.layout.slot_entry)
            extras.append(_extra(filled, values, np.flatnonzero(unasked & done[filled.index[2]])))
    return extras


def _extra(filled: Filled, values: Floats, kept: Ints) -> tuple[Ints, pl.DataFrame]:
    value = values[filled.index][kept]
    return filled.beside[kept], filled.spelling[kept].with_columns(
        value=numbers(value), elicited=pl.lit(None, pl.Float64)
    )


def _extra_shares(repaired: Repaired) -> tuple[Ints, pl.DataFrame]:
    shares, filled = repaired.estimates.shares, filled_shares(repaired.estimates)
    unasked = ~np.isin(np.ravel_multi_index(filled.index, repaired.shares.shape), shares.slot)
    extra = _extra(filled, repaired.shares, np.flatnonzero(unasked & repaired.population.solved[filled.index[1]]))
    if shares.known.any() or repaired.population.links is not None:
        return _without_twins(extra, repaired)
    return extra


def _vanished(repaired: Repaired) -> tuple[Ints, pl.DataFrame]:
    (wordings, runs), dump = repaired.vanished, repaired.estimates.dump
    last_row = np.zeros(dump.run_count, np.int64)
    last_row[dump.rows.run] = np.arange(len(dump.rows.run))
    outcome = wording_texts(repaired.estimates.graph.space, wordings)
    columns = {"target": "share", "given": "", "outcome": outcome, "value": 0.0}
    return last_row[runs], pl.DataFrame(columns).with_columns(elicited=pl.lit(None, pl.Float64))


def _without_twins(extra: tuple[Ints, pl.DataFrame], repaired: Repaired) -> tuple[Ints, pl.DataFrame]:
    """The dump's shares and the known ones, or the counts within two bases, may each fill in or state one question."""
    dump, (beside, frame) = repaired.estimates.dump, extra
    stated = repaired.estimates.shares.answers.rows
    both = pl.concat([dump.spelled(dump.rows.origin[stated]), frame.select(dump.spelling.columns)])
    keys = both.select(
        pl.all().fill_null("").str.replace_all(r"\s", "").str.to_lowercase(),
        run=dump.rows.run[np.concatenate([stated, beside])],
    )
    kept = keys.to_struct().is_first_distinct()[len(stated) :]
    return beside[kept.to_numpy()], frame.filter(kept)
