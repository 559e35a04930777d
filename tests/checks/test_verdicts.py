"""The four verdicts, the allowances, and the joint check."""

import json

import numpy as np
import pytest
from pytest import approx

import ppa_lang as ppa
from ppa_lang.model import search
from ppa_lang.model.allowances import Allowance
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, distances, dump

TREE = TWO_SPLITS + "tree main: a > b\n"
MEANS = "split a { y, n }\ntarget t: numeric\n"
INTEGERS = "attribute x: integer 0..10\nsplit a { y, n }\ntarget t: numeric of x"
MARGINS = "t,,,0.5; t,a=y,,0.1; t,a=n,,0.9; t,b=y,,0.1; t,b=n,,0.9; share,,a=y,0.5; share,,b=y,0.5"
QUARTERS = "; ".join(f"share,,a={a} & b={b},0.25" for a in "yn" for b in "yn")
LEAVES = "; ".join(f"t,a={a} & b={b},,0.2" for a in "yn" for b in "yn")
THREE_EVENTS = (
    "attribute x: { u, v, w }\nsplit a { y, n }\ntarget u: probability of x = u\ntarget v: probability of x = v\n"
    "target t: probability of x = u | v"
)


def as_file(rows):
    return "\n".join([HEADER, *rows.split("; ")])


@pytest.mark.parametrize(
    ("spec", "rows", "verdict"),
    [
        # Across gaps, and outside the trees.
        (TREE, f"t,,,0.8; {LEAVES}", "inconsistent"),
        (TREE, f"t,,,0.2; {LEAVES}", "consistent"),
        (TREE, "t,,,0.8; t,b=y,,0.2; t,b=n,,0.3", "inconsistent"),
        (TWO_SPLITS, MARGINS, "consistent"),
        (TWO_SPLITS, f"{MARGINS}; {QUARTERS}", "inconsistent"),
        # Under links and rules.
        (THREE_EVENTS, "u,,,0.1; v,,,0.1; t,,,0.9", "inconsistent"),
        (THREE_EVENTS, "u,,,0.1; v,,,0.1; t,,,0.2", "consistent"),
        (ONE_SPLIT + "require share(a=y) = 0.5", "t,,,0.45; t,a=y,,0.1; t,a=n,,0.5", "inconsistent"),
        # Rare events: a factor of 2 in the odds for each figure, but a stated 0 is rounded.
        (ONE_SPLIT, "t,,,0.002; t,a=y,,0.015; t,a=n,,0.015; share,,a=y,0.5", "inconsistent"),
        (ONE_SPLIT, "t,,,0.002; t,a=y,,0.003; t,a=n,,0.003; share,,a=y,0.5", "consistent"),
        (ONE_SPLIT, "t,,,0.998; t,a=y,,0.985; t,a=n,,0.985; share,,a=y,0.5", "inconsistent"),
        (ONE_SPLIT, "t,,,0; t,a=y,,0.015; t,a=n,,0.015; share,,a=y,0.5", "consistent"),
        (ONE_SPLIT, "t,,,0.9999999999999999; t,a=y,,1; t,a=n,,0.99; share,,a=y,0.5", "consistent"),
        # Counts, means and sds.
        (TREE, "count,a=y,,900; count,a=y & b=y,,100; count,a=y & b=n,,300", "inconsistent"),
        (TREE, "count,a=y,,4; count,a=y & b=y,,2; count,a=y & b=n,,1", "consistent"),
        (MEANS, "t,,sd,2; t,a=y,mean,20; t,a=n,mean,60; share,,a=y,0.5", "inconsistent"),
        (MEANS, "t,,sd,25; t,a=y,mean,20; t,a=n,mean,60; share,,a=y,0.5", "consistent"),
        (INTEGERS, "t,,mean,1.5; t,,sd,0.1", "inconsistent"),
        (INTEGERS, "t,,mean,1.5; t,,sd,0.5", "consistent"),
        (INTEGERS.replace("integer", "real"), "t,,mean,1.5; t,,sd,0.1", "consistent"),
        (MEANS, "t,,mean,7; t,a=y,mean,20", "untested"),
    ],
)
def test_check_and_diagnose_give_the_verdict(spec, rows, verdict):
    assert check(spec, rows).verdict == verdict
    assert ppa.diagnose(ppa.parse(spec), dump(rows)).verdict == verdict


