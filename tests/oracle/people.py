"""Random true populations, and their figures in exact arithmetic."""

from dataclasses import replace
from fractions import Fraction

from oracle.designs import subgroups
from oracle.model import ATTRIBUTE, Person

PEOPLE_IN_A_CELL = 5
SMALLEST, LARGEST = -60, 160  # where values end if their range does not


def random_people(rng, design, features):
    people = [person for cell in design.cells for person in cell_members(rng, design, cell, features)]
    first = design.targets[0]
    if "rare event" in features and first.kind != "numeric" and not first.linked:
        people = allowed(design, with_rare_event(rng, first, people))
    some = subgroups(design)[1:]
    if "empty subgroup" in features:
        empty = rng.choice(some)
        people = [person for person in people if not person.cell.issuperset(empty)]
    if "rare subgroup" in features:
        # At 1e-6 a cell of the subgroup holds about 1e-8 of everyone, clear of the 1e-9 that counts as empty.
        rare = rng.choice(some)
        people = outnumbered(people, lambda person: person.cell.issuperset(rare), 10 ** rng.randint(3, 6))
    return tuple(people)


def cell_members(rng, design, cell, features):
    members = []
    while len(members) < PEOPLE_IN_A_CELL:
        members += allowed(design, candidates(rng, design, cell, features))
    return members


def allowed(design, people):
    return [person for person in people if design.allows(person.cell, person.values)]


def candidates(rng, design, cell, features):
    options = possible_values(design, cell)
    alike = "certainties" in features and rng.random() < 0.5
    draws = {name: draw(rng, values, alike) for name, values in options.items()}
    return [
        Person(cell, {name: values[i] for name, values in draws.items()}, rng.randint(5, 40))
        for i in range(PEOPLE_IN_A_CELL)
    ]


def draw(rng, values, alike):
    """One value for each member. Unless they are to be alike, every outcome of a short list occurs."""
    if alike:
        return [rng.choice([values[0], min(values, key=abs), rng.choice(values)])] * PEOPLE_IN_A_CELL
    drawn = list(values) if len(values) < PEOPLE_IN_A_CELL else []
    drawn += rng.choices(values, k=PEOPLE_IN_A_CELL - len(drawn))
    return rng.sample(drawn, len(drawn))


def possible_values(design, cell):
    options = {}
    if design.cuts or any(target.linked for target in design.targets):
        options[ATTRIBUTE] = [value for value in whole_numbers(design.domain) if design.admits(cell, value)]
    for target in design.targets:
        if not target.linked and not target.event:
            is_numeric = target.kind == "numeric"
            options[target.name] = whole_numbers(target.domain) if is_numeric else range(len(target.outcomes) or 2)
    return options


def whole_numbers(domain):
    return range(max(domain.low, SMALLEST), min(domain.high, LARGEST) + 1)


def with_rare_event(rng, target, people):
    """Outcome 1 becomes rare. Each cell gains a member without it, so that the cell does not become rare too."""
    one_in_each_cell = {person.cell: person for person in people}.values()
    people = people + [replace(person, values=person.values | {target.name: 0}) for person in one_in_each_cell]
    return outnumbered(people, lambda person: person.values[target.name] == 1, 10 ** rng.randint(3, 8))


def outnumbered(people, is_rare, factor):
    return [person if is_rare(person) else replace(person, mass=person.mass * factor) for person in people]


def head_count(people, conditions):
    return sum(person.mass for person in people if person.cell.issuperset(conditions))


def meeting(people, target):
    """Those who meet the target's condition."""
    return [person for person in people if target.applies_to(person.cell, person.values)]


def average(people, given, answer):
    total = sum(person.mass * answer(person) for person in people if person.cell.issuperset(given))
    return Fraction(total, head_count(people, given))


def true_figure(design, people, name, given, part):
    """A share, probability, entry, mean or variance of a subgroup that has members."""
    if name == "share":
        return average(people, given, lambda person: person.cell.issuperset(part))
    target = design.target(name)
    mean = average(meeting(people, target), given, lambda person: target.answer_of(person.cell, person.values, part))
    if part == "variance":
        return average(people, given, lambda person: (person.values[target.variable] - mean) ** 2)
    return mean
