"""Targets that logic relates: their verdict, bounds and repair, with the worlds listed and generated."""

import itertools

import numpy as np
import pytest
from pytest import approx

import ppa_lang as ppa
from ppa_lang import limits
from ppa_lang.graph.logic import _logics
from support import check, dump, repaired, values

WEATHER = """
target rain: probability
target wind: probability
target hail: probability
target storm: probability of rain and wind
target calm: probability of not (rain or wind)
target gusts: probability of wind given rain
target lull: probability of not wind given rain
require hail implies storm
"""
REGIONS = f"{WEATHER}split region {{ north, south }}\n"


def rows(**figures: float) -> str:
    return "; ".join(f"{name},,,{value}" for name, value in figures.items())


@pytest.fixture(params=["listed", "generated"], autouse=True)
def worlds(request, monkeypatch):
    if request.param == "generated":
        monkeypatch.setattr(limits, "LISTED_WORLDS", 1)
    _logics.cache_clear()
    yield request.param
    _logics.cache_clear()


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ({"rain": 0.1, "storm": 0.4}, "inconsistent"),
        ({"rain": 0.4, "storm": 0.1}, "consistent"),
        ({"rain": 0.8, "wind": 0.8, "storm": 0.5}, "inconsistent"),
        ({"rain": 0.5, "wind": 0.4, "storm": 0.2, "calm": 0.3}, "consistent"),
        ({"rain": 0.5, "wind": 0.4, "storm": 0.2, "calm": 0.45}, "inconsistent"),
        ({"hail": 0.3, "wind": 0.2}, "inconsistent"),
        ({"rain": 0.5, "gusts": 0.4, "storm": 0.2}, "consistent"),
        ({"rain": 0.5, "gusts": 0.8, "storm": 0.2}, "inconsistent"),
        ({"rain": 0.001, "gusts": 0.9, "lull": 0.9}, "inconsistent"),
        ({"rain": 0, "gusts": 0.9, "lull": 0.9}, "consistent"),
    ],
)
def test_verdicts(figures, verdict):
    assert check(WEATHER, rows(**figures)).verdict == verdict


def test_a_condition_that_is_stated_as_impossible_needs_no_members():
    assert check(WEATHER, rows(rain=0, gusts=0, storm=0), tolerance=1e-7).verdict == "consistent"


def test_a_violation_reads_in_the_users_words(command):
    done = command("check", "s.ppa", "d.csv", s_ppa=WEATHER, d_csv=dump(rows(rain=0.1, storm=0.4)).write_csv())
    assert "`storm` is 0.4, but cannot be likelier than `rain`, 0.1" in done.out


@pytest.mark.parametrize(("rule", "total"), [("exactly", None), ("at most", 0.6), ("at least", 1.5)])
def test_how_many_hold(rule, total):
    spec = "".join(f"target {name}: probability\n" for name in "abc") + f"require {rule} one of {{ a, b, c }}"
    for each in (0.6, 1, 1.5):
        assert check(spec, rows(a=each / 3, b=each / 3, c=each / 3)).consistent == (each in (1, total))


def test_related_targets_in_different_subgroups():
    figures = "rain,,,0.1; share,,region=north,0.5; storm,region=north,,{}"
    assert check(REGIONS, figures.format(0.18)).verdict == "consistent"
    assert check(REGIONS, figures.format(0.4)).verdict == "inconsistent"


def test_events_of_outcomes_splits_and_attributes():
    spec = """
        attribute age: integer 18..99
        split band on age { young: < 40, old: else }
        target winner: nominal { alice, bob }
        target rain: probability
        target wet_alice: probability of winner=alice and rain
        target elderly: probability of age >= 70 and rain
        target old_if_wet: probability of band=old given rain
    """
    assert check(spec, "winner,,alice,0.2; wet_alice,,,0.3").verdict == "inconsistent"
    assert check(spec, "share,,band=young,0.8; elderly,,,0.3").verdict == "inconsistent"
    assert check(spec, "rain,,,0.5; old_if_wet,,,0.2; elderly,,,0.2").verdict == "inconsistent"
    assert check(spec, "rain,,,0.5; old_if_wet,,,0.5; elderly,,,0.2; share,,band=young,0.6").verdict == "consistent"


def test_an_event_inside_a_rule():
    spec = f"{WEATHER}require P(rain and not wind | not hail) <= 0.1"
    assert check(spec, rows(rain=0.5, wind=0.1)).verdict == "inconsistent"
    assert check(spec, rows(rain=0.15, wind=0.1)).verdict == "consistent"


