"""Seeded made-up studies."""

import random
from dataclasses import replace

from oracle.conditions import is_ruled_out
from oracle.designs import SHAPES, random_design
from oracle.estimates import empty_cells
from oracle.margins import with_margins
from oracle.model import Study
from oracle.noise import with_errors
from oracle.people import head_count, meeting, random_people
from oracle.questions import SHARE_STYLES, known_counts, true_questions, with_gaps, with_last_entry_absent, with_sum_off
from oracle.rules import RULES, random_rules
from oracle.worlds import Worlds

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
EVENT_CHANCES = {
    "no splits": 0.3,
    "conditional target": 0.5,
    "requirements": 0.6,
    "comparisons": 0.25,
    "rule on an event": 0.25,
    "certainties": 0.15,
}
NEED_SPLITS = {"empty subgroup", "rare subgroup", "some known shares", "rule on shares", *SHARE_STYLES} - {"no shares"}
MARGINS = (("intervals",), ("intervals",), ("moe",), ("se",), ("intervals", "moe"))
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
    draft = replace(exact, questions=as_stated(rng, exact, mode))
    return without_unfounded_figures(with_margins(rng, draft) if features & {"intervals", "moe", "se"} else draft)


def event_study(seed, mode=None, need=(), without=()):
    """The same, with targets that are defined by events."""
    rng = random.Random(f"events {seed}")
    drawn = {name for name, chance in EVENT_CHANCES.items() if rng.random() < chance} - set(without)
    without = {"sds", "within target", *without, *(NEED_SPLITS if "no splits" in drawn else ())}
    return study(seed, mode, {"events", *drawn, *need}, without)


def margin_study(seed, mode=None, need=(), without=()):
    """The same, with margins. One in four has events too."""
    rng = random.Random(f"margins {seed}")
    margins = rng.choice([names for names in MARGINS if set(names).isdisjoint(without)])
    draw = event_study if rng.random() < 0.25 else study
    return draw(seed, mode, {*margins, *need}, {"rounded", "sums off", *without})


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
    """A figure about a subgroup or a condition without members stays only if the other figures say that it has none."""
    draft = replace(draft, questions=tuple(q for q in draft.questions if has_a_subgroup(draft, q)))
    while unfounded := [question for question in draft.questions if lacks_its_condition(draft, question)]:
        draft = replace(draft, questions=tuple(q for q in draft.questions if q not in unfounded))
    return draft


def has_a_subgroup(draft, question):
    has_members = head_count(draft.people, question.given)
    return question.target == "count" or has_members or draft.design.subgroup(question.given) <= empty_cells(draft)


def lacks_its_condition(draft, question):
    """Also where the spec alone rules the condition out, since ppa may refuse such a row."""
    name, given = question.target, question.given
    if name in ("share", "count") or not (target := draft.design.target(name)).condition:
        return False
    if head_count(meeting(draft.people, target), given):
        return False
    worlds = Worlds(draft, draft.related(name))
    return not worlds.base(name, given).any() or not is_ruled_out(draft, worlds, name, given)
