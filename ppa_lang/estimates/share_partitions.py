"""Finds the shares that together share out their base, and so must sum to 1."""

from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find, number, number_rows, offsets
from ppa_lang.estimates.share_rows import ShareQuestions
from ppa_lang.graph.space import NO_CONDITION, Space, followed_by, lengths, stacked_wordings

_ABSENT_PARTS = 4096
"""A partition is not spelled out once it has this many parts and 64 for each one that the dump names."""


@dataclass(frozen=True)
class SharePartitions:
    """A partition is a base and an order of splits: all children of a split, or a whole level."""

    questions: ShareQuestions
    """The dump's questions, then the parts that it does not name."""
    of_question: Ints
    """The partition of each of the dump's questions."""
    first: Ints
    """Each partition's first question."""
    size: Ints
    parts: Ints
    """The questions of each partition, one partition after another."""


def find_partitions(space: Space, questions: ShareQuestions) -> SharePartitions:
    base = space.narrow(space.everyone(len(questions.source)), questions.given)[0]
    splits = np.append(space.split_of, NO_CONDITION)[questions.outcome]
    partition, first = number(*questions.given.T, *splits.T, questions.source)
    room = np.maximum(64 * np.bincount(partition, minlength=len(first)), _ABSENT_PARTS)
    owner, rows, wordings = _spell_out(space, base[first], _with_contexts(space, splits[first]), room)

    own = space.narrow(base, questions.outcome)[0]
    subgroup = number_rows(np.concatenate([own, rows]))[0]
    parts = find(np.column_stack([partition, subgroup[: len(own)]]), np.column_stack([owner, subgroup[len(own) :]]))
    # A part that its partition does not name may stand in another: a subgroup that the last split leaves whole.
    unnamed = np.flatnonzero(parts < 0)
    models = first[owner[unnamed]]
    everything = questions.plus(ShareQuestions(questions.given[models], wordings[unnamed], questions.source[models]))
    if len(unnamed):
        numbers, distinct = number_rows(everything.keys(max(everything.given.shape[1], everything.outcome.shape[1])))
        parts[unnamed], everything = numbers[len(own) :], everything.take(distinct)
    order = np.argsort(owner, kind="stable")
    return SharePartitions(everything, partition, first, np.bincount(owner, minlength=len(first)), parts[order])


def _with_contexts(space: Space, splits: Ints) -> Ints:
    """Each order of splits, with those that a split lies within put before it."""
    if not space.within.size:
        return splits
    contexts = np.append(space.split_of, NO_CONDITION)[space.within]
    order = splits[:, :0]
    for column in splits.T:
        steps = np.where(column[:, None] >= 0, np.column_stack([contexts[column], column]), NO_CONDITION)
        order = followed_by(order, _packed(steps, ~(steps[:, :, None] == order[:, None, :]).any(axis=2)))
    return order


def _spell_out(space: Space, bases: Ints, splits: Ints, room: Ints) -> tuple[Ints, Ints, Ints]:
    """The parts of every partition: whose each is, its subgroup, and the conditions that lead to it."""
    owner, rows = np.arange(len(bases)), bases
    wordings: Ints = np.zeros((len(bases), 0), np.int32)
    done: list[tuple[Ints, Ints, Ints]] = []
    for column in splits.T:
        going = column[owner] >= 0
        done.append((owner[~going], rows[~going], wordings[~going]))
        owner, rows, wordings = owner[going], rows[going], wordings[going]
        branches = np.diff(space.first_condition)[column[owner]]
        # Splits on one attribute make fewer parts than this, so only a partition far past its room is dropped unseen.
        fits = np.bincount(owner, branches, len(bases))[owner] <= 1024 * room[owner]
        owner, rows, wordings = owner[fits], rows[fits], wordings[fits]
        division = space.divide(rows, np.arange(len(rows)), column[owner])
        parent, whole = np.repeat(division.divided, division.arity), np.delete(np.arange(len(rows)), division.divided)
        wordings = stacked_wordings(followed_by(wordings[parent], division.conditions[:, None]), wordings[whole])
        owner, rows = owner[np.concatenate([parent, whole])], np.concatenate([division.rows, rows[whole]])
        fits = np.bincount(owner, minlength=len(bases))[owner] <= room[owner]
        owner, rows, wordings = owner[fits], rows[fits], wordings[fits]
    owners, subgroups, conditions = zip(*done, (owner, rows, wordings))
    return np.concatenate(owners), np.concatenate(subgroups), stacked_wordings(*conditions)


def full_wordings(given: Ints, outcome: Ints) -> Ints:
    """`given`, then the conditions of `outcome` that it does not have yet."""
    index = np.flatnonzero(lengths(given))
    new = np.ones(outcome.shape, np.bool_)
    for conditions in given[index].T:
        new[index] &= outcome[index] != conditions[:, None]
    return followed_by(given, _packed(outcome, new))


def _packed(wordings: Ints, kept: Mask) -> Ints:
    """The kept conditions of each wording, moved to its front."""
    kept = kept & (wordings >= 0)
    counts = kept.sum(axis=1)
    packed = np.full((len(wordings), int(counts.max(initial=0))), NO_CONDITION, np.int32)
    row = np.repeat(np.arange(len(wordings)), counts)
    packed[row, np.arange(len(row)) - offsets(counts)[row]] = wordings[kept]
    return packed
