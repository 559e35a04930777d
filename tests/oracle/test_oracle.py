"""The oracle against answers worked by hand, and against the populations behind its own studies."""

import math
from dataclasses import replace

import numpy as np
import pytest

from oracle.claims import Claims
from oracle.designs import SHAPES
from oracle.feasibility import CLEAR, is_feasible_in_decimals, scaled, widest_margin
from oracle.generator import CHANCES, study
from oracle.model import Design, Domain, Question, Rule, Split, Study, Target, Term
from oracle.noise import MODES
from oracle.questions import SHARE_STYLES
from oracle.repairs import repair
from oracle.variances import refutes_sds
from oracle.witnesses import EXACT, bounds, has_witness, radius

SPLITS = (Split("a", ("y", "n")), Split("b", ("y", "n")))
ALL, AY, AN, BY, BN = (), (("a", "y"),), (("a", "n"),), (("b", "y"),), (("b", "n"),)
HALVES = ((AY, 1), (AN, 1))
P = frozenset("p")

PROBABILITY = Target("p", "probability")
NUMERIC = Target("p", "numeric")
ORDINAL = Target("p", "ordinal", ("low", "middle", "high"))


def stated(target, figures):
    """Questions from a subgroup's number, or its tuple of entries."""
    return [
        Question(target.name, given, target.parts, value if isinstance(value, tuple) else (value,))
        for given, value in figures.items()
    ]


def split_study(target, whole, yes, no, share=None, extra=(), **fields):
    """One split. Its halves are known, unless the first one's share is stated."""
    questions = stated(target, {given: v for given, v in {ALL: whole, AY: yes, AN: no}.items() if v is not None})
    if share is not None:
        questions.append(Question("share", ALL, (AY, AN), (share, None)))
    fields = {"known": HALVES if share is None else ()} | fields
    return Study(Design(SPLITS[:1], (target,)), (*questions, *extra), **fields)


def counts(figures):
    return [Question("count", given, ("",), (count,)) for given, count in figures.items()]


def sds(figures):
    return [Question("p", given, ("sd",), (sd,)) for given, sd in figures.items()]


def logit(p):
    return math.log(p / (1 - p))


LOW, HIGH = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
NEAR_LOW, OFF_LOW = (0.8, 0.2, 0.0), (0.8, 0.0, 0.2)
RADII = {
    # 0.6 - t = (0.5 - t)(0.3 + t) + (0.5 + t)(0.5 + t)
    "a stated share moves": (split_study(PROBABILITY, 0.6, 0.3, 0.5, share=0.5), 1 / 11),
    "a known share does not": (split_study(PROBABILITY, 0.6, 0.3, 0.5), 0.1),
    "consistent": (split_study(PROBABILITY, 0.4, 0.3, 0.5, share=0.5), 0),
    # The odds meet when each has moved by a factor of 100 t = √25.
    "a rare event": (split_study(PROBABILITY, 1e-8, 25e-8, 25e-8), 0.05),
    "a stated 0": (split_study(PROBABILITY, 0.0, 0.3, 0.3), 0.15),
    "rounded": (split_study(PROBABILITY, 0.6, 0.3, 0.5, rounded=0.1), 0.05),
    "log-odds": (split_study(PROBABILITY, 0.6, 0.3, 0.3, log_odds=True), (logit(0.6) - logit(0.3)) / 2),
    # A fifth of the mass moves one step of two; then a whole step.
    "ordinal": (split_study(ORDINAL, LOW, NEAR_LOW, NEAR_LOW), 0.05),
    "nominal": (split_study(replace(ORDINAL, kind="nominal"), LOW, NEAR_LOW, NEAR_LOW), 0.1),
    "off the scale": (split_study(replace(ORDINAL, excluding=True), LOW, OFF_LOW, OFF_LOW), 0.1),
    "a rounded distribution": (split_study(ORDINAL, LOW, HIGH, HIGH, rounded=0.2), 0.4),
    # 60 (1 - t) = 40 (1 + t)
    "means": (split_study(NUMERIC, 60, 30, 50), 0.2),
    "a scale": (split_study(replace(NUMERIC, scale=25), 60, 30, 50), 0.4),
    "a narrow range": (split_study(replace(NUMERIC, domain=Domain(1900, 2000)), 1960, 1930, 1950), 0.1),
    "a mean of 0": (split_study(NUMERIC, 0, 30, -10), 0.5),
    # 100 (1 + t) + ½ = 120 (1 - t) - 1
    "counts": (split_study(PROBABILITY, 0.5, 0.5, 0.5, known=(), extra=counts({ALL: 100, AY: 50, AN: 70})), 18.5 / 220),
    "a rule": (
        split_study(PROBABILITY, 0.65, 0.3, 0.7, known=(), rules=(Rule((Term(2, "share", ALL, AY),), "=", 1),)),
        0.075,
    ),
    "a rule across subgroups": (
        split_study(PROBABILITY, None, 0.3, 0.5, rules=(Rule((Term(1, "p", AY, ""), Term(-1, "p", AN, "")), ">=", 0),)),
        0.1,
    ),
    # The empty half may take a share t, but brings no mean of its own: 60 (1 - t) = 40 (1 + t).
    "an empty subgroup": (split_study(replace(NUMERIC, domain=Domain(low=0)), 60, None, 40, share=0.0), 0.2),
}


@pytest.mark.parametrize(("case", "expected"), RADII.values(), ids=RADII)
def test_radius(case, expected):
    assert radius(case, P) == pytest.approx(expected, abs=1e-6)


