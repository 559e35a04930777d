"""Counts are compared with their parent, less ½ for each count."""

import polars as pl
import pytest
from hypothesis import given
from pytest import approx

import ppa_lang as ppa
from ppa_lang.output.text.check_text import violations
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, distances, dump, worlds

TREE = TWO_SPLITS + "tree m: a > b"
CELLS = "a=y & b=y 100; a=y & b=n 200; a=n & b=y 300; a=n & b=n 500"


def counts(text):
    """From `subgroup count; ...`."""
    return "; ".join("count,{},,{}".format(*each.strip().rsplit(" ", 1)) for each in text.split(";"))


@pytest.mark.parametrize(
    ("spec", "text", "expected"),
    [
        (
            TREE,
            "all 1000000; a=y 999900; a=n 100; a=n & b=y 90; a=n & b=n 90",
            {("", "a"): 0, ("a=n", "b"): 78.5 / 100},
        ),
        (TWO_SPLITS, "a=y 500; b=y 600; a=y & b=y 100; a=n & b=y 200", {("a=y", "b"): 0, ("b=y", "a"): 298.5 / 600}),
        (TREE, f"all 1000; {CELLS}", {("", "a"): 97.5 / 1000}),
        (TREE, "all 100; a=y & b=y 80; a=n & b=y 70", {("", "a"): 48.5 / 100}),
        (TREE, "a=y 100; a=y & b=y 120", {("a=y", "b"): 19 / 100}),
        (TREE, "a=y 0; a=n 9; a=y & b=y 5", {("a=y", "b"): 1}),
        (TWO_SPLITS, "a=y 50; a=n 50; b=y 60; b=n 60", {("", "b"): 18 / 100}),
        (TWO_SPLITS, "a=y 50; a=n 50; b=y 120", {("", "b"): 18.5 / 100}),
        (
            TWO_SPLITS,
            "all 100; a=y 90; b=y 90; a=y & b=y 10",
            {("", "a"): 0, ("", "b"): 0, ("a=y", "b"): 68 / 90, ("b=y", "a"): 68 / 90},
        ),
    ],
    ids=[
        "a small subgroup",
        "no grand total",
        "an absent level",
        "an absent level with gaps",
        "a child larger than its parent",
        "an empty parent",
        "two totals",
        "a part larger than another split's total",
        "too little room for the rest",
    ],
)
def test_counts_against_their_parent(spec, text, expected):
    report = check(spec, counts(text))
    assert distances(report, "share", "share") == approx(expected)
    assert set(report.checks["kind"]) <= {"share", "joint"}


def test_two_wordings_of_one_count():
    report = check(TREE, counts("all 1000000; b=y & a=y 150; a=y & b=y 100"))
    assert distances(report, "order", "share") == {("b=y & a=y", None): approx(49 / 100)}
    assert report.worst()["rows"].to_list() == [["<frame>:1", "<frame>:2"]]


@pytest.mark.parametrize("text", [CELLS, "a=y 10; a=n 20"])
def test_counts_that_only_give_totals_test_nothing(text):
    assert check(TWO_SPLITS, counts(text)).verdict == "untested"


@pytest.mark.parametrize(
    ("rule", "more"), [("", ""), ("", "share,,a=y,0.48; share,,a=n,0.52"), ("require share(a=y) = 0.48", "")]
)
def test_rounded_counts_fail_no_check(rule, more):
    checks = check(ONE_SPLIT + rule, f"{counts('all 25; a=y 12; a=n 12')}; {more}").checks
    assert checks.filter(pl.col("kind") != "joint")["discrepancy"].max() == approx(0)


@given(worlds)
def test_a_populations_rounded_counts_pass(made):
    rows = [(*row[:3], round(row[3] / 100)) for row in made.sizes("counts")]
    checks = ppa.check(made.spec, pl.DataFrame(rows, HEADER.split(","), orient="row")).checks
    assert checks.filter(pl.col("kind") != "joint")["discrepancy"].max() == 0


def test_counts_are_compared_with_shares_too():
    report = check(TREE, f"{counts('all 1000; a=y 300; a=n 700')}; share,,a=y & b=y,0.5")
    assert report.checks.filter(given="a=y", kind="share")["discrepancy"].to_list() == approx([0.2], abs=0.002)


def test_counts_beside_shares_are_not_checked_twice():
    rows = counts("all 1000; a=y 300; a=n 700; a=y & b=y 100; a=y & b=n 200; b=y & a=y 100")
    alone, beside = (check(TREE, each).checks for each in (rows, f"{rows}; share,a=n,b=y,0.5"))
    assert beside["kind", "given"].rows() == alone["kind", "given"].rows()


def test_known_shares_replace_counts_but_not_their_total():
    rows = counts("all 1000; a=y 900; a=n 900; b=y 500; b=n 700")
    report = check(TWO_SPLITS, rows, shares=dump("share,,a=y,0.5"))
    assert distances(report, "share", "share") == {("", "b"): approx(0.1985)}


@pytest.mark.parametrize(
    ("spec", "text", "expected"),
    [
        (
            TREE,
            "all 9000; a=y 5000; a=n & b=y 3000; a=n & b=n 2000",
            """count 9,000 all <frame>:0
            implied 10,000
            = 5,000 a=y <frame>:1
            + 3,000 a=n & b=y <frame>:2
            + 2,000 a=n & b=n <frame>:3""",
        ),
        (
            TWO_SPLITS,
            "a=y 50; a=n 40; b=y 120",
            """count 90 all worked out
            = 50 a=y <frame>:0
            + 40 a=n <frame>:1
            implied 120
            = 120 b=y <frame>:2""",
        ),
        (
            TWO_SPLITS,
            "a=y 90; b=n 10; a=y & b=y 10",
            """count 90 a=y <frame>:0
            at most 20.5
            = 10 a=y & b=y <frame>:2
            + 10.5 a=y & b=n, at most worked out""",
        ),
    ],
)
def test_a_violation_shows_the_counts_and_their_rows(spec, text, expected):
    lines = violations(check(spec, counts(text))._tables)[2:]
    assert [line.split() for line in lines] == [line.split() for line in expected.splitlines()]
