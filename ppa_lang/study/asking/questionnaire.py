"""The questions that a spec's checks need."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints
from ppa_lang import limits
from ppa_lang.errors import LimitError
from ppa_lang.estimates.kinds import Distribution, Mean, Probability, kind_of
from ppa_lang.files.wordings import condition_text
from ppa_lang.graph.branches import Branches
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.graph.space import followed_by, stacked_wordings
from ppa_lang.language.spec import Condition, Target

Wording = tuple[Condition, ...]


class Question(NamedTuple):
    """A target in the subgroup `given`; or with no target, the shares of it that the `parts` are."""

    target: Target | None
    given: Wording
    parts: tuple[Wording, ...] = ()

    @property
    def name(self) -> str:
        return self.target.name if self.target else "share"

    @property
    def kind(self) -> str:
        """The word by which a template tells questions apart."""
        if self.target is None:
            return "shares"
        return "each" if self.target.outcomes and isinstance(kind_of(self.target), Probability) else self.target.kind

    @property
    def is_mean(self) -> bool:
        return self.target is not None and isinstance(kind_of(self.target), Mean)

    @property
    def sums_to_one(self) -> bool:
        return self.target is None or isinstance(kind_of(self.target), Distribution)

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The `outcome` of each row of the dump that the answer fills."""
        if self.target is None:
            return tuple(map(given_text, self.parts))
        return ("mean", "sd") if self.is_mean else self.target.entries

    @property
    def keys(self) -> tuple[str, ...]:
        """What a reply calls each of those figures."""
        if self.target is None:
            return tuple(f"group_{index + 1}" for index in range(len(self.parts)))
        return self.outcomes if self.is_mean or self.target.outcomes else ("probability",)

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return [self.target.bounds, (0, math.inf)] if self.target and self.is_mean else [(0, 1)] * len(self.keys)


def given_text(wording: Wording) -> str:
    return " & ".join(condition_text(*condition) for condition in wording)


def list_questions(graph: ConstraintGraph, shares_by: str) -> list[Question]:
    questions: list[Question] = []
    shares: dict[Question, None] = {}
    for within, view in graph.views.items():
        targets = [target for target in graph.spec.targets.values() if target.within == within]
        if not targets and graph.spec.targets:
            continue
        branches = Branches(graph, view)
        _check_count(len(questions) + len(targets) * len(view.subgroups))
        # A split check takes each child in its parent's wording. Where that is not canonical, an order check follows.
        edges = followed_by(branches.canonical(branches.parent, 0), branches.condition[:, None])
        wordings = dict.fromkeys(_worded(graph, stacked_wordings(view.canonical[0], edges)))
        questions += [Question(target, wording) for target in targets for wording in wordings]
        for question in _by_split(graph, branches) if shares_by == "split" else _by_level(graph, view, within):
            shares[question] = None
            _check_count(len(questions) + len(shares))
    _check_count(len(questions))
    return [*questions, *shares]


def _by_split(graph: ConstraintGraph, branches: Branches) -> Iterator[Question]:
    added, start = _worded(graph, branches.condition[:, None]), branches.identities.start
    for index, parent in enumerate(_worded(graph, branches.canonical(branches.identities.parent))):
        yield Question(None, parent, tuple(added[start[index] : start[index + 1]]))


def _by_level(graph: ConstraintGraph, view: View, within: Wording) -> Iterator[Question]:
    """A level of a lattice is the table of one set of its splits."""
    space, asked = graph.space, set()
    for structure in graph.spec.structures:
        splits = [space.split_number[name] for name in structure.splits]
        levels: list[tuple[Ints, Ints]] = [(graph.rows[[view.root]], space.wordings([()]))]
        for depth in range(structure.depth):
            below: dict[frozenset[bytes], tuple[Ints, Ints]] = {}
            for rows, wordings in levels:
                for split in [splits[depth]] if structure.kind == "tree" else splits:
                    cut = space.divide(rows, np.arange(len(rows)), np.full(len(rows), split))
                    if not len(cut.divided) and structure.kind == "lattice":
                        continue
                    whole = np.setdiff1d(np.arange(len(rows)), cut.divided)
                    children = followed_by(wordings[np.repeat(cut.divided, cut.arity)], cut.conditions[:, None])
                    level = np.concatenate([cut.rows, rows[whole]]), stacked_wordings(children, wordings[whole])
                    if len(level[0]) > limits.SHARES_IN_A_QUESTION and depth:
                        raise LimitError(
                            f"a level has more than {limits.SHARES_IN_A_QUESTION} subgroups, which is too many for one "
                            "question. Use --shares-by split."
                        )
                    key = frozenset(row.tobytes() for row in level[0])
                    below.setdefault(key, level)
                    if key not in asked and len(key) > 1:
                        asked.add(key)
                        yield Question(None, within, tuple(_worded(graph, level[1])))
            levels = list(below.values())


def _worded(graph: ConstraintGraph, wordings: Ints) -> list[Wording]:
    return [tuple(graph.space.conditions[each] for each in row if each >= 0) for row in wordings.tolist()]


def _check_count(questions: int) -> None:
    if questions > limits.QUESTIONS:
        raise LimitError(f"the spec needs more than {limits.QUESTIONS:,} questions. Use fewer splits, or a `depth`.")