def test_the_exit_status_and_json_follow_the_verdicts(command):
    runs = {"good": "t,,,0.2; t,a=y,,0.2; t,a=n,,0.2", "bad": "t,,,0.8; t,a=y,,0.2; t,a=n,,0.2", "lone": "t,,,0.2"}

    def judged(*names):
        rows = [f"{name},{row}" for name in names for row in runs[name].split("; ")]
        done = command(
            "check", "s.ppa", "d.csv", "--format", "json", s_ppa=ONE_SPLIT, d_csv="\n".join([f"model,{HEADER}", *rows])
        )
        found = json.loads(done.out)
        return done.status, found["consistent"], [each["verdict"] for each in found["verdicts"]]

    assert judged("good", "lone") == (0, True, ["consistent", "untested"])
    assert judged("good", "bad") == (1, False, ["consistent", "inconsistent"])
    assert judged("lone") == (2, False, ["untested"])


def test_the_headline_says_when_only_sums_were_tested(command):
    files = {"s_ppa": "split a { y, n }\ntarget t: nominal { u, v }", "d_csv": as_file("t,,u,0.4; t,,v,0.6")}
    assert "but only sums were tested" in command("check", "s.ppa", "d.csv", **files).out.splitlines()[0]


def test_a_conflict_is_shown_as_arithmetic(command):
    rows = "t,,,0.001; t,a=y,,0.09; share,,a=y,0.1"
    out = command("check", "s.ppa", "d.csv", s_ppa=ONE_SPLIT, d_csv=as_file(rows)).out
    # 0.08 × 0.07, with both figures moved by the tolerance.
    assert "stated 0.001, but the subgroups make it at least 0.0056" in out
    assert all(f"d.csv:{line}" in out for line in (2, 3, 4))


def test_a_conflict_lists_only_the_rules_and_targets_that_it_needs():
    rules = "target u: probability\nrequire P(u) <= P(t)\nrequire P(t | a=y) <= 0.1\nrequire P(t | a=n) <= 0.1"
    (conflict,) = ppa.diagnose(ppa.parse(ONE_SPLIT + rules), dump("t,,,0.5; u,,,0.05")).conflicts.to_dicts()
    assert conflict["rules"] == ["P(t | a=y) <= 0.1", "P(t | a=n) <= 0.1"]
    assert [each["target"] for each in conflict["estimates"]] == ["t"]


def test_diagnose_names_what_would_clear_a_local_check():
    found = ppa.diagnose(ppa.parse(ONE_SPLIT), dump("t,,,0.43; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"))
    assert not found.consistent and found.conflicts.is_empty() and found.radius["radius"].item() < 0.02
    assert found.suspects.select("given", "fits", "clears").rows() == [("", approx(0.4), "local checks")]


def test_a_solvers_answer_is_not_believed(monkeypatch):
    """Every population that is offered loses its first cell, and none of them may pass for a witness."""
    tally = search.Tally.__init__

    def spoiled(self, model, witness):
        witness.mass[0] = 0
        tally(self, model, witness)

    rows = "t,,,0.4; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
    assert check(ONE_SPLIT, rows).verdict == "consistent"
    monkeypatch.setattr(search.Tally, "__init__", spoiled)
    assert check(ONE_SPLIT, rows).verdict == "undecided"


@pytest.mark.parametrize("log_odds", [False, True])
def test_the_tolerance_that_a_figure_needs_is_the_inverse_of_its_interval(log_odds):
    rng = np.random.default_rng(0)
    stated, tolerance = 1 / (1 + np.exp(rng.normal(0, 4, 500))), rng.uniform(0.001, 0.3, 500)
    allowance = Allowance.of_probability(stated, 1, 0, log_odds)
    for end, inward in zip(allowance.interval(tolerance), (1, -1)):
        margin = 1e-6 * np.minimum(end, 1 - end)
        assert (allowance.needed(end + inward * margin) < tolerance).all()
        assert (allowance.needed(end - inward * margin) > tolerance).all()


