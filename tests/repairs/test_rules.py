"""Linked targets, `require`, and the other distances."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, assert_consistent, check, distances, dump, repaired, share_styles, worlds

ROWS = "t,,,0.5; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
X = "attribute x: real 0..100\nsplit a { y, n }\n"
BINS = "target b: ordinal of x { lo: < 20, mid: [20, 60), hi: else }\n"
THIRDS = "b,,lo,0.5; b,,mid,0.3; b,,hi,0.2"
AGE = "attribute age: integer 0..99\nsplit g on age { y: 0..39, o: else }\n"


@pytest.mark.parametrize(
    ("spec", "rows", "distance", "value"),
    [
        (X + "target t: probability of x > 20\ntarget u: probability of x > 10", "t,,,0.5; u,,,0.3", 0.2, 0.4),
        (X + "target t: probability of x > 20\ntarget u: probability of x < 10", "t,,,0.5; u,,,0.7", 0.2, 0.4),
        (X + BINS + "target t: probability of x > 40", f"t,,,0.9; {THIRDS}", 0.4, 0.66),
        (X + "target u: probability of x > 50\ntarget t: numeric of x scale 100", "t,,mean,90; u,,,0.2", 0.3, 66),
        (AGE + "target t: probability of age > 50", "t,g=y,,0.4", 0.4, 0),
        (AGE + "target t: numeric of age", "t,g=y,mean,78", 0.5, 39),
    ],
)
def test_links(spec, rows, distance, value):
    assert list(distances(check(spec, rows), "link").values()) == approx([distance])
    assert next(iter(repaired(spec, rows).values())) == approx(value)


def test_a_sweep_of_thresholds_comes_out_as_one_distribution():
    spec = X + "".join(f"target over{n}: probability of x > {10 * n}\n" for n in range(9))
    rng, givens = np.random.default_rng(0), ["", "a=y", "a=n"]
    rows = "; ".join(
        f"over{n},{given_},,{np.clip(0.9 - n / 10 + rng.normal(0, 0.2), 0, 1)}" for n in range(9) for given_ in givens
    )
    found = repaired(spec, rows + "; share,,a=y,0.3")
    assert all((np.diff([found[f"over{n}", given_, ""] for n in range(9)]) <= 1e-9).all() for given_ in givens)


@pytest.mark.parametrize(
    ("rule", "distance", "expected"),
    [
        ("P(t) = 60%", 0.1, [0.6, 0.5, 0.7]),
        ("P(t | a=y) >= P(t | a=n)", 0.2, [1.3 / 3] * 3),
        ("2 * (P(t|a=y) -0.1) / 2 >= P(t | a=n) - 0.1", 0.2, [1.3 / 3] * 3),
        ("share(a=y) = 1", 0.5, [0.4, 0.4, 0.5]),
    ],
)
def test_rules_are_checked_and_obeyed(rule, distance, expected):
    spec = f"{ONE_SPLIT}require {rule}"
    assert check(spec, ROWS).checks.filter(kind="require")["discrepancy"].to_list() == approx([distance])
    assert list(repaired(spec, ROWS).values())[:3] == approx(expected)


def test_rules_on_outcomes_means_and_several_targets():
    spec = X + "target b: ordinal { lo, mid, hi }\ntarget m: numeric\ntarget t: probability\n"
    rules = "require 0.1 <= P(b=lo) <= 0.3\nrequire mean(m | a=y) >= 2 * mean(m | a=n)\nrequire P(t) <= P(b=hi)"
    found = repaired(spec + rules, f"{THIRDS}; t,,,0.1; m,a=y,mean,1000; m,a=n,mean,1000; share,,a=y,0.5")
    assert list(found.values())[:6] == approx([0.3, 0.4, 0.3, 0.1, 1200, 600])


def test_a_rule_can_supply_a_share():
    found = repaired(ONE_SPLIT + "require share(a=y) = 0.5", "t,,,0.7; t,a=y,,0.3; t,a=n,,0.5")
    assert list(found.values()) == approx([0.5, 0.4, 0.6])


def test_repaired_shares_leave_the_rules_satisfiable():
    rules = "require P(t) = 0.6\nrequire P(t | a=y) <= 0.9\nrequire P(t | a=n) <= 0.1"
    assert list(repaired(ONE_SPLIT + rules, ROWS).values())[:4] == approx([0.6, 0.9, 0.1, 0.625])


@pytest.mark.parametrize("last", ["P(t | a=y) <= 0.1", "P(t | a=y) <= P(t | a=n)"])
def test_clashing_rules_are_named(last):
    with pytest.raises(ppa.SpecError) as raised:
        ppa.parse(
            f"{ONE_SPLIT}require P(t) = 0.9\nrequire share(a=y) >= 0.2\nrequire P(t | a=n) <= 0.2\nrequire {last}"
        )
    (found,) = raised.value.diagnostics
    assert (
        found.line == 6
        and "(line 3)" in found.message
        and "(line 5)" in found.message
        and "line 4" not in found.message
    )


def test_l1_moves_few_estimates():
    assert list(repaired(ONE_SPLIT, ROWS.replace("0.5", "0.7", 1), distance="l1").values())[:3] == approx(
        [0.4, 0.3, 0.5]
    )


def test_kl_respects_a_rare_event():
    found = list(repaired(ONE_SPLIT, "t,,,0.4; t,a=y,,1e-6; t,a=n,,0.4; share,,a=y,0.5", distance="kl").values())[:3]
    moves = np.log(np.array(found) / (1 - np.array(found))) - np.log([0.4 / 0.6, 1e-6 / (1 - 1e-6), 0.4 / 0.6])
    # At the optimum, each child's log-odds move by its weight times the parent's move, the other way.
    assert moves[1:] == approx([-0.5 * moves[0]] * 2, abs=1e-5)


@settings(max_examples=12)
@given(worlds, share_styles, st.sampled_from(["l1", "kl"]))
def test_any_distance_gives_a_consistent_set_and_keeps_one(made, style, distance):
    result = ppa.repair(made.spec, made.noisy(style, "por"), distance=distance)
    assert result.complete
    assert_consistent(made.spec, result.estimates)
    assert ppa.repair(made.spec, made.exact(style, "po"), distance=distance).estimates["change"].abs().max() < 1e-6


def test_log_odds_see_a_thousandfold_error():
    rows = "t,,,1e-3; t,a=y,,1e-6; t,a=n,,1e-6; share,,a=y,0.5"
    assert distances(check(ONE_SPLIT, rows), "split")["", "a"] == approx(1e-3, abs=2e-6)
    assert distances(check(ONE_SPLIT, rows, log_odds=True), "split")["", "a"] == approx(np.log(1000), abs=0.01)


def test_a_weight_says_how_far_to_trust():
    rows = "t,,,0.7,2; t,a=y,,0.3,1; t,a=n,,0.5,; share,,a=y,0.5,"
    assert repaired(ONE_SPLIT, rows, HEADER + ",weight")["t", "", ""] == approx((2 * 0.7 + 2 * 0.4) / 4)
    with pytest.raises(ppa.DumpError, match="a `weight` must be"):
        repaired(ONE_SPLIT, rows.replace(",2", ",-2"), HEADER + ",weight")


@settings(max_examples=8)
@given(worlds.filter(lambda made: made.mass.all()))
def test_rounded_figures_sum_to_one_and_pass_the_stated_tolerance(made):
    result = ppa.repair(made.spec, made.noisy("conditional", "po"), decimals=2)
    frame = result.estimates
    assert (frame["value"] - frame["value"].round(2)).abs().max() < 1e-12
    assert frame.filter(target="o").group_by("given").agg(pl.sum("value"))["value"].to_list() == approx(
        [1] * frame.filter(target="o", outcome="lo").height
    )
    assert ppa.check(made.spec, frame, tolerance=result.passes).consistent
    assert result.passes < 2e-9 or not ppa.check(made.spec, frame, tolerance=result.passes * 0.85).consistent


def test_rounding_is_reported(command):
    done = command(
        "repair", "s.ppa", "d.csv", "-o", "out.csv", "--decimals", "1", s_ppa=ONE_SPLIT, d_csv=dump(ROWS).write_csv()
    )
    assert "they pass at tolerance" in done.out


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_mean_without_a_range_can_exceed_one_of_any_size(unit):
    targets = f"target t: numeric\ntarget u: numeric {10 * unit:g}..{90 * unit:g}"
    assert len(ppa.parse(f"split a {{ y, n }}\n{targets}\nrequire mean(t) >= mean(u)").requirements) == 1


@pytest.mark.parametrize("factor", ["1e-99", "1e99"])
def test_a_rule_whose_numbers_leave_the_range_of_floats_is_refused(factor):
    times = "*".join([factor] * 4)
    with pytest.raises(ppa.SpecError, match="above 1e100 or below 1e-100"):
        ppa.parse(f"target t: probability\nrequire {times} * P(t) <= {times} * 0.1")


def test_a_rule_is_multiplied_out_exactly():
    spec = ppa.parse(
        "target a: probability\ntarget b: probability\nrequire (0.1 + 0.2) * P(a) / 3 <= 2 * (P(b) - P(a) + P(a)) - 1"
    )
    (rule,) = spec.requirements
    assert ([(each.target, factor) for each, factor in rule.terms], rule.constant) == ([("a", -0.1), ("b", 2)], -1)
