"""Seeded made-up studies."""

import random
from dataclasses import replace

from oracle.designs import SHAPES, random_design
from oracle.estimates import empty_cells
from oracle.model import Study
from oracle.noise import with_errors
from oracle.people import head_count, random_people
from oracle.questions import SHARE_STYLES, known_counts, true_questions, with_gaps, with_last_entry_absent, with_sum_off
from oracle.rules import RULES, random_rules

CHANCES = {
    "within split": 0.3,
    "within target": 0.15,
    "shared attribute": 0.15,
    "integer": 0.25,
    "links": 0.2,
    "outside": 0.2,
    "gaps": 0.5,
    "absent entries": 0.2,
    "sums off": 0.1,
    "rare event": 0.2,
    "rare subgroup": 0.12,
    "empty subgroup": 0.15,
    "certainties": 0.2,
    "sds": 0.2,
    "known shares": 0.2,
    "some known shares": 0.1,
    "rule on one figure": 0.15,
    "rule on shares": 0.1,
    "rule on two targets": 0.12,
    "rule across subgroups": 0.1,
    "rounded": 0.12,
    "log odds": 0.12,
}
MODE_CHANCES = {"exact": 2, "small noise": 4, "drift": 2, "gross error": 4, "large noise": 3}


def study(seed, mode=None, need=(), without=()):
    """A study with the features in `need`, none in `without`, and the others by chance. `noise.MODES` lists modes."""
    rng = random.Random(seed)
    features = random_features(rng, set(need), set(without))
    mode = random_mode(rng, features) if mode is None else mode
    design = random_design(rng, features)
    people = random_people(rng, design, features)
    rules = random_rules(rng, design, people, features)
    exact = Study(
        design=design,
        questions=tuple(true_questions(rng, design, people, features)),
        rules=tuple(rules.values()),
        known=known_counts(design, people, features),
        people=people,
        features=frozenset((features - set(RULES)) | set(rules) | {mode} | {t.kind for t in design.targets}),
        tolerance=rng.choice([0.05, 0.2] if "log odds" in features else [0.02, 0.02, 0.02, 0.005, 0.05]),
        rounded=rng.choice([0.01, 0.05]) if "rounded" in features else 0.0,
        log_odds="log odds" in features,
    )
    return without_unfounded_figures(replace(exact, questions=as_stated(rng, exact, mode)))


def random_features(rng, need, without):
    features = {name for name, chance in CHANCES.items() if rng.random() < chance} - without | need
    styles = list(SHARE_STYLES)
    if "known shares" in features:
        features.discard("some known shares")
    if features & {"known shares", "some known shares"}:
        styles = [style for style in styles if not style.startswith("counts")]
    return features | {one_of(rng, SHAPES, need, without), one_of(rng, styles, need, without)}


def one_of(rng, options, need, without):
    return rng.choice([name for name in options if name in need] or [name for name in options if name not in without])


def random_mode(rng, features):
    chances = MODE_CHANCES | {
        "wrong sds": 15 * ("sds" in features),
        "wrong rare figures": 8 * ("rare event" in features),
    }
    return rng.choices(list(chances), list(chances.values()))[0]


def as_stated(rng, exact, mode):
    questions = with_errors(rng, exact, mode) if exact.questions else []
    if "gaps" in exact.features:
        questions = with_gaps(rng, questions)
    if "absent entries" in exact.features:
        questions = [with_last_entry_absent(question) for question in questions]
    if "sums off" in exact.features and mode != "exact":
        questions = [with_sum_off(rng, question) for question in questions]
    return tuple(question for question in questions if question.stated)


def without_unfounded_figures(draft):
    """A figure about a subgroup without members stays only if the stated shares say that it has none."""
    empty = empty_cells(draft)
    questions = [
        question
        for question in draft.questions
        if question.target == "count"
        or head_count(draft.people, question.given)
        or draft.design.subgroup(question.given) <= empty
    ]
    return replace(draft, questions=tuple(questions))
