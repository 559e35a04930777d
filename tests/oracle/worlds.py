"""The joint worlds of a family of related targets: each cell with each combination of answers.

A population is a mass for each world. A mean needs only the ends of each bin, since mixing them gives every value
between. An infinite end is a ray: a world without mass, whose coefficient adds to the total of the values.
"""

import math
from itertools import product

import numpy as np

from oracle.estimates import empty_cells, known_empty_cells, questions_about
from oracle.model import ATTRIBUTE

TYPICAL = 100  # the size of the generator's values, and so the length of a ray


class Worlds:
    def __init__(self, study, names):
        self.design, self.names = study.design, names
        variables = study.tied(names)
        cells = [cell for cell in study.design.cells if cell not in known_empty_cells(study)]
        worlds = [(cell, values) for cell in cells for values in combinations(study.design, variables, cell)]
        self.worlds = [(cell, values) for cell, values in worlds if is_possible(study, names, cell, values)]
        self.mass = np.array([0.0 if rays(values) else 1.0 for _, values in self.worlds])

    def inside(self, conditions):
        return np.array([cell.issuperset(conditions) for cell, _ in self.worlds], float)

    def members(self, conditions):
        """The row that gives a subgroup's mass."""
        return self.inside(conditions) * self.mass

    def base(self, name, given):
        """The row that gives the mass that a figure is an average over: the subgroup's, within any condition."""
        if name == "share" or not (target := self.design.target(name)).condition:
            return self.members(given)
        return self.members(given) * np.array([target.applies_to(*world) for world in self.worlds])

    def total(self, name, given, part):
        """The row that gives a figure times its base."""
        if name == "share":
            return self.members(given + part)
        target = self.design.target(name)
        return self.inside(given) * np.array([contribution(target, *world, part) for world in self.worlds])


def rays(values):
    return [name for name, value in values.items() if math.isinf(value)]


def contribution(target, cell, values, part):
    if target.kind == "numeric" and math.isinf(values[target.variable]):
        return math.copysign(TYPICAL, values[target.variable])
    return 0.0 if rays(values) or not target.applies_to(cell, values) else float(target.answer_of(cell, values, part))


def combinations(design, variables, cell):
    """The values of these targets, and of the attribute if it is named, that a member of the cell can have."""
    free = [target for target in design.targets if not target.linked and not target.event]
    options = {target.name: own_values(target) for target in free if target.name in variables}
    if ATTRIBUTE in variables:
        linked = [target for target in design.targets if target.linked]
        options[ATTRIBUTE] = [value for value in attribute_values(design, linked) if design.admits(cell, value)]
    choices = [dict(zip(options, values)) for values in product(*options.values())]
    return [values for values in choices if design.allows(cell, values)]


def own_values(target):
    if target.kind != "numeric":
        return range(len(target.outcomes) or 2)
    ends = [target.domain.low, target.domain.high]
    return ends if any(map(math.isfinite, ends)) else [*ends, 0]


def attribute_values(design, linked):
    domain = design.domain
    cuts = sorted({cut for cutter in (design, *design.splits, *linked) for cut in cutter.cuts})
    if all(target.kind != "numeric" for target in linked):
        return [domain.just_below(cuts[0]), *cuts]
    return [domain.low, *map(domain.just_below, cuts), *cuts, domain.high]


def is_possible(study, names, cell, values):
    """A ray is barred from a bin that is stated as 0, and from an empty subgroup that has no stated mean."""
    if len(rays(values)) != 1:
        return not rays(values)
    variable = rays(values)[0]
    asked = [question for question in questions_about(study, names) if cell.issuperset(question.given)]
    asked = [question for question in asked if study.design.target(question.target).variable == variable]
    if any(rules_out(study.design.target(question.target), question, values[variable]) for question in asked):
        return False
    empty = empty_cells(study)
    means = [question for question in asked if question.parts == ("mean",)]
    return cell not in empty or any(study.design.subgroup(question.given) <= empty for question in means)


def rules_out(target, question, value):
    if target.kind == "probability":
        return ("", 1 - target.answer(value, "")) in question.exact
    return target.kind != "numeric" and any(p == 0 and target.answer(value, part) for part, p in question.exact)
