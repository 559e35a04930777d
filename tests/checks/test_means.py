"""What a difference of means is divided by, and what bins say of a mean."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import ppa_lang as ppa
from support import check, distances, worlds

SPLITS = "split a { y, n }\nsplit b { y, n }\ntree m: a > b\n"
YEARS = "numeric 1900..2000"
HALVES = "share,,a=y,0.5; share,a=y,b=y,0.5; share,a=n,b=y,0.5"
CANCELLING = "; ".join(f"t,a={a} & b=y,mean,5; t,a={a} & b=n,mean,-5.2" for a in "yn")


def worst(report, kind):
    return report.checks.filter(kind=kind, target="t")["discrepancy"].max()


@pytest.mark.parametrize(
    ("target", "rows", "kind", "distance"),
    [
        # The larger of the parent and Σ weight × |child|
        ("numeric", "t,,mean,30; t,a=y,mean,10; t,a=n,mean,1010; share,,a=n,0.01", "split", 10 / 30),
        ("numeric", "t,,mean,0; t,a=y,mean,5; t,a=n,mean,-5.2; share,,a=y,0.5", "split", 0.1 / 5.1),
        ("numeric", f"t,,mean,0; {CANCELLING}; {HALVES}", "bridge", 0.1 / 5.1),
        ("numeric", "t,,mean,5; t,a=y,mean,10; t,a=n,mean,1000", "hull", 5 / 10),
        ("numeric", "t,,mean,-5; t,a=y,mean,-10; t,a=n,mean,-1000", "hull", 5 / 10),
        ("numeric >= -10", "t,,mean,-1; t,a=y,mean,10; share,,a=y,0.5", "hull", 1 / 10),
        # The range's width caps it, and a scale replaces it
        (YEARS, "t,,mean,1950; t,a=y,mean,1960; t,a=n,mean,1980; share,,a=y,0.5", "split", 0.2),
        (YEARS, "t,,mean,1950; t,a=y,mean,1960; t,a=n,mean,1980", "hull", 0.1),
        (YEARS, "t,a=y & b=y,mean,1950; t,b=y & a=y,mean,1960", "order", 0.1),
        (YEARS, "t,,mean,2010", "range", 0.1),
        (YEARS, "t,,sd,150; t,a=y,sd,200; t,a=n,sd,200; share,,a=y,0.5", "contraction", 0.5),
        (YEARS + " scale 500", "t,,mean,2010", "range", 0.02),
        ("numeric 1000000000..1000000010", "t,,mean,1000000011", "range", 0.1),
        ("numeric scale 2", "t,a=y & b=y,mean,1000000000; t,b=y & a=y,mean,1000000001", "order", 0.5),
        (YEARS + "\nrequire mean(t) >= 1960", "t,,mean,1950", "require", 0.1),
        (YEARS + "\nrequire 10 * mean(t) >= 19600", "t,,mean,1950", "require", 0.1),
        ("numeric\nrequire mean(t | a=y) + mean(t | a=n) = 0", "t,a=y,mean,5; t,a=n,mean,-5.2", "require", 0.2 / 10.2),
        # An empty subgroup sets no divisor
        ("numeric", "t,,mean,50; t,a=y,mean,40; t,a=n,mean,-1e12; share,,a=n,0", "split", 0.2),
        ("numeric", "t,,sd,1; t,a=y,sd,2; t,a=n,sd,1e12; share,,a=n,0", "contraction", 0.5),
    ],
)
def test_the_divisor(target, rows, kind, distance):
    assert worst(check(f"{SPLITS}target t: {target}", rows), kind) == approx(distance)


def test_a_link_is_measured_by_the_range():
    spec = "attribute x: integer 1900..2000\nsplit g on x { early: 1900..1950, late: else }\ntarget t: numeric of x"
    assert worst(check(spec, "t,g=early,mean,1960"), "link") == approx(0.1)


@pytest.mark.parametrize(("target", "distance"), [("numeric", 0.1 / 5.1), ("numeric -6..6 scale 2", 0.05)])
def test_a_level_has_the_divisor_of_a_split(target, distance):
    report = check(f"{SPLITS}target t: {target}", f"t,,mean,0; {CANCELLING}; {HALVES}")
    assert report.levels.filter(level=2)["discrepancy"].item() == approx(distance)


@settings(max_examples=12)
@given(worlds, st.sampled_from([1e-12, 1e12]))
def test_units_change_no_check(made, factor):
    frame = made.noisy(targets="m", dropped=0.15)
    scaled = frame.with_columns(value=pl.when(target="m").then(pl.col("value") * factor).otherwise("value"))
    one, other = (ppa.check(made.spec, each) for each in (frame, scaled))
    for before, after in ((one.checks, other.checks), (one.levels, other.levels)):
        local = pl.col("kind") != "joint" if "kind" in before.columns else pl.lit(True)
        distances = [each.filter(local)["discrepancy"].fill_null(-1).to_list() for each in (before, after)]
        assert distances[0] == approx(distances[1], abs=1e-9)


REAL = "attribute x: real\ntarget t: numeric of x\n"
BINS = REAL + "target b: ordinal of x { lo: < 0, mid: [0, 3), hi: >= 3 }"


@pytest.mark.parametrize("rounded", [0, 0.01])
@pytest.mark.parametrize(
    ("spec", "rows", "distance"),
    [
        (BINS, "t,,mean,12; b,,lo,0; b,,mid,1; b,,hi,0", 9 / 12),
        (BINS, "t,,mean,-2; b,,lo,0; b,,mid,1; b,,hi,0", 1),
        (BINS, "t,,mean,2; b,,lo,0; b,,mid,1; b,,hi,0", 0),
        (BINS, "t,,mean,12; b,,lo,0; b,,mid,0.99; b,,hi,0.01", 0),
        (BINS, "t,,mean,-12; b,,lo,0.01; b,,mid,0.99; b,,hi,0", 0),
        (REAL + "target p: probability of x > 3", "t,,mean,12; p,,,0", 9 / 12),
        (REAL + "target p: probability of x < 3", "t,,mean,12; p,,,1", 9 / 12),
        (REAL + "target p: probability of x > 3", "t,,mean,2; p,,,1", 1 / 3),
        (REAL + "target p: probability of x > 3", "t,,mean,12; p,,,1", 0),
    ],
)
def test_an_open_ended_bin_stated_as_0_adds_nothing_to_a_mean(spec, rows, distance, rounded):
    assert distances(check(spec, rows, rounded=rounded), "link") == {
        ("", None): approx(distance, abs=1e-9 + rounded / 2)
    }


def test_bins_that_are_open_at_both_ends_do_not_test_a_mean():
    assert not distances(check(BINS, "t,,mean,12; b,,lo,0.1; b,,mid,0.8; b,,hi,0.1"), "link")