def test_radius_inside_a_subgroup_that_can_shrink_to_nothing():
    questions = stated(PROBABILITY, {ALL: 0.5, AY: 0.9, AY + BY: 0.1, AY + BN: 0.1})
    assert radius(Study(Design(SPLITS, (PROBABILITY,)), tuple(questions)), P) == pytest.approx(0.4, abs=1e-6)


def test_radius_inside_a_rare_subgroup():
    questions = stated(PROBABILITY, {ALL: 0.5, AN: 0.5, AY: 0.6, AY + BY: 0.3, AY + BN: 0.5})
    known = ((AY + BY, 1), (AY + BN, 1), (AN, 10**8))
    case = Study(Design(SPLITS, (PROBABILITY,)), tuple(questions), known=known)
    assert radius(case, P) == pytest.approx(0.1, abs=1e-6)


def test_radius_of_two_tables():
    # P(p | a=n) - P(p | b=y) is at most ½, since the halves share a quarter of everyone: 0.8 - 2 t = 0.5.
    questions = stated(PROBABILITY, {AY: 0.1, AN: 0.9, BY: 0.1, BN: 0.9})
    known = tuple((a + b, 1) for a in (AY, AN) for b in (BY, BN))
    case = Study(Design(SPLITS, (PROBABILITY,)), tuple(questions), known=known)
    assert radius(case, P) == pytest.approx(0.15, abs=1e-6)


@pytest.mark.parametrize(("above", "expected"), [(0.0, 0.6), (0.01, 0.0)])
def test_an_open_bin_stated_as_0_adds_nothing_to_a_mean(above, expected):
    domain = Domain(low=0)
    mean, event = (
        Target("p", "numeric", linked=True, domain=domain),
        Target("q", "probability", linked=True, cuts=(40,)),
    )
    case = Study(Design((), (mean, event), domain=domain), (*stated(mean, {ALL: 100}), *stated(event, {ALL: above})))
    assert radius(case, case.related("p")) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("case", "given", "t", "expected"),
    [
        (split_study(PROBABILITY, 0.5, None, None, share=0.8), AY, 0, (0.375, 0.625)),
        (split_study(PROBABILITY, 0.5, None, None, share=0.8), AN, 0, (0, 1)),
        (split_study(PROBABILITY, 0.5, 0.4, None), AN, 0.05, (0.45, 0.75)),
        (split_study(NUMERIC, 40, 30, None), AN, 0, (50, 50)),
        (split_study(replace(NUMERIC, domain=Domain(low=0)), None, 30, None), ALL, 0, (15, math.inf)),
    ],
)
def test_bounds(case, given, t, expected):
    part = case.design.targets[0].parts[0]
    assert bounds(case, "p", given, part, t) == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("trust", "expected"), [("equal", [0.45, 0.35, 0.55]), ("leaves", [0.4, 0.3, 0.5]), ("root", [0.55, 0.45, 0.65])]
)
@pytest.mark.parametrize("unit", [1, 1e-8])
def test_least_squares(trust, expected, unit):
    case = split_study(PROBABILITY, 0.55 * unit, 0.3 * unit, 0.5 * unit)
    assert np.array(repair(case, P, trust)) / unit == pytest.approx(expected, abs=1e-6)


def test_kl_averages_log_odds():
    repaired = repair(split_study(PROBABILITY, 0.6, 0.3, 0.3), P, distance="kl")
    assert [logit(p) for p in repaired] == pytest.approx([(logit(0.6) + 2 * logit(0.3)) / 3] * 3, abs=1e-4)


def test_l1_moves_the_whole():
    assert repair(split_study(PROBABILITY, 0.6, 0.3, 0.5), P, distance="l1") == pytest.approx([0.4, 0.3, 0.5], abs=1e-6)


@pytest.mark.parametrize(
    ("target", "spreads", "refuted"),
    [
        (NUMERIC, {ALL: 1}, True),  # the halves' means alone make it 40
        (NUMERIC, {ALL: 39.5}, False),
        (NUMERIC, {ALL: 60}, False),
        (replace(NUMERIC, domain=Domain(0, 100)), {ALL: 60}, True),
        (NUMERIC, {ALL: 50, AY: 30, AN: 30}, False),
        (NUMERIC, {ALL: 60, AY: 30, AN: 30}, True),
    ],
)
def test_sds(target, spreads, refuted):
    assert refutes_sds(split_study(target, 50, 10, 90, extra=sds(spreads)), "p", 0.02) == refuted


def test_every_true_population_is_consistent():
    for seed in range(120):
        case = replace(study(seed, "exact"), rounded=0.0, log_odds=False)
        assert all(has_witness(case, names, EXACT) for names in case.families), seed
        assert not any(refutes_sds(case, target.name, 1e-3) for target in case.design.targets), seed


def test_the_two_linear_solvers_agree():
    answers = []
    for seed in range(60):
        case = study(seed)
        claims = Claims(case, case.families[0], case.tolerance)
        strict, weak = scaled(claims.strict), scaled(claims.weak)
        if abs(margin := widest_margin(strict, weak)) > CLEAR:
            answers.append(is_feasible_in_decimals(strict, weak))
            assert answers[-1] == (margin > 0), seed
    assert min(answers.count(True), answers.count(False)) >= 5


def test_studies_are_small_and_repeatable_and_have_every_feature():
    studies = [study(seed) for seed in range(200)]
    assert studies[:20] == [study(seed) for seed in range(20)]
    assert max(len(case.design.cells) for case in studies) <= 24
    assert set().union(*[case.features for case in studies]) >= {*CHANCES, *SHAPES, *SHARE_STYLES, *MODES}
