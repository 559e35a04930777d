"""A check that cannot fail is not made. One that is made is counted, whether it passes or fails."""

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import HEADER, TWO_SPLITS, check

FOUR = "split a { w, x, y, z }\ntarget t: nominal { w, x, y, z }\n"
THREE_SPLITS = TWO_SPLITS + "split c { y, n }\n"
NUMERIC = "split a { y, n }\ntarget t: numeric"


def tally(spec, rows, header=HEADER):
    """Passed and made, by kind of local check."""
    try:
        scores = check(spec, rows, header).scores.filter(pl.col("total") > 0, pl.col("kind") != "joint")
    except ppa.DumpError as error:
        if "nothing to check" not in str(error):
            raise
        return {}
    return {kind: (passed, total) for kind, passed, total in scores.select("kind", "passed", "total").rows()}


@pytest.mark.parametrize("row", ["t,,{},{}", "share,,a={},{}"])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.3], {}),
        ([1], {}),
        ([0.3, 0.3], {"sum": (1, 1)}),
        ([0.6, 0.6], {"sum": (0, 1)}),
        ([0.3, 0.3, 0.3], {"sum": (1, 1)}),
        ([0.4, 0.4, 0.4], {"sum": (0, 1)}),
        ([0.2, 0.2, 0.2, 0.2], {"sum": (0, 1)}),
    ],
)
def test_a_sum_needs_several_stated_entries(row, values, expected):
    assert tally(FOUR, "; ".join(row.format(*each) for each in zip("wxyz", values))) == expected


@pytest.mark.parametrize("row", ["t,,{},0.3", "share,,a={},0.3"])
def test_entries_of_different_samples_make_no_sum(row):
    assert tally(FOUR, f"{row.format('w')},1; {row.format('x')},2", f"{HEADER},sample") == {}


@pytest.mark.parametrize("row", ["t,,{},0.3", "share,,a={},0.3"])
def test_an_incomplete_sum_is_shown_as_stated(row):
    checks = check(FOUR, f"{row.format('w')}; {row.format('x')}").checks.filter(kind="sum")
    assert checks["stated"].to_list() == [approx([0.6])]


@pytest.mark.parametrize(
    ("spec", "rows", "passing", "failing", "made"),
    [
        (TWO_SPLITS, "share,,a=y,0.5; share,,a=y & b=y,{}", 0.25, 0.7, 1),
        (TWO_SPLITS, "share,,a=y,0.5; share,,b=y,0.5; share,,a=y & b=y,{}", 0.25, 0.7, 2),
        (TWO_SPLITS, "share,,a=y,0.9; share,,b=y,0.9; share,,a=y & b=y,{}", 0.85, 0.1, 2),
        (THREE_SPLITS + "tree m: a > b > c", "share,,a=y,0.5; share,,a=y & b=y & c=y,{}", 0.25, 0.7, 1),
        (THREE_SPLITS, "share,,a=y & b=y,0.5; share,,a=n & c=y,{}", 0.25, 0.7, 1),
        (TWO_SPLITS + "tree m: a > b", "share,,a=y & b=y,0.2; share,a=y,b=y,{}", 0.5, 0.1, 1),
    ],
    ids=["a part", "a conjunction", "the room that is left", "across a level", "two tables", "a base above 1"],
)
def test_the_same_rows_make_the_same_checks_of_shares(spec, rows, passing, failing, made):
    assert tally(spec, rows.format(passing))["share"] == (made, made)
    assert tally(spec, rows.format(failing))["share"] == (0, made)


@pytest.mark.parametrize(("value", "passed"), [(0.2, 2), (0.9, 0)])
def test_a_share_of_another_subgroup_must_fit(value, passed):
    assert tally(TWO_SPLITS, f"share,,a=y,0.2; share,,b=y,0.5; share,b=y,a=y,{value}")["share"] == (passed, 2)


@pytest.mark.parametrize(("value", "passed"), [(0.2, 2), (0.7, 1)])
def test_one_cell_of_several_must_fit_across_a_level(value, passed):
    others = "; ".join(f"share,,a=n & b={b} & c={c},0.05" for b, c in ("yy", "yn", "ny"))
    rows = f"share,,a=y,0.5; share,,a=y & b=y & c=y,{value}; {others}"
    assert tally(THREE_SPLITS + "tree m: a > b > c", rows)["share"] == (passed, 2)


def test_a_run_without_a_level_has_no_sum_of_it():
    spec = "split a { x, y, z }\nsplit b within a=x { u, v }\ntree m: a > b"
    rows = "one,share,,a=x & b=u,0.1; two,share,,a=y,0.2; two,share,,a=z,0.2"
    assert tally(spec, rows, f"model,{HEADER}") == {"sum": (1, 1)}


def test_two_incomplete_partitions_are_compared():
    spec = "split a { x, y, z }\nsplit b { y, n }\ntree m: a > b"
    assert tally(spec, "share,,a=x,0.5; share,,a=x & b=y,0.1; share,,a=x & b=n,0.1")["share"] == (0, 1)


@pytest.mark.parametrize(
    "rows",
    [
        "share,,a=y,0.5; share,,b=y,0.5",
        "share,,a=y,0.5; share,a=y,b=y,0.5; share,a=y & b=y,c=y,0.5",
        "share,,a=y,0.5; share,a=y,b=y,0.5; share,a=n,b=y,0.1",
    ],
)
def test_shares_that_hold_by_construction_test_nothing(rows):
    assert tally(THREE_SPLITS, rows) == {}


def test_each_run_has_the_checks_of_its_own_rows():
    rows = "u,share,,a=y,0.5; u,share,,a=y & b=y,0.2; v,share,,a=y,0.5; w,share,,a=y,0.1; w,share,,a=y & b=y,0.2"
    checks = check(TWO_SPLITS, rows, f"model,{HEADER}").checks.filter(kind="share")
    assert checks.select("model", "status").rows() == [("u", "passed"), ("w", "violated")]


@pytest.mark.parametrize(
    ("bounds", "rows", "expected"),
    [
        ("", "t,,mean,5; t,,sd,1", {}),
        (" 0..10", "t,,mean,5; t,,sd,1", {"range": (2, 2)}),
        (" 0..10", "t,,mean,5; t,,sd,6", {"range": (1, 2)}),
        (" >= 0", "t,,mean,5; t,,sd,1", {"range": (1, 1)}),
        (" >= 0\ntarget u: numeric", "t,,mean,-5; u,,mean,-5", {"range": (0, 1)}),
    ],
)
def test_a_range_counts_where_it_limits_a_figure(bounds, rows, expected):
    assert tally(NUMERIC + bounds, rows) == expected


@pytest.mark.parametrize(
    ("rule", "made"),
    [
        ("P(t=w) <= 1", False),
        ("P(t=w) + P(t=x) <= 1", False),
        ("P(t=w) + P(t=x) + P(t=y) + P(t=z) = 1", False),
        ("share(a=w) + share(a=x) <= 1", False),
        ("P(t=w) <= 0.9", True),
        ("P(t=w) + P(t=x) = 1", True),
        ("P(t=w) + P(t=x | a=w) <= 1", True),
        ("P(t=w) + share(a=w) <= 1", True),
    ],
)
def test_a_rule_that_every_answer_obeys_is_not_counted(rule, made):
    rows = "; ".join(f"t,,{each},0.25; t,a=w,{each},0.25; share,,a={each},0.25" for each in "wxyz")
    assert ("require" in tally(f"{FOUR}require {rule}", rows)) == made
