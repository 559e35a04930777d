"""The questions that a spec's checks need."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints
from ppa_lang import limits
from ppa_lang.audience import option
from ppa_lang.errors import LimitError
from ppa_lang.estimates.kinds import Mean, Probability, kind_of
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
    no_first: bool = False
    """Whether the letters of a single probability are for no and then yes."""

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
    def form(self) -> Form:
        return Form(self.kind, self.keys, self.target.bounds if self.target and self.is_mean else (0, 1))

    @property
    def has_letters(self) -> bool:
        """Whether one letter can answer it."""
        return self.kind not in ("each", "numeric") and len(self.keys) <= limits.LETTERS

    def options(self, by_letter: bool) -> int:
        """How many its prompt lists."""
        if self.kind == "probability":
            return 2 if by_letter else 0
        return 0 if self.is_mean else len(self.keys)


class Form(NamedTuple):
    """What a reply must hold. `bounds` are those of each probability, or of a mean."""

    kind: str
    keys: tuple[str, ...]
    bounds: tuple[float, float]


def option_order(options: int, sample: int) -> tuple[int, ...]:
    """In every `options` samples, each option has each place once. The first sample has the spec's order."""
    if options < 2:
        return ()
    (cycle, turn), order = divmod(sample - 1, options), list(range(options))
    if cycle:
        # Unlike a generator's, a hash's order is the same in every version of Python.
        order.sort(key=lambda option: hashlib.sha256(f"{cycle} {option}".encode()).digest())
    return tuple(order[turn:] + order[:turn])


def reordered(question: Question, order: tuple[int, ...]) -> Question:
    if not order:
        return question
    if question.target is None:
        return question._replace(parts=tuple(question.parts[each] for each in order))
    if not question.target.outcomes:
        return question._replace(no_first=order[0] == 1)
    outcomes = tuple(question.target.outcomes[each] for each in order)
    return question._replace(target=replace(question.target, outcomes=outcomes))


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
                            f"question. Use {option('shares_by', 'split')}."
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
