"""Random targets that are defined by events, and random requirements on events."""

from dataclasses import replace

from oracle.events import Answer, Branch, Comparison, Compound
from oracle.model import Target
from oracle.worlds import combinations

EVENT_CUTS = (40, 50)  # a split may share the first
COUNTING = ("exactly one of", "at most one of", "at least one of")


def with_logic(rng, design, features):
    """The design, with events over its targets. Every cell keeps a world, and every condition can hold."""
    if "comparisons" in features:
        design = replace(design, cuts=EVENT_CUTS)
    for _ in range(rng.choice([1, 1, 2]) if "requirements" in features else 0):
        design = replace(design, requirements=(*design.requirements, random_requirement(rng, design)))
    wanted = [("e", False), ("f", False)][: rng.choice([1, 2])]
    if "conditional target" in features:
        wanted += [("g", True), ("h", True)][: rng.choice([1, 2])]
    for name, is_conditional in wanted:
        design = replace(design, targets=(*design.targets, event_target(rng, design, name, is_conditional)))
    if "rule on an event" in features:
        design = replace(design, unnamed=(event_target(rng, design, "unnamed", rng.random() < 0.7),))
    return design


def event_target(rng, design, name, is_conditional):
    event = contingent_event(rng, design, rng.choice([0, 1]) if is_conditional else rng.choice([1, 1, 2]))
    condition = contingent_event(rng, design, rng.choice([0, 0, 1])) if is_conditional else None
    return Target(name, "probability", event=event, condition=condition)


def contingent_event(rng, design, depth):
    """True in some world and false in another, and about more than the cell."""
    worlds = every_world(design)
    while True:
        event = random_event(rng, design, depth)
        if event.variables and len({event.holds(*world) for world in worlds}) == 2:
            return event


def every_world(design):
    variables = frozenset().union(*[atom.variables for atom in atoms(design)])
    return [(cell, values) for cell in design.cells for values in combinations(design, variables, cell)]


def random_requirement(rng, design):
    """One that leaves each cell a choice of worlds. It removes some, unless there are few left."""
    worlds = every_world(design)
    while True:
        connective = rng.choice(["implies", "implies", "not", "or", *COUNTING])
        size = rng.choice([2, 3]) if connective in COUNTING else 1 if connective == "not" else 2
        depths = [1] if connective == "not" else [0, 0, 0, 1]
        event = Compound(connective, tuple(random_event(rng, design, rng.choice(depths)) for _ in range(size)))
        left = [cell for cell, values in worlds if event.holds(cell, values)]
        removes_enough = len(left) < len(worlds) or len(worlds) <= 3 * len(design.cells)
        if event.variables and removes_enough and all(left.count(cell) >= 2 for cell in design.cells):
            return event


def random_event(rng, design, depth):
    if depth:
        depths = [depth - 1, *rng.choices(range(depth), k=rng.choice([1, 1, 1, 2]))]
        event = Compound(rng.choice(["and", "or"]), tuple(random_event(rng, design, inner) for inner in depths))
    else:
        options = atoms(design)
        event = rng.choices(options, [4 if isinstance(atom, Answer) and not atom.part else 1 for atom in options])[0]
    return Compound("not", (event,)) if rng.random() < 0.25 else event


def atoms(design):
    targets = [target for target in design.targets if target.kind != "numeric" and not target.condition]
    return [
        *[Answer(target, part) for target in targets for part in target.parts],
        *[Branch(split, split.branches[0]) for split in design.splits if not split.within],
        *[Comparison(relation, cut) for cut in design.cuts for relation in ("<", ">=")],
    ]
