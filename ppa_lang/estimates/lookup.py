"""Finds the estimate to use for a subgroup, among its wordings."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, join, number, offsets, spans
from ppa_lang.estimates.averaging import mean_by

ABSENT = -1


class Lookup:
    """Estimates over [question, entry, column]. Questions with one key are wordings of the same thing.

    `table` has a row for each question, then the mean for each key that has several, and last a row of NaN.
    """

    def __init__(
        self, key: Ints, keys: int, value: Floats, wordings: Ints, sources: Callable[[], tuple[Ints, Ints]]
    ) -> None:
        self.key, self.wordings, self._sources = key, wordings, sources
        self.questions, self.columns = len(key), value.shape[-1]
        self._several = np.flatnonzero(np.bincount(key, minlength=keys)[key] > 1)
        self._pool, first = number(key[self._several])
        means = mean_by(self._pool, value[self._several], len(first))
        self.table: Floats = np.concatenate([value, means, np.full((1, *value.shape[1:]), np.nan)])
        self.any_wording = self.by_key(np.ones(len(key), np.bool_), keys)
        self.any_wording[key[self._several]] = len(key) + self._pool
        self._question_of_row = np.concatenate([np.arange(len(key)), self._several[first], [0]])

    def by_key(self, chosen: Mask, keys: int) -> Ints:
        """For each key, its first chosen question."""
        return first_at(np.where(chosen, self.key, ABSENT), keys)

    def rows(self, table_rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """The input rows behind some cells of the table: whose each is, and the row."""
        own = np.flatnonzero((table_rows >= 0) & (table_rows < self.questions))
        pooled, member = join(table_rows - self.questions, self._pool)
        owner = np.concatenate([own, pooled])
        slot = np.concatenate([table_rows[own], self._several[member]]) * self.columns + columns[owner]
        start, origins = self._rows_by_slot
        position, item = spans(start[slot], start[slot + 1] - start[slot])
        return owner[position], origins[item]

    @cached_property
    def _rows_by_slot(self) -> tuple[Ints, Ints]:
        """Where the rows of each [question, column] start, and the input rows in that order."""
        slots, origins = self._sources()
        counts = np.bincount(slots, minlength=self.questions * self.columns)
        return offsets(counts), origins[np.argsort(slots, kind="stable")]

    def wording(self, table_rows: Ints) -> Ints:
        """A mean of wordings goes by the first of them."""
        questions: Ints = self._question_of_row[table_rows]
        return self.wordings.take(questions, axis=0)


class Choice:
    """For each item, rows of a lookup's table in order of preference. Each column takes the first that it has."""

    def __init__(self, lookup: Lookup, candidates: Sequence[Ints]) -> None:
        self.lookup, self.candidates = lookup, candidates

    def values(self) -> Floats:
        first = self.candidates[-1]
        for candidate in self.candidates[-2::-1]:
            first = np.where(candidate == ABSENT, first, candidate)
        values = self.lookup.table[first]
        for candidate in self.candidates[1:]:
            items = np.flatnonzero((candidate != ABSENT) & (candidate != first))
            values[items] = np.where(np.isnan(values[items]), self.lookup.table[candidate[items]], values[items])
        return values

    def chosen(self, items: Ints, columns: Ints) -> Ints:
        rows = np.full(len(items), ABSENT)
        for candidate in reversed(self.candidates):
            there = ~np.isnan(self.lookup.table[candidate[items], 0, columns])
            rows[there] = candidate[items[there]]
        return rows


def first_at(places: Ints, size: int) -> Ints:
    """For each place, the first item that has it; `ABSENT` if none does."""
    first = np.full(size + 1, ABSENT)
    first[places[::-1]] = np.arange(len(places))[::-1]
    return first[:-1]
