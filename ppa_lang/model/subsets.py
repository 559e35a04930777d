"""Tests whether a refuted case's items can hold within the tolerance, with some left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppa_arrays.grouping import Ints, Mask, find
from ppa_lang.model.fractions import NO_ITEM, Trials
from ppa_lang.model.programs import margins
from ppa_lang.model.proofs import Proof

Items = frozenset[int]
Test = tuple[int, Items]
"""One of the proof's trials, and some of its items."""

_NO_PRESSURE = 1e-10
"""A smaller dual value is within the solver's tolerance of 0."""


class Answer(NamedTuple):
    feasible: bool
    needed: list[int]
    """If not feasible, items that are enough to show it, those that bear most first."""


@dataclass(frozen=True)
class Subsets:
    proof: Proof

    def items_of(self, trial: int) -> list[int]:
        trials = self.proof.trials
        own = np.unique(trials.fractions.item[trials.start[trial] : trials.start[trial + 1]])
        return list(own[own != NO_ITEM].tolist())

    def marked(self, tests: Sequence[Test]) -> tuple[Trials, Mask]:
        """A trial for each test, and which of their fractions are of its items."""
        trials = self.proof.trials.take(np.array([trial for trial, _ in tests], np.int64))
        marks = np.array([(index, item) for index, (_, items) in enumerate(tests) for item in items], np.int64)
        own: Ints = np.column_stack([trials.fractions.trial, trials.fractions.item])
        return trials, find(marks.reshape(-1, 2), own) >= 0

    def keeping(self, tests: Sequence[Test]) -> Trials:
        trials, marked = self.marked(tests)
        return trials.keeping(marked | (trials.fractions.item == NO_ITEM))

    def answers(self, tests: Sequence[Test], trials_for: Callable[[Sequence[Test]], Trials]) -> list[Answer]:
        of_test, answers = np.array([trial for trial, _ in tests], np.int64), []
        for portion in self.proof.trials.in_portions(of_test):
            trials = trials_for([tests[index] for index in portion])
            found, own = margins(trials, self.proof.tolerance[of_test[portion]]), trials.fractions
            bearing = np.flatnonzero((found.pressure > _NO_PRESSURE) & (own.item != NO_ITEM))
            bearing = bearing[np.argsort(-found.pressure[bearing], kind="stable")]
            needed: list[dict[int, None]] = [{} for _ in portion]
            for trial, item in zip(own.trial[bearing].tolist(), own.item[bearing].tolist()):
                needed[trial][item] = None
            # A test that no solver could settle must not shorten a conflict.
            answers += [Answer(not refuted, list(items)) for refuted, items in zip(found.refuted.tolist(), needed)]
        return answers
