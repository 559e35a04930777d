"""Checks, scores and levels as frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, add_by, number, ratio
from ppa_lang.checks.block import KINDS, PASSED, REASONS, SKIPPED, VIOLATED, Block, Columns, Terms, in_listed_order
from ppa_lang.checks.checker import Checked
from ppa_lang.checks.levels import aggregates, table_totals
from ppa_lang.estimates.estimates import Estimates
from ppa_lang.estimates.listing import RunFrame
from ppa_lang.files.columns import grouped, numbers, texts, vectors
from ppa_lang.files.wordings import wording_texts

_STATUSES = ["", "passed", "violated", *["skipped"] * len(REASONS)]


def _tally(status: Ints) -> Ints:
    """For each column, how many checks passed, were violated and were skipped."""
    masks = status == PASSED, status == VIOLATED, status >= SKIPPED
    return np.column_stack([np.count_nonzero(each, axis=0) for each in masks])


def score_frame(checked: Checked, group_of_run: Ints) -> RunFrame:
    """Scores, added up over the runs of each group."""
    blocks = checked.blocks
    group = np.concatenate([group_of_run[block.columns.run] for block in blocks])
    target = np.concatenate([block.columns.target for block in blocks])
    kind = np.concatenate([np.full(len(block.columns.run), KINDS.index(block.kind)) for block in blocks])
    counts = np.concatenate([_tally(block.status) for block in blocks])
    score, first = number(group, target, kind)
    counts = add_by(score, counts, len(first)).astype(np.int64)
    order = np.lexsort((kind[first], in_listed_order(target[first]), group[first]))
    order = order[counts[order].any(axis=1)]
    (passed, violated, skipped), first = counts[order].T, first[order]
    frame = {
        "target": checked.estimates.target_names.gather(target[first]),
        "kind": texts(list(KINDS), kind[first]),
        "passed": passed,
        "total": passed + violated,
        "skipped": skipped,
        "score": numbers(ratio(passed, passed + violated)),
    }
    return RunFrame(group[first], pl.DataFrame(frame))


def check_frame(estimates: Estimates, places: Sequence[tuple[Block, Ints]], with_terms: bool = False) -> RunFrame:
    """The checks at these flat places of these blocks, by run, target and kind."""
    chosen = [(block, place // block.status.shape[1], place % block.status.shape[1]) for block, place in places]
    frames = [_block_frame(estimates, *each, with_terms) for each in chosen]
    run = np.concatenate([block.columns.run[columns] for block, _, columns in chosen])
    target = np.concatenate([block.columns.target[columns] for block, _, columns in chosen])
    kind = np.concatenate([np.full(len(checks), KINDS.index(block.kind)) for block, checks, _ in chosen])
    order = np.lexsort((kind, in_listed_order(target), run))
    return RunFrame(run[order], pl.concat(frames, rechunk=True)[order])


def _block_frame(estimates: Estimates, block: Block, checks: Ints, columns: Ints, with_terms: bool) -> pl.DataFrame:
    space, status = estimates.graph.space, block.status[checks, columns]
    evidence = block.evidence(checks, columns)
    terms, made = evidence.terms, status < SKIPPED
    frame = {
        "target": estimates.target_names[block.columns.target[columns]],
        "outcome": estimates.outcome_names(block.columns.target[columns], block.columns.option[columns]),
        "kind": pl.repeat(block.kind, len(checks), eager=True),
        "given": wording_texts(space, evidence.given),
        "split": texts([split.name for split in space.splits], block.split[checks]),
        "rule": pl.repeat(block.rule, len(checks), dtype=pl.String, eager=True),
        "discrepancy": numbers(np.where(made, block.distance[checks, columns], np.nan)),
        "tolerance": block.columns.tolerance[columns],
        "status": texts(_STATUSES, status),
        "reason": texts(list(REASONS), status - SKIPPED),
        "stated": vectors(evidence.stated),
        "implied": vectors(evidence.implied),
        "rows": _places(
            estimates,
            np.concatenate([each.check[each.rows[0]] for each in terms]),
            np.concatenate([each.rows[1] for each in terms]),
            len(checks),
        ),
    }
    if with_terms:
        check = np.concatenate([each.check for each in terms])
        order = np.argsort(check, kind="stable")
        listed = pl.concat([_term_frame(estimates, each) for each in terms])[order]
        frame["terms"] = grouped(listed.to_struct(), check[order], len(checks))
    return pl.DataFrame(frame)


def _term_frame(estimates: Estimates, terms: Terms) -> pl.DataFrame:
    count = len(terms.check)
    return pl.DataFrame(
        {
            "role": pl.repeat(terms.role, count, eager=True),
            "given": wording_texts(estimates.graph.space, terms.wording),
            "weight": numbers(np.full(count, np.nan) if terms.weight is None else terms.weight),
            "value": vectors(terms.value),
            "rows": _places(estimates, *terms.rows, count),
        }
    )


def _places(estimates: Estimates, owner: Ints, rows: Ints, owners: int) -> pl.Series:
    """For each owner, its distinct rows in order, as `file:line`."""
    width = len(estimates.dump.origins.line)
    keys = np.sort(owner.astype(np.int64) * width + rows)
    owner, rows = np.divmod(keys[np.diff(keys, prepend=-1) > 0], width)
    return grouped(estimates.dump.origins.places(rows), owner, owners)


_LEVELS: dict[str, Any] = {
    "target": pl.String,
    "outcome": pl.String,
    "tree": pl.String,
    "level": pl.Int64,
    "aggregate": pl.List(pl.Float64),
    "discrepancy": pl.Float64,
}


def level_frame(checked: Checked) -> RunFrame:
    estimates, frames, keys = checked.estimates, [pl.DataFrame(schema=_LEVELS)], [np.zeros((2, 0), np.int64)]

    def add(columns: Columns, tree: str, depth: int, value: Floats, distance: Floats) -> None:
        names = estimates.target_names.gather(columns.target), estimates.outcome_names(columns.target, columns.option)
        cells = *names, tree, depth, vectors(value.T), numbers(distance)
        frames.append(pl.DataFrame(dict(zip(_LEVELS, cells)), schema=_LEVELS))
        keys.append(np.stack([columns.target, columns.run]))

    for breakdown in checked.breakdowns:
        for level, value, distance, *_ in aggregates(breakdown, checked.statements):
            add(breakdown.columns, level.tree, level.depth, value, distance)
        for split, at, value in table_totals(breakdown):
            add(breakdown.columns.take(at), split, 1, value, np.full(len(at), np.nan))
    key = np.hstack(keys)
    order = np.lexsort(key)
    return RunFrame(key[1, order], pl.concat(frames, rechunk=True)[order])
