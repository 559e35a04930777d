"""The oracle's events, margins and bets against answers worked by hand, and against its own populations."""

import math
from dataclasses import replace

import numpy as np
import pytest

from oracle.bets import bets_of, gains, nearest
from oracle.events import Answer, Branch, Compound
from oracle.generator import EVENT_CHANCES, event_study, margin_study
from oracle.model import Design, Margin, Question, Study, Target
from oracle.test_oracle import ALL, AN, AY, LOW, NUMERIC, ORDINAL, PROBABILITY, SPLITS, P, split_study
from oracle.witnesses import EXACT, has_witness, radius
from oracle.writing import dump, event_text

BASE = tuple(Target(name, "probability") for name in "pqr")
A, B, C = map(Answer, BASE)


def of(connective, *parts):
    return Compound(connective, parts)


def forecast(figures, event=None, condition=None, requirements=()):
    """Figures for everyone, of p, q, r and the event e."""
    targets = (*BASE, Target("e", "probability", event=event, condition=condition)) if event else BASE
    questions = tuple(Question(name, ALL, ("",), (value,)) for name, value in figures.items())
    return Study(Design((), targets, requirements=requirements), questions)


def widened(study, *margins):
    """The first question takes these margins."""
    return replace(study, questions=(replace(study.questions[0], margins=margins), *study.questions[1:]))


CONJUNCTION = forecast({"p": 0.1, "e": 0.4}, of("and", A, B))
MIDDLE = (0.5, 0.5, 0.0)
RADII = {
    "a conjunction": (CONJUNCTION, 0.15),
    "a disjunction": (forecast({"p": 0.2, "q": 0.2, "e": 0.7}, of("or", A, B)), 0.1),
    "an implication": (forecast({"p": 0.6, "q": 0.4}, requirements=(of("implies", A, B),)), 0.1),
    "exactly one": (forecast(dict.fromkeys("pqr", 0.2), requirements=(of("exactly one of", A, B, C),)), 0.4 / 3),
    "at most one": (forecast(dict.fromkeys("pqr", 0.2), requirements=(of("at most one of", A, B, C),)), 0),
    # (0.8 - t)² = 0.39 + t
    "a conditional": (forecast({"p": 0.8, "e": 0.8, "q": 0.39}, B, A), 0.1),
    "a condition that is ruled out": (forecast({"p": 0.0, "e": 0.3}, A, A), 0),
    # P(p | p) is 1, and no factor on the odds gets there.
    "one that is only rare": (forecast({"p": 0.001, "e": 0.3}, A, A), 1),
    "an interval": (widened(split_study(PROBABILITY, 0.6, 0.3, 0.5), Margin((0.5, 0.7))), 0.05),
    "and a margin of error": (widened(split_study(PROBABILITY, 0.6, 0.3, 0.5), Margin((0.5, 0.7), 0.04)), 0.03),
    "an end at 0": (widened(forecast({"p": 0.1}, requirements=(of("not", A),)), Margin((0.0, 0.2))), 0),
    # 55 - 55 t = 40 (1 + t)
    "a mean's margin": (widened(split_study(NUMERIC, 60, 30, 50), Margin(moe=5)), 15 / 95),
    # The first entry rises to 0.7, and the 0.3 that is left moves one step of two.
    "a distribution's": (widened(split_study(ORDINAL, MIDDLE, LOW, LOW), *[Margin(moe=0.2)] * 3), 0.075),
}


@pytest.mark.parametrize(("case", "expected"), RADII.values(), ids=RADII)
def test_radius(case, expected):
    assert radius(case, case.related("p")) == pytest.approx(expected, abs=1e-6)


def test_events_relate_the_targets_and_splits_that_they_mention():
    assert CONJUNCTION.families == [frozenset("pqe"), frozenset("r")]
    requirements = tuple(of("implies", answer, Branch(SPLITS[0], "y")) for answer in (A, B))
    assert Study(Design(SPLITS, BASE, requirements=requirements), ()).families == [frozenset("pq"), frozenset("r")]


def test_a_certainty_in_another_subgroup_rules_nothing_out():
    design = Design(SPLITS[:1], (BASE[0], Target("e", "probability", event=A, condition=A)))
    conditional = Question("e", AY, ("",), (0.3,))
    studies = [Study(design, (Question("p", given, ("",), (0.0,)), conditional)) for given in (ALL, AY, AN)]
    assert [has_witness(study, P | {"e"}, 0.02) for study in studies] == [True, True, False]


def test_writing():
    assert (
        event_text(of("or", of("and", A, of("not", B)), of("not", of("or", B, C))), 1) == "p and not q or not (q or r)"
    )
    assert dump(widened(CONJUNCTION, Margin((0.05, 0.15))))["value"].to_list() == ["0.05..0.15", "0.4"]


@pytest.mark.parametrize(
    ("score", "least", "figure"),
    [("log", -2 * math.log(0.2 + math.sqrt(0.54)), 1 / (1 + math.sqrt(13.5))), ("brier", 4 * 0.15**2, 0.25)],
)
def test_a_conjunction_meets_its_part(score, least, figure):
    """Both take the mean of their log-odds, or under the Brier score their mean. No world gains less than the sum."""
    bets = bets_of(CONJUNCTION)
    value, masses = nearest(bets, score)
    assert [value, *[bet.entries[0] @ masses for bet in bets]] == pytest.approx([least, figure, figure], abs=1e-5)
    assert sum(gains(bet, np.array([figure, 1 - figure]), score) for bet in bets).min() == pytest.approx(least)


@pytest.mark.parametrize("draw", [event_study, margin_study])
def test_every_true_population_is_consistent(draw):
    for seed in range(8):
        case = draw(seed, "exact", without=["rounded", "log odds"])
        assert all(has_witness(case, names, 1000 * EXACT) for names in case.families), seed


def test_studies_have_every_feature():
    studies = [draw(seed) for draw in (event_study, margin_study) for seed in range(20)]
    assert set().union(*[case.features for case in studies]) >= {*EVENT_CHANCES, "intervals", "moe", "se"}