def test_bounds_are_those_of_frechet():
    found = ppa.bounds(ppa.parse(WEATHER), dump(rows(rain=0.7, wind=0.6)), "storm").bounds
    assert found.select("lower", "upper").row(0) == approx((0.3, 0.6), abs=1e-6)
    found = ppa.bounds(ppa.parse(WEATHER), dump(rows(rain=0.8, wind=0.6)), "gusts").bounds
    assert found.select("lower", "upper").row(0) == approx((0.5, 0.75), abs=1e-6)


def test_repair_moves_related_targets_together():
    assert list(repaired(WEATHER, rows(rain=0.1, storm=0.4)).values()) == approx([0.25, 0.25])


def test_repair_with_a_conditional_finds_the_nearest_product():
    found = repaired(WEATHER, rows(rain=0.5, gusts=0.8, storm=0.2))
    rain, gusts = np.meshgrid(*[np.linspace(0, 1, 2001)] * 2)
    least = ((rain - 0.5) ** 2 + (gusts - 0.8) ** 2 + (rain * gusts - 0.2) ** 2).min()
    assert ((np.array(list(found.values())) - [0.5, 0.8, 0.2]) ** 2).sum() == approx(least, abs=1e-6)


def _gain(score: str, stated: dict[str, float], world: dict[str, bool]) -> float:
    rain, wind = world["rain"], world["wind"]
    truth = world | {"storm": rain and wind, "calm": not (rain or wind), "gusts": wind if rain else None}
    chances = np.array([each if truth[name] else 1 - each for name, each in stated.items() if truth[name] is not None])
    return float(np.log(chances).sum() if score == "log" else -((1 - chances) ** 2).sum())


@pytest.mark.parametrize("score", ["log", "brier"])
@pytest.mark.parametrize("seed", range(4))
def test_a_repair_by_a_score_gains_whatever_happens(score, seed):
    names = ["rain", "wind", "hail", "storm", "calm", "gusts"]
    stated = dict(zip(names, np.random.default_rng(seed).uniform(0.05, 0.95, len(names)).round(2)))
    found = {name: value for (name, _, _), value in repaired(WEATHER, rows(**stated), distance=score).items()}
    worlds = [dict(zip(names, each)) for each in itertools.product([False, True], repeat=3)]
    possible = [each for each in worlds if not each["hail"] or (each["rain"] and each["wind"])]
    sure = min(_gain(score, found, each) - _gain(score, stated, each) for each in possible)
    assert sure > 0
    if score == "log":
        assert ppa.score(ppa.parse(WEATHER), dump(rows(**stated)), metric="arbitrage").overall == approx(sure, abs=1e-5)


@pytest.mark.parametrize("score", ["log", "brier"])
def test_a_repair_by_a_score_keeps_what_is_consistent(score):
    figures = dump(rows(rain=0.5, wind=0.4, storm=0.2, gusts=0.4, hail=0))
    assert values(ppa.repair(ppa.parse(WEATHER), figures, distance=score).estimates) == values(
        figures.cast({"value": float})
    )


@pytest.mark.parametrize(
    ("event", "stated", "arbitrage"),
    [
        ("not a", 0.6, -2 * np.log(2 * 0.24**0.5)),
        ("a", 0.9999999999999999, -2 * np.log(0.6**0.5 + (0.4 * 2.0**-53) ** 0.5)),
        ("a", 1, -2 * np.log((0.6 * 0.999) ** 0.5 + (0.4 * 0.001) ** 0.5)),
        ("a or not a", 0.7, -np.log(0.7)),
    ],
)
def test_the_arbitrage_in_closed_form(event, stated, arbitrage):
    spec = ppa.parse(f"target a: probability\ntarget b: probability of {event}")
    assert ppa.score(spec, dump(rows(a=0.6, b=stated)), metric="arbitrage").overall == approx(arbitrage, abs=1e-7)


@pytest.mark.parametrize("distance", [None, "kl", "log", "brier"])
def test_figures_are_repaired_within_a_condition_that_nobody_sized(distance):
    found = repaired(WEATHER, rows(gusts=0.3, lull=0.3), distance=distance)
    assert list(found.values()) == approx([0.5, 0.5], abs=1e-5)


@pytest.mark.parametrize("distance", [None, "log", "brier"])
def test_logic_can_force_a_conditional_to_an_end(distance, worlds):
    spec = f"{REGIONS}target e: probability of wind or region=north given rain"
    figures = dump("e,region=north,,0.8; e,,,0.6; wind,,,0.5; share,,region=north,0.5")
    result = ppa.repair(ppa.parse(spec), figures, distance=distance)
    # Where the worlds are generated, so exact a ratio may be beyond the solvers. Then it must be left out.
    if result.complete or worlds == "listed":
        assert values(result.estimates)["e", "region=north", ""] == approx(1, abs=1e-6)
