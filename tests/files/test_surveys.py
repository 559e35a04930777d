"""Select-all questions, answers off the scale, and rounded figures."""

import polars as pl
import pytest
from hypothesis import given
from pytest import approx

import ppa_lang as ppa
from support import ONE_SPLIT, check, distances, repaired, share_styles, worlds

SPLIT = "split a { y, n }\n"
SCALE = SPLIT + "target t: ordinal { lo, mid, hi } excluding { refused }"


def test_each_option_is_a_probability_of_its_own():
    spec = SPLIT + "target t: probability each { car, bike }"
    rows = "t,,car,0.7; t,a=y,car,0.3; t,a=n,car,0.5; t,,bike,0.9; t,a=y,bike,0.8; t,a=n,bike,1; share,,a=y,0.5"
    report = check(spec, rows)
    assert report.checks.filter(target="t", kind="split").select("outcome", "status").rows() == [
        ("car", "violated"),
        ("bike", "passed"),
    ]
    assert report.scores.filter(target="t", kind="split").select("passed", "total").rows() == [(1, 2)]
    assert list(repaired(spec, rows).values())[:6] == approx([0.5, 0.4, 0.6, 0.9, 0.8, 1])


def answers(given, shares):
    return "; ".join(f"t,{given},{outcome},{share}" for outcome, share in zip(["lo", "mid", "hi", "refused"], shares))


@pytest.mark.parametrize(
    ("children", "distance"),
    [
        ([0.2, 0.4, 0.3, 0.1], 0.05),
        ([0.2, 0.3, 0.3, 0.2], 0.1),
        ([0.3, 0.3, 0.2, 0.2], 0.1),
        ([0.1, 0.3, 0.4, 0.2], 0.2),
    ],
)
def test_an_answer_off_the_scale_has_no_position(children, distance):
    rows = "; ".join([answers("", [0.3, 0.3, 0.3, 0.1]), answers("a=y", children), answers("a=n", children)])
    assert distances(check(SCALE, rows + "; share,,a=y,0.5"), "split")["", "a"] == approx(distance)
    assert distances(check(SCALE, rows), "hull")["", "a"] == approx(distance)
    assert repaired(SCALE, rows + "; share,,a=y,0.5")["t", "", "refused"] == approx((0.1 + 2 * children[3]) / 3)


def test_a_named_list_means_its_entries():
    named = "outcomes agree { lo, mid, hi }\noutcomes off { refused }\ntarget t: ordinal agree\n  excluding off"
    assert ppa.parse(SPLIT + named) == ppa.parse(SCALE) == ppa.parse(SCALE.replace("hi", "hi, refused"))
    assert ppa.parse(SPLIT + "target t: ordinal 1..3 excluding { 3, dk }").targets["t"].entries == ("1", "2", "3", "dk")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("outcomes agree { a, b }\ntarget t: ordinal agre", "Did you mean `agree`"),
        ("target t: nominal { a, b } excluding { c }", "no scale"),
        ("target t: ordinal { a, b } excluding { b }", "more than one outcome on its scale"),
    ],
)
def test_mistakes(text, says):
    with pytest.raises(ppa.SpecError, match=says):
        ppa.parse(text)


@given(worlds, share_styles)
def test_rounding_alone_is_no_violation(made, style):
    frame = made.exact(style, "po").with_columns(
        value=pl.when(target="count").then("value").otherwise(pl.col("value").round(2))
    )
    assert ppa.check(made.spec, frame, tolerance=1e-9, rounded=0.01).consistent


def test_rounding_excuses_no_more_than_it_can_explain():
    rows = "t,,,{}; t,a=y,,0.3; t,a=n,,0.5; count,a=y,,1; count,a=n,,1"
    assert check(ONE_SPLIT, rows.format(0.41), tolerance=1e-9, rounded=0.01).consistent
    assert distances(check(ONE_SPLIT, rows.format(0.42), rounded=0.01), "split")["", "a"] == approx(0.01)
