"""What lint, fmt, explain, plan and reference make of events."""

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import check, values

BASE = "target a: probability\ntarget b: probability\ntarget c: probability\n"


def codes(text: str) -> list[str]:
    try:
        return [each.code for each in ppa.parse(text).warnings]
    except ppa.SpecError as error:
        return [each.code for each in error.diagnostics]


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("target x: probability of y or a\ntarget y: probability of not x", "E205"),
        ("target x: probability of x", "E205"),
        ("require a and b\nrequire not a", "E310"),
        ("target x: probability of a or not a", "W113"),
        ("require a implies b\ntarget x: probability of a and not b", "W113"),
        ("target x: probability of a given b and not b", "E308"),
    ],
)
def test_lint(lines, code):
    assert code in codes(BASE + lines)


def test_not_binds_tighter_than_and_which_binds_tighter_than_or():
    spec = f"{BASE}target x: probability of not a and b or c"
    assert check(spec, "a,,,1; b,,,0; c,,,1; x,,,1").verdict == "consistent"
    assert check(spec, "a,,,1; b,,,0; c,,,0; x,,,1").verdict == "inconsistent"


def test_the_new_words_are_still_names():
    spec = ppa.parse("split given { and, or }\ntarget not: probability\nrequire P(not | given=and) <= 0.5")
    assert list(spec.targets) == ["not"] and not spec.has_logic


def test_fmt():
    text = f"{BASE}target x:probability of not(a  or b)given c\nrequire at most one of{{a,b}}\nrequire a implies  c\n"
    lines = "target x: probability of not (a or b) given c\nrequire at most one of { a, b }\nrequire a implies c\n"
    assert ppa.format_spec(text) == BASE + lines


def test_explain_and_plan(command):
    spec = f'{BASE}target rain: probability as "it rains"\ntarget x: probability of a and not b given rain'
    assert "P(x) = P(a and not b given rain)" in command("explain", "s.ppa", s_ppa=spec).out
    prompt = next(line for line in command("plan", "s.ppa").out.splitlines() if '"target":"x"' in line)
    assert "- it rains" in prompt and "(a) and (it is not so that (b))" in prompt


def test_reference():
    spec = ppa.parse(
        """
        attribute age: integer 0..99 from age
        attribute pay: real from pay
        target rich: probability of pay > 10
        target both: probability of rich and age < 40
        target young_if_rich: probability of age < 40 given rich
        """
    )
    records = pl.DataFrame({"age": [20, 30, 50, 60, 70], "pay": [20, 5, 20, 20, 5]})
    found = values(ppa.reference(spec, records))
    assert (found["both", "", ""], found["young_if_rich", "", ""]) == approx((1 / 5, 1 / 3))


def test_a_median_is_not_taken_for_a_mean():
    with pytest.raises(ppa.DumpError, match=r"(?i)medians") as error:
        check("target pay: numeric", "pay,,median,3")
    assert "Did you mean" not in str(error.value)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("target x: probability of a xor b", "exactly one of"),
        ("target x: probability of a | b", "`given`"),
        ("target x: probability of a || b", "`or`"),
        ("target x: probability of a && b", "`and`"),
        ("target x: probability of !a", "`not`"),
        ("target x: probability of a if b", "`given`"),
        ("require a -> b", "`implies`"),
        ("require P(a, b) <= 0.1", "`and`"),
    ],
)
def test_other_notations_get_advice_with_the_same_meaning(line, advice):
    with pytest.raises(ppa.SpecError) as error:
        ppa.parse(BASE + line)
    assert advice in error.value.diagnostics[0].help
