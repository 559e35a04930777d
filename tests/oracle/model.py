"""A study in structured form: what its spec and dump say, and the population behind them."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oracle.events import Event

Conditions = tuple[tuple[str, str], ...]  # (split, branch) pairs in the order put; none for everyone
Cell = frozenset[tuple[str, str]]

ATTRIBUTE = "x"  # a study has one attribute at most


@dataclass(frozen=True)
class Domain:
    low: float = -math.inf
    high: float = math.inf
    integer: bool = False

    def just_below(self, cut):
        return cut - 1 if self.integer else math.nextafter(cut, -math.inf)


@dataclass(frozen=True)
class Split:
    name: str
    branches: tuple[str, ...]
    cuts: tuple[float, ...] = ()  # on the attribute: where each branch but the first begins
    within: Conditions = ()


@dataclass(frozen=True)
class Target:
    name: str
    kind: str
    outcomes: tuple[str, ...] = ()
    excluding: bool = False  # the last outcome is off the ordinal scale
    linked: bool = False
    cuts: tuple[float, ...] = ()  # on the attribute: where the event, or each outcome but the first, begins
    domain: Domain = Domain()
    scale: float | None = None
    within: Conditions = ()
    event: Event | None = None  # what a probability is of, if other facts decide it
    condition: Event | None = None  # what that is given

    @property
    def variable(self):
        """The fact about a person that decides this target's answer."""
        return ATTRIBUTE if self.linked else self.name

    @property
    def events(self):
        return [event for event in (self.event, self.condition) if event]

    @property
    def variables(self):
        """The facts that decide the answer, of which events may need several."""
        return frozenset().union(*[event.variables for event in self.events] or [{self.variable}])

    @property
    def mentions(self):
        return self.variables.union(*[event.mentions for event in self.events])

    @property
    def parts(self):
        """The dump's `outcome` entries for one subgroup, apart from sds."""
        return self.outcomes or (("mean",) if self.kind == "numeric" else ("",))

    def answer(self, value, part):
        """What a person with this value adds to the figure: the value itself for a mean, else 0 or 1."""
        if self.kind == "numeric":
            return value
        position = bisect_right(self.cuts, value) if self.linked else value
        return position if self.kind == "probability" else int(self.outcomes[position] == part)

    def answer_of(self, cell, values, part):
        return int(self.event.holds(cell, values)) if self.event else self.answer(values[self.variable], part)

    def applies_to(self, cell, values):
        return not self.condition or self.condition.holds(cell, values)

    def unit(self, figure):
        """How far a mean or an sd may move at tolerance 1."""
        return self.scale or min(abs(figure), self.domain.high - self.domain.low)


@dataclass(frozen=True)
class Design:
    splits: tuple[Split, ...]
    targets: tuple[Target, ...]
    structure: tuple[str, ...] = ()  # the spec's tree and lattice statements
    paths: tuple[tuple[Split, ...], ...] = ()  # the splits of each level that is asked about
    domain: Domain | None = None  # of the attribute
    requirements: tuple[Event, ...] = ()  # true of every member
    unnamed: tuple[Target, ...] = ()  # probabilities that only a rule spells out
    cuts: tuple[float, ...] = ()  # what events may compare the attribute with

    @cached_property
    def cells(self):
        choices = product(*[[(split.name, branch) for branch in split.branches] for split in self.splits])
        cells = dict.fromkeys(self._without_idle_splits(choice) for choice in choices)
        values = [-math.inf] + [cut for split in self.splits for cut in split.cuts]
        return [cell for cell in cells if any(self.admits(cell, value) for value in values)]

    def _without_idle_splits(self, choice):
        return frozenset(pair for pair, split in zip(choice, self.splits) if set(split.within) <= set(choice))

    def admits(self, cell, value):
        """Whether a member of the cell can have this value of the attribute."""
        cutting = [split for split in self.splits if split.cuts]
        return all((split.name, split.branches[bisect_right(split.cuts, value)]) in cell for split in cutting)

    def subgroup(self, conditions):
        return frozenset(cell for cell in self.cells if cell.issuperset(conditions))

    def target(self, name):
        return next(target for target in (*self.targets, *self.unnamed) if target.name == name)

    def allows(self, cell, values):
        """Whether a member meets the requirements on these values."""
        return all(event.holds(cell, values) for event in self.requirements if event.variables <= values.keys())


