"""The default's guard against certainties, and every distance and trust under links, rules, counts and rare events."""

from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, dump, repaired, values, worlds

LOPSIDED = "t,,,0.05; t,a=y,,0.01; t,a=n,,0.5; share,,a=y,0.5"
ROWS = "t,,,0.7; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
IDLE_RULE = "require P(t) <= 0.99"


def by_kl(root, one, other):
    """With even shares, the root's log-odds fall by twice what each child's rise."""

    def figures(rise):
        return expit(logit(np.array([root, one, other])) + rise * np.array([-2, 1, 1]))

    return figures(brentq(lambda rise: figures(rise) @ [-2, 1, 1], -30, 30, xtol=1e-14))


def test_the_default_takes_kl_only_where_least_squares_makes_a_certainty(command):
    rows = [f"{run},{row}" for run, own in (("rare", LOPSIDED), ("plain", ROWS)) for row in own.split("; ")]
    done = command(
        "repair", "s.ppa", "d.csv", "-o", "r.csv", s_ppa=ONE_SPLIT, d_csv="\n".join([f"model,{HEADER}", *rows])
    )
    written = pl.read_csv("r.csv").filter(target="t")
    assert written.filter(model="rare")["value"].to_list() == approx(by_kl(0.05, 0.01, 0.5))
    assert written.filter(model="plain")["value"].to_list() == approx([0.5, 0.4, 0.6])
    assert "1 " in next(line for line in done.out.splitlines() if "KL" in line)
    assert repaired(ONE_SPLIT, LOPSIDED, distance="l2")["t", "a=y", ""] == 0


def test_a_stated_0_drags_no_other_figure_to_certainty():
    found = repaired(ONE_SPLIT, LOPSIDED.replace("0.05", "0"))
    assert min(found.values()) > 1e-4


def test_the_default_empties_no_subgroup():
    rows = "share,,a=y,0.05; share,,a=y & b=y,0.01; share,,a=y & b=n,0.5"
    assert repaired(TWO_SPLITS, rows, distance="l2")["share", "", "a=y & b=y"] == 0
    assert repaired(TWO_SPLITS, rows)["share", "", "a=y & b=y"] > 1e-4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"distance": "l2"}, [0.5, 0.4, 0.6]),
        ({"distance": "l1"}, [0.4, 0.3, 0.5]),
        ({"distance": "kl"}, by_kl(0.7, 0.3, 0.5)),
        ({"trust": "leaves"}, [0.4, 0.3, 0.5]),
        ({"trust": "root"}, [0.7, 0.6, 0.8]),
    ],
)
def test_a_target_under_a_rule_has_the_distance_and_trust_asked_for(options, expected):
    assert list(repaired(ONE_SPLIT + IDLE_RULE, ROWS, **options).values())[:3] == approx(expected)


@settings(max_examples=15)
@given(worlds, st.sampled_from(["equal", "leaves", "root", "levels"]), st.sampled_from(["l2", "kl"]))
def test_the_batched_lowering_agrees_with_the_general_one(made, trust, distance):
    frame = made.noisy("whole", "por", shares_too=False).filter(pl.col("outcome") != "sd")
    batched = ppa.repair(made.spec, frame, trust=trust, distance=distance).estimates
    with patch("ppa_lang.repairs.centre_stage._needs_the_general_lowering", lambda group, _, own: group.run >= 0):
        general = ppa.repair(made.spec, frame, trust=trust, distance=distance).estimates
    assert values(general) == approx(values(batched), abs=1e-6)


@pytest.mark.parametrize("distance", [None, "l2", "l1", "kl"])
def test_rare_figures_that_disagree_are_repaired(distance):
    rows = "t,,,1e-8; t,a=y,,3e-8; t,a=n,,1e-8; share,,a=y,0.5"
    root, one, other = list(repaired(ONE_SPLIT, rows, distance=distance).values())[:3]
    assert root == approx((one + other) / 2, rel=1e-6, abs=0) and 1e-8 < root <= 2.000001e-8


