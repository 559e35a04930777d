"""What each row asks: its target, subgroup and outcome, by number."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from ppa_arrays.grouping import Ints, number, number_rows
from ppa_lang.estimates.invalid import Origins
from ppa_lang.files.columns import Coded, coded, distinct_rows, texts
from ppa_lang.files.wordings import parse_wordings
from ppa_lang.graph.constraint_graph import ConstraintGraph
from ppa_lang.language.names import Names, suggestion
from ppa_lang.language.spec import SIZES, Target
from ppa_lang.text import shown

SHARE, COUNT = 0, 1
FIRST_TARGET = 2
"""Targets are numbered: `share`, `count`, then the spec's in order."""


@dataclass(frozen=True)
class Questions:
    """The distinct questions of a dump. Spellings that differ only in spaces or letter case are one question."""

    target: Ints
    given: Ints
    """A row of `wordings`."""
    outcome: Ints
    """One of the target's entries; for a share, a row of `wordings`."""
    wordings: Ints
    subgroups: Ints
    """Each wording's subgroup, as a row of states."""


def target_names(graph: ConstraintGraph) -> list[str]:
    return [*SIZES, *graph.spec.targets]


def read_questions(graph: ConstraintGraph, frame: pl.DataFrame, origins: Origins) -> tuple[Ints, Questions]:
    """Each row's question. Every distinct spelling is read once, however many rows have it."""
    spelling, distinct = distinct_rows(frame["target", "given", "outcome"], frame.height)
    reader = _Reader(graph, *map(coded, distinct))
    if reader.causes:
        rows = np.flatnonzero(reader.cause[spelling] >= 0)
        origins.reject(rows, texts(reader.causes, reader.cause[spelling[rows]]))
    columns = [np.where(reader.cause < 0, column, 0) for column in (reader.target, reader.given, reader.outcome)]
    question, first = number(*columns)
    questions = Questions(columns[0][first], columns[1][first], columns[2][first], reader.wordings, reader.subgroups)
    return question[spelling], questions


class _Reader:
    def __init__(self, graph: ConstraintGraph, target: Coded, given: Coded, outcome: Coded) -> None:
        self.space, self.targets = graph.space, list(graph.spec.targets.values())
        self.cause: Ints = np.full(len(target.codes), -1)
        self.causes: list[str] = []
        self.target = self._read_targets(Names(target_names(graph)), target)
        self.outcome = self._read_outcomes(outcome)

        shares = np.flatnonzero(self.target == SHARE)
        of_share, first = number(outcome.codes[shares])
        labels = pl.concat([pl.Series([""]), given.labels, outcome.labels[outcome.codes[shares[first]]]])
        text = coded(labels)
        wordings, causes = parse_wordings(self.space, text.labels)
        wording, first = number_rows(wordings)
        self.wordings = wordings[first]
        self.subgroups, exists = self.space.narrow(self.space.everyone(len(first)), self.wordings)
        for index in np.flatnonzero(~exists[wording]).tolist():
            causes[index] = f"the subgroup {shown(text.labels[index])} cannot exist: its conditions exclude each other"
        given_text, share_text = text.codes[1 + given.codes], text.codes[1 + len(given.labels) + of_share]
        self._reject_by(np.arange(len(given_text)), given_text, causes)
        self._reject_by(shares, share_text, causes)
        self.given, self.outcome[shares] = wording[given_text], wording[share_text]

        _, exists = self.space.narrow(self.subgroups[self.given[shares]], self.wordings[self.outcome[shares]])
        self._reject(shares[~exists], "this subgroup cannot exist: `given` and `outcome` exclude each other")
        self._check_within(graph)

    def _read_targets(self, names: Names, column: Coded) -> Ints:
        found = [names.find(label) for label in column.labels]
        causes = {
            index: names.complaint(label, "a target of the spec") if label.strip() else "the row has no target"
            for index, label in enumerate(column.labels)
            if found[index] is None
        }
        self._reject_by(np.arange(len(column.codes)), column.codes, causes)
        return np.array([-1 if index is None else index for index in found], np.int64)[column.codes]

    def _read_outcomes(self, column: Coded) -> Ints:
        index = np.flatnonzero(self.target > SHARE)
        pair, first = number(self.target[index], column.codes[index])
        names = cache(Names)
        entries, causes = np.zeros(len(first), np.int64), {}
        labels = column.labels[column.codes[index[first]]]
        for position, (number_, label) in enumerate(zip(self.target[index[first]].tolist(), labels)):
            target = self.targets[number_ - FIRST_TARGET] if number_ >= FIRST_TARGET else None
            known = names(target.entries if target else ("",))
            if (entry := known.find(label)) is None and label.endswith(".0"):
                # pandas writes the outcome 3 as 3.0 once any row leaves the column blank.
                entry = known.find(label.removesuffix(".0"))
            if entry is None:
                causes[position] = _outcome_complaint(label, target, known)
            entries[position] = entry or 0
        self._reject_by(index, pair, causes)
        outcome = np.zeros(len(self.target), np.int64)
        outcome[index] = entries[pair]
        return outcome

    def _check_within(self, graph: ConstraintGraph) -> None:
        for within, view in graph.views.items():
            if within:
                numbers = [FIRST_TARGET + n for n, target in enumerate(self.targets) if target.within == within]
                index = np.flatnonzero(np.isin(self.target, numbers))
                _, exists = self.space.narrow(self.subgroups[self.given[index]], np.tile(view.within, (len(index), 1)))
                where = shown(" & ".join(f"{split}={branch}" for split, branch in within))
                self._reject(index[~exists], f"this subgroup cannot exist: the target is only asked within {where}")

    def _reject(self, index: Ints, cause: str) -> None:
        self._reject_by(index, np.zeros(len(index), np.int64), {0: cause} if len(index) else {})

    def _reject_by(self, index: Ints, keys: Ints, causes: dict[int, str]) -> None:
        """Gives each of these spellings the cause of its key, if the key has one and the spelling has none yet."""
        if causes:
            cause_of = np.full(max(int(keys.max(initial=0)), *causes) + 1, -1)
            cause_of[list(causes)] = len(self.causes) + np.arange(len(causes))
            self.causes += causes.values()
            self.cause[index] = np.where(self.cause[index] < 0, cause_of[keys], self.cause[index])


def _outcome_complaint(label: str, target: Target | None, known: Names) -> str:
    if target is None:
        return f"a count has no outcome. Name its subgroup in `given`, not {shown(label)} in `outcome`."
    if target.kind == "probability" and not target.outcomes:
        return f"{shown(target.name)} is a probability, so its `outcome` must be empty, not {shown(label)}."
    if target.kind == "numeric" and re.search(r"median|quantile|quartile|percentile|^[pq]\d", label.strip().lower()):
        return f"{shown(label)} cannot be checked: medians and quantiles do not add up over subgroups. Leave it out."
    if not label.strip():
        return f"{shown(target.name)} needs an `outcome`. {suggestion('', known.known)}"
    return known.complaint(label, f"an outcome of {shown(target.name)}")
