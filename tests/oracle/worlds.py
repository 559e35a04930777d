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
        self.design = study.design
        targets = [target for target in study.design.targets if target.name in names]
        cells = [cell for cell in study.design.cells if cell not in known_empty_cells(study)]
        worlds = [(cell, values) for cell in cells for values in combinations(study.design, targets, cell)]
        self.worlds = [(cell, values) for cell, values in worlds if is_possible(study, names, cell, values)]
        self.mass = np.array([0.0 if rays(values) else 1.0 for _, values in self.worlds])

    def inside(self, conditions):
        return np.array([cell.issuperset(conditions) for cell, _ in self.worlds], float)

    def members(self, conditions):
        """The row that gives a subgroup's mass."""
        return self.inside(conditions) * self.mass

    def total(self, name, given, part):
        """The row that gives a figure times its subgroup's mass."""
        if name == "share":
            return self.members(given + part)
        target = self.design.target(name)
        return self.inside(given) * np.array([contribution(target, values, part) for _, values in self.worlds])


def rays(values):
    return [name for name, value in values.items() if math.isinf(value)]


def contribution(target, values, part):
    value = values[target.variable]
    if math.isinf(value) and target.kind == "numeric":
        return math.copysign(TYPICAL, value)
    return 0.0 if rays(values) else float(target.answer(value, part))


def combinations(design, targets, cell):
    options = {target.name: own_values(target) for target in targets if not target.linked}
    if linked := [target for target in targets if target.linked]:
        options[ATTRIBUTE] = [value for value in attribute_values(design, linked) if design.admits(cell, value)]
    return [dict(zip(options, values)) for values in product(*options.values())]


def own_values(target):
    if target.kind != "numeric":
        return range(len(target.outcomes) or 2)
    ends = [target.domain.low, target.domain.high]
    return ends if any(map(math.isfinite, ends)) else [*ends, 0]


def attribute_values(design, linked):
    domain = design.domain
    cuts = sorted({cut for cutter in (*design.splits, *linked) for cut in cutter.cuts})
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
        return question.values[0] == 1 - target.answer(value, "")
    return target.kind != "numeric" and any(p == 0 and target.answer(value, part) for part, p in question.stated)