@pytest.mark.parametrize("weight", [1e-9, 1e9])
def test_only_the_ratios_of_weights_matter(weight):
    rows = "; ".join(f"{row},{weight}" for row in ROWS.split("; "))
    assert list(repaired(ONE_SPLIT, rows, HEADER + ",weight").values())[:3] == approx([0.5, 0.4, 0.6], abs=1e-9)


@pytest.mark.parametrize("distance", [None, "l1"])
def test_counts_without_a_total_are_repaired_alike_in_any_order(distance):
    rows = ["count,a=y,,900", "count,a=y & b=y,,100", "count,a=y & b=n,,300", "count,a=n & b=y,,50"]
    found = [repaired(TWO_SPLITS, "; ".join(each), distance=distance) for each in (rows, rows[::-1])]
    assert found[0] == approx(found[1])
    assert found[0]["count", "a=y", ""] == approx(
        found[0]["count", "a=y & b=y", ""] + found[0]["count", "a=y & b=n", ""]
    )


def test_l1_does_not_depend_on_the_order_of_rows():
    rows = ["t,,,0.7", "t,a=y,,0.4", "t,a=n,,0.4", "share,,a=y,0.5"]
    for each in (rows, rows[::-1]):
        found = repaired(ONE_SPLIT, "; ".join(each), distance="l1", trust="root")
        assert [found["t", given_, ""] for given_ in ("a=y", "a=n")] == approx([0.7, 0.7])


def test_rounded_figures_pass_at_the_tolerance_that_is_named():
    spec = "attribute x: real\nsplit a { y, n }\ntarget t: probability of x > 1\n"
    spec += "target b: ordinal of x { lo: <= 0, mid: (0, 1], hi: > 1 }"
    rows = "t,,,0.334; b,,lo,0.3334; b,,mid,0.3331; b,,hi,0.3335"
    result = ppa.repair(ppa.parse(spec), dump(rows), decimals=2)
    assert result.passes > 1e-6
    assert ppa.check(ppa.parse(spec), result.estimates, tolerance=result.passes).consistent


def test_fill_adds_the_total_that_separate_tables_agree_on():
    rows = "t,a=y,,0.6; t,a=n,,0.2; t,b=y,,0.7; t,b=n,,0.3; share,,a=y,0.5; share,,b=y,0.5"
    spec = TWO_SPLITS + "lattice l: a, b depth 1"
    assert check(spec, rows).verdict == "inconsistent"
    assert values(ppa.repair(ppa.parse(spec), dump(rows), fill=True).estimates)["t", "", ""] == approx(0.45)


def test_fill_adds_no_certainty_that_only_the_repair_left():
    spec, rows = ppa.parse(ONE_SPLIT), dump("t,,,0.001; t,a=y,,0.09; share,,a=y,0.1")
    assert ppa.repair(spec, rows, fill=True).added == 0
    assert values(ppa.repair(spec, rows, fill=True, distance="l2").estimates)["t", "a=n", ""] == 0


@pytest.mark.parametrize(
    ("attribute", "rows", "sd"),
    [
        ("integer 0..10", "t,,mean,1.5; t,,sd,0.1", 0.5),
        # Two fifths at 9, and the rest at 7/3.
        ("real 0..10", "t,,mean,5; t,,sd,0.01; u,,,0.4", (0.4 * 4**2 + 0.6 * (8 / 3) ** 2) ** 0.5),
    ],
)
def test_an_sd_grows_to_what_its_attribute_needs(attribute, rows, sd):
    spec = f"attribute x: {attribute}\nsplit a {{ y, n }}\ntarget t: numeric of x\n"
    spec += "target u: probability of x >= 9" * ("u," in rows)
    assert repaired(spec, rows)["t", "", "sd"] == approx(sd)
