"""Random designs: splits, trees and lattices, and targets."""

import math
from dataclasses import replace
from itertools import combinations

from oracle.logic import with_logic
from oracle.model import Design, Domain, Split, Target

SHAPES = ("tree", "lattice", "crosstab", "pairs", "two trees")
CUTS = (20, 40, 60, 80)
RANGES = (Domain(0, 100), Domain(10, 90), Domain(low=0), Domain(high=100), Domain())
INTEGERS = Domain(0, 99, integer=True)


def random_design(rng, features):
    shape = next(shape for shape in SHAPES if shape in features)
    splits = random_splits(rng, shape, features)
    if "events" in features:
        return event_design(rng, shape, splits, features)
    domain = None
    if "links" in features or any(split.cuts for split in splits):
        domain = INTEGERS if "integer" in features else rng.choice(RANGES)
    targets = linked_targets(rng, domain) if "links" in features else free_targets(rng, features)
    if "within target" in features and not targets[-1].linked:
        targets[-1] = replace(targets[-1], within=first_branch(splits))
    structure, paths = arrange(shape, splits)
    if "outside" in features:
        paths += outside_paths(shape, splits)
    return Design(tuple(splits), tuple(targets), tuple(structure), tuple(paths), domain)


def event_design(rng, shape, splits, features):
    """The attribute is bounded: nothing says whether an event that is stated as 0 bars a ray."""
    structure, paths = arrange(shape, splits)
    if "outside" in features:
        paths += outside_paths(shape, splits)
    if "no splits" in features:
        splits, structure, paths = [], [], []
    domain = None
    if features & {"links", "comparisons"} or any(split.cuts for split in splits):
        domain = INTEGERS if "integer" in features else RANGES[0]
    targets = base_targets(rng, domain, features)
    return with_logic(rng, Design(tuple(splits), targets, tuple(structure), tuple(paths), domain), features)


def base_targets(rng, domain, features):
    targets = [Target("p", "probability"), Target("q", "probability")]
    if "links" in features:
        targets.append(linked_target(rng, "r", rng.choice(["probability", "numeric", "ordinal"]), 60, domain))
    elif rng.random() < 0.6:
        targets.append(free_target(rng, "r", rng.choice(["probability", "probability", "nominal", "ordinal"])))
    return tuple(targets)


def first_branch(splits):
    return ((splits[0].name, splits[0].branches[0]),)


def random_splits(rng, shape, features):
    sizes = [(2, 2, 2), (2, 2, 2), (2, 3, 2), (3, 2, 2)]
    if shape in ("tree", "lattice", "crosstab"):
        sizes += [(2, 2), (2, 2), (2, 2), (2, 3), (3, 2), (3, 3)]
    if shape in ("tree", "crosstab") and "links" not in features:
        sizes += [(2, 2, 3, 2)]
    if "events" in features:
        sizes = [size for size in sizes if math.prod(size) <= 8]
    splits = [Split(name, tuple(f"{name}{i}" for i in range(size))) for name, size in zip("abcd", rng.choice(sizes))]
    on_attribute = 2 if "shared attribute" in features else int("links" in features and rng.random() < 0.5)
    for i in range(on_attribute):
        splits[i] = on_new_cuts(rng, splits[i], splits[:i])
    if "within split" in features and shape in ("tree", "lattice", "two trees") and not splits[-1].cuts:
        splits[-1] = replace(splits[-1], within=first_branch(splits))
    return splits


def on_new_cuts(rng, split, earlier):
    choices = [cuts for cuts in combinations(CUTS, len(split.branches) - 1) if all(cuts != s.cuts for s in earlier)]
    return replace(split, cuts=rng.choice(choices))


def arrange(shape, splits):
    """The spec's statements, and the splits of each level."""
    if shape == "tree":
        return [tree("main", splits)], prefixes(splits)
    if shape == "two trees":
        one, two = (splits[0], splits[2]), (splits[1], splits[0])
        return [tree("one", one), tree("two", two)], prefixes(one) + prefixes(two)
    depth = {"crosstab": 1, "pairs": 2, "lattice": len(splits)}[shape]
    statement = "lattice main: " + ", ".join(split.name for split in splits)
    paths = [path for size in range(1, depth + 1) for path in combinations(splits, size)]
    return [statement if shape == "lattice" else f"{statement} depth {depth}"], paths


def tree(name, splits):
    return f"tree {name}: " + " > ".join(split.name for split in splits)


def prefixes(splits):
    return [tuple(splits[: i + 1]) for i in range(len(splits))]


def outside_paths(shape, splits):
    """A level that no tree or lattice of this shape reaches."""
    paths = {"tree": splits[1:2], "two trees": splits[2:], "crosstab": splits[:2], "pairs": splits}
    return [tuple(paths[shape])] if shape in paths else []


def free_targets(rng, features):
    kinds = ["probability"] * 4 + ["ordinal", "nominal"] + ["numeric"] * 3
    first = rng.choice(kinds)
    if "rare event" in features:
        first = rng.choice(["probability"] * 4 + ["nominal"])
    if "sds" in features:
        first = "numeric"
    chosen = [first]
    if "rule on two targets" in features:
        chosen.append("numeric" if first == "numeric" else "probability")
    elif rng.random() < 0.3:
        chosen.append(rng.choice(kinds))
    return [free_target(rng, name, kind) for name, kind in zip("pq", chosen)]


def free_target(rng, name, kind):
    if kind == "numeric":
        return Target(name, kind, domain=rng.choice(RANGES), scale=rng.choice([None, None, 25]))
    if kind == "probability":
        return Target(name, kind)
    size = rng.choice([2, 3, 3, 3, 4])
    return Target(name, kind, outcome_names(size), excluding=kind == "ordinal" and size > 2 and rng.random() < 0.5)


def linked_targets(rng, domain):
    kinds = ["probability", "probability", "numeric", rng.choice(["ordinal", "ordinal", "nominal"])]
    chosen = rng.sample(kinds, rng.choice([2, 2, 3]))
    thresholds = rng.sample(CUTS, len(chosen))
    return [linked_target(rng, *choice, domain) for choice in zip("pqr", chosen, thresholds)]


def linked_target(rng, name, kind, threshold, domain):
    if kind == "numeric":
        return Target(name, kind, linked=True, domain=domain, scale=rng.choice([None, None, 25]))
    if kind == "probability":
        return Target(name, kind, linked=True, cuts=(threshold,))
    return Target(name, kind, outcome_names(3), linked=True, cuts=tuple(sorted(rng.sample(CUTS, 2))))


def outcome_names(size):
    return tuple(f"o{i}" for i in range(size))


def children(design, parent, split):
    """The parent's children; none if the split does not apply there or leaves only one."""
    if not design.subgroup(parent) <= design.subgroup(split.within):
        return []
    found = [parent + ((split.name, branch),) for branch in split.branches]
    found = [child for child in found if design.subgroup(child)]
    return found if len(found) > 1 else []


def level(design, path):
    """The partition of everyone that these splits make, one after another."""
    parts = [()]
    for split in path:
        parts = [child for part in parts for child in children(design, part, split) or [part]]
    return parts


def subgroups(design):
    """Everyone and each part of each level, in its first wording."""
    wordings = {}
    for path in ((), *design.paths):
        for part in level(design, path):
            wordings.setdefault(design.subgroup(part), part)
    return list(wordings.values())
