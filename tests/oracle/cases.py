"""For each property, the study and options that a seed stands for. `draw` chooses the kind of study."""

import random
from dataclasses import dataclass, field

from oracle.designs import subgroups
from oracle.generator import event_study, margin_study, study
from oracle.model import Study
from oracle.rules import RULES

CHECK_OPTIONS = ("rounded", "log odds")  # repair takes neither
RARE = ("rare event", "rare subgroup")
TRUSTS = ("equal", "leaves", "root", "level=1", "levels", "samples")
DISTANCES = (None, "l2", "l1", "kl")  # None is the default


@dataclass(frozen=True)
class Case:
    study: Study
    options: dict = field(default_factory=dict)  # of repair, or of bounds


def any_study(seed):
    return Case(study(seed))


def exact_study(seed, draw=study):
    return Case(draw(seed, "exact"))


def exact_without_sds(seed):
    return Case(study(seed, "exact", without=["sds"]))


def hidden_fault(seed):
    """Three in five aim at faults that local checks tend to miss. Sds are refuted only beside exact means."""
    aims = [
        {"mode": "wrong sds", "need": ["sds"], "without": ["links", *RARE]},
        {"mode": "wrong rare figures", "need": ["rare event"], "without": ["links", "sds"]},
        {"mode": "gross error", "need": ["gaps", "outside"]},
        {},
        {},
    ]
    return Case(study(seed, **aims[seed % len(aims)]))


def close_call(seed, draw=study):
    return Case(draw(seed, ("small noise", "drift", "gross error")[seed % 3], without=["sds"]))


def without_sds(seed, draw=study):
    return Case(draw(seed, without=["sds"]))


def bounded_question(seed, draw=study):
    """One in four leaves `within` at the radius, which for exact figures is 0."""
    rng = random.Random(seed)
    if seed % 4 == 0:
        drawn, within = draw(seed, "exact", need=["gaps"], without=["sds", "log odds", *RARE]), 0.0
    else:
        drawn, within = draw(seed, need=["gaps"], without=["sds", "log odds"]), rng.choice([0.02, 0.05, 0.2])
    target = rng.choice(drawn.design.targets)
    given = rng.choice([given for given in subgroups(drawn.design) if set(target.within) <= set(given)])
    return Case(drawn, {"target": target.name, "given": given, "within": within})


def known_population(seed, draw=study):
    """Only where the docs fix one answer: the leaves must be one whole level, and l1 keeps no estimates."""
    choices = [(trust, distance) for trust in ("equal", "leaves", "root") for distance in ("l2", "kl")]
    trust, distance = [*choices, ("equal", "l1"), ("equal", "l2")][seed % 8]
    without = ["sds", *CHECK_OPTIONS, *(["gaps", "outside", "shared attribute"] if trust == "leaves" else [])]
    return Case(draw(seed, need=["known shares"], without=without), {"trust": trust, "distance": distance})


def repair_options(seed):
    """Any 24 seeds in a row take every trust with every distance."""
    distance = DISTANCES[seed // len(TRUSTS) % len(DISTANCES)]
    return {"trust": TRUSTS[seed % len(TRUSTS)]} | ({"distance": distance} if distance else {})


def repair_case(seed, drawn):
    """Without splits there is only one level to trust."""
    return Case(drawn, repair_options(seed) | ({} if drawn.design.splits else {"trust": "equal"}))


def any_repair(seed, draw=study):
    return repair_case(seed, draw(seed, without=CHECK_OPTIONS))


def exact_repair(seed, draw=study):
    return repair_case(seed, draw(seed, "exact", without=CHECK_OPTIONS))


def unforced_repair(seed):
    """Nothing here can force a certainty. Rare figures with large errors are what least squares takes to an end."""
    without = ["links", "known shares", "some known shares", "sds", *RULES, *CHECK_OPTIONS]
    return Case(study(seed, ("gross error", "large noise")[seed % 2], need=[RARE[seed // 2 % 2]], without=without))


def with_units(seed):
    """The first of a run of studies that has a numeric target. Integers cannot be rescaled."""
    studies = (study(1000 * seed + attempt, without=["integer"]) for attempt in range(1000))
    return Case(next(drawn for drawn in studies if "numeric" in drawn.features))


def known_population_without_conditions(seed, draw):
    """With a conditional target the minimum is only local. In a rare subgroup, events magnify the oracle's error."""
    left_out = ["conditional target", "rare subgroup"]
    return known_population(seed, lambda seed, need, without: draw(seed, need=need, without=without + left_out))


def exact_within_intervals(seed):
    return repair_case(seed, margin_study(seed, "exact", without=["moe", "se", *CHECK_OPTIONS]))


def only_bets(seed):
    """Two in three have events. A split that does not apply everywhere would put a share in two partitions."""
    without = ["counts", "counts without total", "known shares", "some known shares", *RULES, *CHECK_OPTIONS]
    without += ["sds", "within split", "shared attribute"]
    return Case((event_study if seed % 3 else study)(seed, without=without))


def scored_repair(seed):
    return Case(only_bets(seed).study, {"distance": ("log", "brier")[seed % 2]})
