"""Figures at the edge of what floats and solvers can tell apart, and attributes with gaps among their values."""

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import ONE_SPLIT, TWO_SPLITS, check, dump, repaired, world

SIX_DECIMALS = """
    share,,a=y,0.333333; share,,b=y,0.5; share,,a=y & b=y,0.166667; share,,a=y & b=n,0.166667
    share,,a=n & b=y,0.333333; share,,a=n & b=n,0.333333
"""


def bounds(spec, rows, given, **options):
    return ppa.bounds(ppa.parse(spec), dump(rows), "t", given, **options).bounds.select("lower", "upper").row(0)


@pytest.mark.parametrize(
    ("values", "mean", "least_sd"),
    [
        ("integer 1|2|4|5", 3, 1),
        ("integer 0|50|100", 25, 25),
        ("real 0..10|90..100", 50, 40),
        ("integer 0|10|missing", 5, 5),
    ],
)
def test_a_mean_in_a_gap_between_the_values_needs_a_variance(values, mean, least_sd):
    spec, rows = f"attribute x: {values}\ntarget t: numeric of x", f"t,,mean,{mean}; t,,sd,"
    assert check(spec, rows + str(least_sd * 0.9)).verdict == "inconsistent"
    assert check(spec, rows + str(least_sd * 1.01)).verdict == "consistent"
    assert repaired(spec, rows + "0.1")["t", "", "sd"] == approx(least_sd, rel=1e-5)


def test_a_large_mean_elsewhere_does_not_hide_impossible_sds():
    spec = "split a { y, n }\nsplit b { y, n }\ntarget t: numeric"
    rows = "t,,mean,10; t,,sd,1; t,a=y,mean,10; t,a=y,sd,5; t,a=n,mean,10; t,a=n,sd,5"
    assert check(spec, rows).verdict == "inconsistent"
    assert check(spec, rows + "; t,b=y,mean,30000").verdict != "consistent"


def test_known_shares_that_were_rounded_still_have_a_population():
    rows, census = "t,,,0.5; t,a=y & b=y,,0.3", dump(SIX_DECIMALS)
    assert bounds(TWO_SPLITS, rows, "a=n", shares=census) == approx((0.425, 0.675), abs=1e-5)
    # The whole must rise and the part fall by t: 0.021 + t = (0.2 - t) / 6.
    found = ppa.diagnose(ppa.parse(TWO_SPLITS), dump("t,,,0.021; t,a=y & b=y,,0.2"), shares=census)
    assert found.radius.select("radius", "verdict").row(0) == (
        approx((0.2 / 6 - 0.021) * 6 / 7, abs=1e-5),
        "consistent",
    )


@pytest.mark.parametrize("members", [1, 100, 300])
def test_a_tiny_known_share_leaves_the_rest_determined(members):
    census, share = dump(f"count,a=y,,{members}; count,a=n,,330000000"), members / (members + 330e6)
    rest = (0.01 - 0.9 * share) / (1 - share)
    assert bounds(ONE_SPLIT, "t,,,0.01; t,a=y,,0.9", "a=n", shares=census) == approx((rest, rest), abs=2e-9)


def test_a_mean_counts_however_few_have_it():
    rows = "count,,,8000000000; count,a=y,,5; t,a=y,mean,2e14; t,a=n,mean,10000; t,,mean,"
    spec = "split a { y, n }\ntarget t: numeric 0.."
    assert check(spec, rows + "135000").verdict == "consistent"
    assert check(spec, rows + "10000").verdict == "inconsistent"


def test_kept_estimates_do_not_move_a_tiny_subgroup_that_fits():
    spec = """
        split a { y, n }
        split b { y, n }
        split c { y, n }
        attribute v: integer 0..10
        target m: numeric of v
        target band: ordinal of v { lo: < 3, mid: 3..7, top: else }
        tree t: a > b > c
    """
    rows = """
        share,,c=y,0.4714541787694149; share,,b=y,0.4130543884729351; share,,b=y & c=y,0.2847992400815622
        band,b=y & c=n,lo,0.000012506738887434373; band,b=y & c=n,mid,0.7642158676074738
        band,b=n & c=n,lo,0.20081844165406884; band,b=n & c=n,mid,0.32859241971099035
        share,,a=y,0.000011396529341911547; band,a=y,lo,0.5059726512845203; band,a=y,mid,0.2718715004862359
        share,,a=y & c=y,4.031198354984253e-6; share,,a=y & b=y & c=y,1.1560329252483163e-6
        band,a=y & b=n,lo,0.5749980463645724; band,a=y & b=n,mid,0.42500195363542753
        band,a=n & c=n,mid,0.43430183233181024; band,a=n & c=n,top,0.41361055298950683
        share,,a=n & b=y,0.41304864988002826
    """
    assert repaired(spec, rows, trust="leaves")["band", "a=y", "mid"] == 0.2718715004862359


@pytest.mark.parametrize("decimals", [3, 6])
def test_a_rounded_census_with_its_margins_is_no_fault_of_the_estimates(decimals):
    made = world(5, "lattice", False)
    exact = made.exact("whole").filter(pl.col("target").is_in(["share", "p"]))
    census, estimates = (
        exact.filter(target="share").with_columns(pl.col("value").round(decimals)),
        exact.filter(target="p"),
    )
    assert ppa.check(made.spec, estimates, shares=census).verdict == "consistent"
    result = ppa.repair(made.spec, estimates, shares=census)
    assert ppa.check(made.spec, result.estimates, tolerance=1e-6).verdict == "consistent"


def test_a_tolerance_in_log_odds_does_not_let_a_stated_0_be_anything():
    rows = "t,,,0; t,a=y,,0.9; share,,a=y,0.5"
    assert check(ONE_SPLIT, rows, log_odds=True, tolerance=0.5).verdict == "inconsistent"


@pytest.mark.parametrize("tolerance", [0.02, 0.04])
def test_the_radius_lets_the_shares_of_compared_subgroups_move(tolerance):
    # With P(t | a=y) = 1 the whole is at most s + (1 - s) / 2, so 0.8 - t = 0.75 + t / 2.
    spec = ppa.parse(ONE_SPLIT + "require P(t | a=y) >= 2 * P(t | a=n)")
    found = ppa.diagnose(spec, dump("t,,,0.8; share,,a=y,0.5"), tolerance=tolerance)
    assert found.radius.select("at_least", "at_most").row(0) == approx((1 / 30, 1 / 30), abs=1e-4)
