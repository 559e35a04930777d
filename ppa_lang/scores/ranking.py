"""Ranks the values of one run column, such as the models. A *question* is a value of all the other run columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, add_by, ratio
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.files.columns import distinct_rows, numbers
from ppa_lang.scores.metrics import Tallies

_DRAWS, _ENTRIES_AT_ONCE = 2_000, 2_000_000
LEAST_QUESTIONS = 10
"""With fewer, a bootstrap's intervals are far too narrow, so none is given."""
_LEVEL = 0.95
_PAIR: dict[str, Any] = dict.fromkeys(("one", "other", "questions"), pl.Int64)
_PAIR |= dict.fromkeys(("difference", "low", "high"), pl.Float64)


class Ranking(NamedTuple):
    names: pl.DataFrame
    """The ranked columns' values, the best first."""
    table: pl.DataFrame
    """For each of those: `rank`, `value`, `low`, `high`, `questions`, and the ranks that it is `better_than`."""
    pairs: pl.DataFrame
    """For each two, on the questions that they share."""
    shared: int
    questions: int
    """How many questions all of them answered, and any. If some are shared, the table is over just those."""


def rank(tallies: Tallies, runs: pl.DataFrame, columns: Sequence[str], lower_is_better: bool, seed: int) -> Ranking:
    model, names = distinct_rows(runs.select(columns), len(tallies.total))
    question, models = distinct_rows(runs.drop(columns), len(tallies.total))[0], max(names.height, 1)
    if models > limits.RANKED:
        raise LimitError(f"--rank: {models:,} values are more than the limit of {limits.RANKED:,} to rank")
    questions = int(question.max()) + 1
    total, count = (
        add_by(question * models + model, each, questions * models).reshape(-1, models) for each in tallies[:2]
    )
    # The draws must not depend on the order of the dump's rows.
    order = _in_order(runs.drop(columns), question)
    total, count = total[order], count[order]
    is_shared = (count > 0)[:, count.any(axis=0)].all(axis=1) & count.any()
    used = np.asarray(is_shared | ~is_shared.any())[:, None] & (count > 0)
    value, sign = ratio((total * used).sum(axis=0), (count * used).sum(axis=0)), -1 if lower_is_better else 1
    best = np.argsort(-sign * value, kind="stable")
    total, count, used, value = total[:, best], count[:, best], used[:, best], value[best]
    low, high = _intervals(_drawn((total * used)[used.any(axis=1)], (count * used)[used.any(axis=1)], seed))
    pairs = pl.DataFrame(list(_pairs(total, count, seed)), _PAIR, orient="row").fill_nan(None)
    pairs = pairs.with_columns(supported=((pl.col("low") > 0) | (pl.col("high") < 0)).fill_null(False))
    enough = used.sum(axis=0) >= LEAST_QUESTIONS
    table = {
        "rank": 1 + np.searchsorted(-sign * value.round(12), -sign * value.round(12)),
        "value": numbers(value),
        "low": numbers(np.where(enough, low, np.nan)),
        "high": numbers(np.where(enough, high, np.nan)),
        "questions": used.sum(axis=0),
        "better_than": _beaten(pairs, sign, models),
    }
    answered = int(count.any(axis=1).sum())
    return Ranking(names[best] if names.width else names, pl.DataFrame(table), pairs, int(is_shared.sum()), answered)


def _in_order(labels: pl.DataFrame, question: Ints) -> Ints:
    if not labels.width:
        return np.zeros(1, np.int64)
    own = labels[np.unique(question, return_index=True)[1]].cast(pl.String)
    return own.select(pl.arg_sort_by(own.columns)).to_series().to_numpy()


def _drawn(total: Floats, count: Floats, seed: int) -> Floats:
    """Over [draw, model], its value with the questions drawn again. All models get the same draws."""
    random, questions = np.random.default_rng(seed), len(total)
    if questions < LEAST_QUESTIONS:
        return np.full((1, total.shape[1]), np.nan)
    draws = []
    for part in np.array_split(np.arange(_DRAWS), min(1 + _DRAWS * questions // _ENTRIES_AT_ONCE, _DRAWS)):
        drawn = random.integers(questions, size=(len(part), questions)) + questions * np.arange(len(part))[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
        draws.append(ratio(times @ total, times @ count))
    return np.vstack(draws)


def _intervals(draws: Floats) -> tuple[Floats, Floats]:
    """For each column. A draw may lack a model that answered few questions."""
    ends, known = np.full((2, draws.shape[1]), np.nan), ~np.isnan(draws).all(axis=0)
    if known.any():
        ends[:, known] = np.nanquantile(draws[:, known], [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
    return ends[0], ends[1]


def _pairs(total: Floats, count: Floats, seed: int) -> Iterator[tuple[int, int, int, float, float, float]]:
    """Each two models' difference, with its interval. Those that share the same questions share their draws."""
    ones, others = np.triu_indices(total.shape[1], 1)
    answered, by_questions = np.packbits(count > 0, axis=0).T, dict[bytes, list[int]]()
    for pair, (one, other) in enumerate(zip(ones, others)):
        by_questions.setdefault((answered[one] & answered[other]).tobytes(), []).append(pair)
    for pairs in by_questions.values():
        shared = (count[:, ones[pairs[0]]] > 0) & (count[:, others[pairs[0]]] > 0)
        models, (one, other) = np.unique([ones[pairs], others[pairs]], return_inverse=True)
        own = total[shared][:, models], count[shared][:, models]
        value, draws = ratio(own[0].sum(axis=0), own[1].sum(axis=0)), _drawn(*own, seed)
        ends = np.round(_intervals(draws[:, one] - draws[:, other]), 12)
        sizes = [int(shared.sum())] * len(pairs)
        yield from zip(models[one].tolist(), models[other].tolist(), sizes, value[one] - value[other], *ends)


def _beaten(pairs: pl.DataFrame, sign: int, models: int) -> pl.Series:
    beaten: list[list[int]] = [[] for _ in range(models)]
    for one, other, difference in pairs.filter("supported").select("one", "other", "difference").iter_rows():
        winner, loser = (one, other) if sign * difference > 0 else (other, one)
        beaten[winner].append(loser)
    return pl.Series([sorted(each) for each in beaten], dtype=pl.List(pl.Int64))
