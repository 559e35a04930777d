"""Events: statements that are true or false of one member, given the member's cell and values.

An event's `variables` are the values that decide it. Its `mentions` add the splits, which also relate targets.
"""

from dataclasses import dataclass

from oracle.model import ATTRIBUTE, Split, Target

CONNECTIVES = {
    "not": lambda truths: not truths[0],
    "and": all,
    "or": any,
    "implies": lambda truths: not truths[0] or truths[1],
    "exactly one of": lambda truths: sum(truths) == 1,
    "at most one of": lambda truths: sum(truths) <= 1,
    "at least one of": any,
}


@dataclass(frozen=True)
class Answer:
    """A probability target's event, or one outcome of a distribution."""

    target: Target
    part: str = ""

    @property
    def variables(self):
        return self.target.variables

    @property
    def mentions(self):
        return self.target.mentions

    def holds(self, cell, values):
        return bool(self.target.answer_of(cell, values, self.part))


@dataclass(frozen=True)
class Branch:
    split: Split
    branch: str
    variables = frozenset()

    @property
    def mentions(self):
        return frozenset({ATTRIBUTE if self.split.cuts else self.split.name})

    def holds(self, cell, _):
        return (self.split.name, self.branch) in cell


@dataclass(frozen=True)
class Comparison:
    relation: str  # < or >=
    cut: float
    variables = mentions = frozenset({ATTRIBUTE})

    def holds(self, _, values):
        return (values[ATTRIBUTE] < self.cut) == (self.relation == "<")


@dataclass(frozen=True)
class Compound:
    connective: str
    parts: tuple

    @property
    def variables(self):
        return frozenset().union(*[part.variables for part in self.parts])

    @property
    def mentions(self):
        return frozenset().union(*[part.mentions for part in self.parts])

    def holds(self, cell, values):
        return CONNECTIVES[self.connective]([part.holds(cell, values) for part in self.parts])


Event = Answer | Branch | Comparison | Compound
