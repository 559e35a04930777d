"""Ranks the values of one run column, such as the models. A *question* is a value of all the other run columns."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_lang import limits
from ppa_lang.audience import option
from ppa_lang.errors import LimitError
from ppa_lang.files.columns import distinct_rows, numbers
from ppa_lang.scores.metrics import Tallies

_DRAWS, _ENTRIES_AT_ONCE = 2_000, 2_000_000
LEAST_QUESTIONS = 10
"""With fewer, a bootstrap's intervals are far too narrow, so none is given."""
_LEVEL = 0.95
_TIED_DECIMALS = 12
"""Values are compared to so many decimals, so that the order of a sum does not break a tie."""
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
    is_whole: bool
    """Whether every model has a value for every target of every question."""


class _Answers(NamedTuple):
    """Over [subject of a question, model]."""

    total: Floats
    count: Floats  # type: ignore[assignment]
    question: Ints

    def where(self, kept: Mask) -> _Answers:
        return _Answers(self.total * kept, self.count * kept, self.question)

    def of_models(self, models: Ints) -> _Answers:
        return _Answers(self.total[:, models], self.count[:, models], self.question)

    @property
    def value(self) -> Floats:
        return ratio(self.total.sum(axis=0), self.count.sum(axis=0))

    def by_question(self) -> tuple[Floats, Floats]:
        """The totals and counts of the questions that have any."""
        total, count = (add_by(self.question, each, self.question.max(initial=-1) + 1) for each in self[:2])
        return total[count.any(axis=1)], count[count.any(axis=1)]


def rank(tallies: Tallies, runs: pl.DataFrame, columns: Sequence[str], lower_is_better: bool, seed: int) -> Ranking:
    model, names = distinct_rows(runs.select(columns), len(tallies.unsettled))
    if names.height > limits.RANKED:
        raise LimitError(f"{option('rank')}: {names.height:,} values are more than the limit of {limits.RANKED:,}")
    answers, sign = _answers(tallies, model, _in_order(runs.drop(columns), len(model))), -1 if lower_is_better else 1
    answered = answers.count > 0
    is_shared = np.asarray(answered[:, answered.any(axis=0)].all(axis=1) & answered.any())
    used = answers.where(is_shared[:, None]) if is_shared.any() else answers
    best = np.argsort(-sign * used.value, kind="stable")
    pairs = pl.DataFrame(list(_pairs(answers.of_models(best), seed)), _PAIR, orient="row").fill_nan(None)
    pairs = pairs.with_columns(supported=((pl.col("low") > 0) | (pl.col("high") < 0)).fill_null(False))
    table = _table(used.of_models(best), sign, seed).with_columns(better_than=_beaten(pairs, sign, len(best)))
    shared, questions = (len(np.unique(answers.question[each])) for each in (is_shared, answered.any(axis=1)))
    is_whole = not (answered.any(axis=1) & ~is_shared).any()
    return Ranking(names[best] if names.width else names, table, pairs, shared, questions, is_whole)


def _in_order(labels: pl.DataFrame, runs: int) -> Ints:
    """Numbers the runs by these columns, so that the draws do not depend on the order of the dump's rows."""
    label, distinct = distinct_rows(labels, runs)
    if not labels.width:
        return label
    place: Ints = np.argsort(distinct.select(pl.arg_sort_by(distinct.columns)).to_series().to_numpy())
    return place[label]


def _answers(tallies: Tallies, model: Ints, question: Ints) -> _Answers:
    """Where the run columns tell too few questions apart, each target in them is a question of its own."""
    models, subjects = int(model.max()) + 1, int(tallies.subject.max(initial=0)) + 1
    keys, row = np.unique(question[tallies.run] * subjects + tallies.subject, return_inverse=True)
    total, count = (
        add_by(row * models + model[tallies.run], each, len(keys) * models).reshape(-1, models)
        for each in (tallies.total, tallies.count)
    )
    return _Answers(total, count, keys // subjects if question.max() + 1 >= LEAST_QUESTIONS else np.arange(len(keys)))


def _table(answers: _Answers, sign: int, seed: int) -> pl.DataFrame:
    total, count = answers.by_question()
    (low, high), questions = _intervals(_drawn(total, count, seed)), np.count_nonzero(count, axis=0)
    ordered = -sign * answers.value.round(_TIED_DECIMALS)
    table = {
        "rank": 1 + np.searchsorted(ordered, ordered),
        "value": numbers(answers.value),
        "low": numbers(np.where(questions >= LEAST_QUESTIONS, low, np.nan)),
        "high": numbers(np.where(questions >= LEAST_QUESTIONS, high, np.nan)),
        "questions": questions,
    }
    return pl.DataFrame(table)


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


def _pairs(answers: _Answers, seed: int) -> Iterator[tuple[int, int, int, float, float, float]]:
    """Each two models' difference, with its interval. Those that share the same questions share their draws."""
    answered, (ones, others) = answers.count > 0, np.triu_indices(answers.total.shape[1], 1)
    packed, by_questions = np.packbits(answered, axis=0).T, dict[bytes, list[int]]()
    for pair, (one, other) in enumerate(zip(ones, others)):
        by_questions.setdefault((packed[one] & packed[other]).tobytes(), []).append(pair)
    for pairs in by_questions.values():
        shared = answered[:, ones[pairs[0]]] & answered[:, others[pairs[0]]]
        models, (one, other) = np.unique([ones[pairs], others[pairs]], return_inverse=True)
        own = answers.of_models(models).where(shared[:, None])
        total, count = own.by_question()
        draws, sizes = _drawn(total, count, seed), [len(count)] * len(pairs)
        ends = np.round(_intervals(draws[:, one] - draws[:, other]), _TIED_DECIMALS)
        yield from zip(models[one].tolist(), models[other].tolist(), sizes, own.value[one] - own.value[other], *ends)


def _beaten(pairs: pl.DataFrame, sign: int, models: int) -> pl.Series:
    beaten: list[list[int]] = [[] for _ in range(models)]
    for one, other, difference in pairs.filter("supported").select("one", "other", "difference").iter_rows():
        winner, loser = (one, other) if sign * difference > 0 else (other, one)
        beaten[winner].append(loser)
    return pl.Series([sorted(each) for each in beaten], dtype=pl.List(pl.Int64))
