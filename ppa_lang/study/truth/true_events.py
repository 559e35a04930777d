"""Events in survey records: the columns that they come down to, and whether each holds of a record."""

from collections.abc import Iterator

import numpy as np

from ppa_arrays.grouping import Floats, Ints
from ppa_lang.graph.logic import Logic, events_of
from ppa_lang.language import events
from ppa_lang.language.spec import Spec, Target
from ppa_lang.language.value_sets import ValueSet
from ppa_lang.study.truth.variables import BLANK, Variable, of_split, of_target


class TrueEvents:
    def __init__(self, logic: Logic) -> None:
        self.targets = [each for each in logic.defined if each.name in logic.spec.targets]
        self._circuit = logic.circuit([event for each in self.targets for event in events_of(each)], with_laws=False)
        self.variables = [_column(logic.spec, *each) for each in self._circuit.pieces.items()]

    def figures(self, stretches: list[Ints]) -> Iterator[tuple[Target, Floats, Floats]]:
        """For each target, over records: 1 where its condition holds, and its event too. NaN where a blank decides."""
        pieces = [_piece(*each) for each in zip(self.variables, self._circuit.pieces.values(), stretches)]
        holds = iter(self._circuit.truth_with_blanks(np.column_stack(pieces)))
        for target in self.targets:
            event = next(holds)
            yield target, np.ones(len(event)) if target.condition is None else next(holds), event


def _column(spec: Spec, variable: events.Variable, pieces: list[ValueSet]) -> Variable:
    if variable.kind == "attribute":
        return Variable(spec.attributes[variable.name], tuple(pieces))
    if variable.kind == "split":
        return of_split(spec, spec.splits[variable.name])
    target = spec.targets[variable.name]
    return of_target(spec, target)[target.entries.index(variable.option) if variable.option else 0]


def _piece(variable: Variable, pieces: list[ValueSet], stretch: Ints) -> Ints:
    holds = np.array([variable.holds(each, stretch) for each in pieces])
    return np.where(holds.any(axis=0), holds.argmax(axis=0), BLANK)