@dataclass(frozen=True)
class Person:
    cell: Cell
    values: dict[str, float]
    mass: int


@dataclass(frozen=True)
class Margin:
    interval: tuple[float, float] | None = None  # written in place of the value, which is its midpoint
    moe: float = 0.0

    def ends(self, value):
        low, high = self.interval or (value, value)
        return low - self.moe, high + self.moe

    @property
    def is_exact(self):
        low, high = self.ends(0.0)
        return low == high


@dataclass(frozen=True)
class Question:
    """Figures that are read together: a distribution, a partition's shares, or a single number."""

    target: str  # a target's name, "share" or "count"
    given: Conditions
    parts: tuple  # outcomes, or for shares the conditions of each part
    values: tuple[float | None, ...]  # None where the dump has no row
    margins: tuple[Margin, ...] = ()  # one for each part, unless all are exact

    @property
    def is_spread(self):
        return self.parts in (("sd",), ("variance",))

    @property
    def stated(self):
        return [(part, value) for part, value in zip(self.parts, self.values) if value is not None]

    @property
    def exact(self):
        """What is stated without a margin."""
        return [(part, value) for part, value in self.stated if self.margin(part).is_exact]

    def margin(self, part):
        return self.margins[self.parts.index(part)] if self.margins else Margin()

    def ends(self, part):
        return self.margin(part).ends(self.values[self.parts.index(part)])


@dataclass(frozen=True)
class Term:
    factor: int
    target: str  # a target's name or "share"
    given: Conditions
    part: str | Conditions


@dataclass(frozen=True)
class Rule:
    """The sum of the terms stands in `relation` (<=, >= or =) to the constant."""

    terms: tuple[Term, ...]
    relation: str
    constant: float

    @property
    def targets(self):
        return {term.target for term in self.terms} - {"share"}

    @property
    def compares_subgroups(self):
        return len({term.given for term in self.terms}) > 1


@dataclass(frozen=True)
class Study:
    design: Design
    questions: tuple[Question, ...]
    rules: tuple[Rule, ...] = ()
    known: tuple[tuple[Conditions, int], ...] = ()  # the known head counts of one partition of everyone
    people: tuple[Person, ...] = ()
    features: frozenset[str] = frozenset()
    tolerance: float = 0.02
    rounded: float = 0.0
    log_odds: bool = False

    @property
    def knows_every_share(self):
        return len(self.known) == len(self.design.cells)

    def known_share(self, conditions):
        """The share of everyone, or None unless the subgroup is a union of known parts."""
        subgroup = self.design.subgroup(conditions)
        inside = [(part, count) for part, count in self.known if self.design.subgroup(part) <= subgroup]
        if not inside or sum(len(self.design.subgroup(part)) for part, _ in inside) < len(subgroup):
            return None
        return sum(count for _, count in inside) / sum(count for _, count in self.known)

    def related(self, name):
        """The names of the targets that are judged with this one. The shares alone go by "share"."""
        return self.tied({name} - {"share"}) - {ATTRIBUTE, *(split.name for split in self.design.splits)}

    def tied(self, names):
        """These names, with the targets, the splits and the attribute that links, events and rules tie to them."""
        design = self.design
        ties = [rule.targets for rule in self.rules] + [event.mentions for event in design.requirements]
        ties += [{target.name, *target.mentions} for target in design.targets]
        ties += [{target.name, *target.mentions} for target in design.unnamed if {target.name} in ties]
        for _ in ties:
            names = names.union(*[tie for tie in ties if tie & names])
        return frozenset(names)

    @property
    def families(self):
        """Each set of related targets."""
        return list(dict.fromkeys(self.related(target.name) for target in self.design.targets))