@pytest.mark.parametrize(
    ("spec", "rows", "kind"),
    [
        (THREE_EVENTS, "u,,,0.31; t,,,0.30", "link"),
        (ONE_SPLIT + "require P(t | a=y) <= P(t | a=n) - 0.1", "t,a=y,,0.31; t,a=n,,0.40", "require"),
    ],
)
def test_rounding_counts_in_links_and_rules(spec, rows, kind):
    assert max(distances(check(spec, rows), kind).values()) == approx(0.01)
    assert max(distances(check(spec, rows, rounded=0.01), kind).values()) == approx(0, abs=1e-12)
    assert check(spec, rows, rounded=0.012, tolerance=1e-6).consistent


def test_rounding_counts_in_diagnose_and_bounds():
    spec, census = ppa.parse(ONE_SPLIT), dump("share,,a=y,0.5")
    rows = dump("t,,,0.6; t,a=y,,0.3; t,a=n,,0.5")
    assert ppa.diagnose(spec, rows, shares=census, rounded=0.1).radius["radius"].item() == approx(0.05, abs=1e-6)
    found = ppa.bounds(spec, dump("t,,,0.4; t,a=y,,0.3"), "t", "a=n", shares=census, rounded=0.1).bounds
    assert found.select("lower", "upper").row(0) == approx((0.35, 0.65))


def test_bounds_say_first_that_the_tables_conflict(command):
    rows = "t,a=y,,0.6; t,a=n,,0.2; t,b=y,,0.7; t,b=n,,0.3; share,,a=y,0.5; share,,b=y,0.5"
    files = {"s_ppa": TWO_SPLITS + "lattice l: a, b depth 1", "d_csv": as_file(rows)}
    out = command("bounds", "s.ppa", "d.csv", "--target", "t", "--given", "all", **files).out
    assert out.startswith("The estimates conflict") and " 0.4\n" in out and " 0.5\n" in out


def test_a_share_that_was_rounded_to_0_may_hide_a_wide_spread():
    """0.4% of members have a mean of 300, and the rest of 50."""
    rows = (
        "t,,mean,51; t,,sd,18.67; t,a=y,mean,50; t,a=y,sd,10; t,a=n,mean,300; t,a=n,sd,10; share,,a=y,1; share,,a=n,0"
    )
    assert check(MEANS, rows).verdict == "inconsistent"
    assert check(MEANS, rows, rounded=0.01).verdict == "consistent"


def test_rounding_explains_a_share_that_was_worked_out_from_a_small_one():
    """In truth 0.007 of everyone have a=y & c=y, which is 0.014 of the half with a=y. Both round to 0.01."""
    spec = "split a { y, n }\nsplit b { y, n }\nsplit c { y, n }\ntarget t: probability"
    rows = "share,,a=y & c=y,0.01; share,a=y,c=y,0.01; share,,a=n & b=y,0.3"
    assert check(spec, rows).checks.filter(kind="share", status="violated").height
    assert check(spec, rows, rounded=0.01).consistent


def test_a_suspect_goes_only_as_far_as_it_must():
    found = ppa.diagnose(ppa.parse(MEANS), dump("t,,mean,50; t,,sd,5; t,a=y,mean,80; t,a=n,mean,20"))
    assert found.suspects.select("outcome", "fits").rows() == [("sd", approx(30, abs=1e-3))]


def test_sds_are_not_refuted_at_made_up_shares():
    """The shares are 0.2, 0.4 and 0.4, which no row says. Other shares give the same means and other sds."""
    spec = "split a { u, v, w }\ntarget t: numeric\nrequire mean(t | a=w) >= mean(t | a=u)"
    means = "t,,mean,20; t,a=u,mean,10; t,a=v,mean,15; t,a=w,mean,30"
    assert check(spec, f"{means}; t,,variance,71; t,a=u,sd,1; t,a=v,sd,1; t,a=w,sd,1").verdict == "consistent"
