from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, distances, share_styles, text, worlds

NUMERIC = "split a { y, n }\ntarget t: numeric"
INCOME = Path(__file__).parents[2] / "specs" / "us_income"
THREE = "t,,lo,0; t,,mid,0.3; t,,hi,0.7; t,a=y,lo,0; t,a=y,mid,0.6; t,a=y,hi,0.4"
THIRD = "t,a=n,lo,0.6; t,a=n,mid,0.2; t,a=n,hi,0.2"


def outcomes(kind):
    return f"split a {{ y, n }}\ntarget t: {kind} {{ lo, mid, hi }}"


def test_checks_come_in_batches_without_loss():
    rows = "; ".join(f"m{n},t,,,0.{n}; m{n},t,a=y,,0.5; m{n},t,a=n,,0.5; m{n},share,,a=y,0.5" for n in range(9))
    report = check(ONE_SPLIT, rows, f"model,{HEADER}")
    batches = [batch.frame for batch in report._tables.check_batches(size=4)]
    assert len(batches) > 2 and pl.concat(batches).equals(report.checks.drop("model"))


def test_us_income():
    report = ppa.check(INCOME / "us_income.ppa", INCOME / "estimates.csv")
    scores = report.scores.filter(target="earnings").select("kind", "passed", "total").rows()
    assert scores == [("split", 5, 10), ("order", 2, 4), ("variance", 1, 10), ("contraction", 7, 10)]
    assert report.levels.filter(target="above_40k", level=1)["aggregate"][0][0] == approx(0.48 * 0.543 + 0.52 * 0.19)
    assert ppa.check(INCOME / "us_income.ppa", INCOME / "reference.csv", tolerance=1e-9).consistent


@pytest.mark.parametrize(
    ("spec", "rows", "kind", "distance"),
    [
        (outcomes("ordinal"), f"{THREE}; {THIRD}; share,,a=y,0.5", "split", 0.35),
        (outcomes("nominal"), f"{THREE}; {THIRD}; share,,a=y,0.5", "split", 0.4),
        (NUMERIC, "t,,mean,25; t,a=y,mean,-40; t,a=n,mean,30; share,,a=y,0.5", "split", 30 / 35),
        (NUMERIC + " scale 100", "t,,mean,25; t,a=y,mean,-40; t,a=n,mean,30; share,,a=y,0.5", "split", 0.3),
        (NUMERIC + " scale 1", "t,,mean,25; t,a=y,mean,-40; t,a=n,mean,30; share,,a=y,0.5", "split", 1),
        (NUMERIC, "t,,mean,0; t,a=y,mean,0; t,a=n,mean,0; share,,a=y,0.5", "split", 0),
        (NUMERIC, "t,,mean,1e-9; t,a=y,mean,0; t,a=n,mean,0; t,,sd,1; share,,a=y,0.5", "split", 1e-3),
        (
            NUMERIC,
            "t,,sd,2; t,a=y,mean,10; t,a=y,sd,4; t,a=n,mean,30; t,a=n,sd,4; share,,a=y,0.5",
            "variance",
            1 - 2 / 116**0.5,
        ),
        (NUMERIC, "t,,sd,2; t,a=y,sd,4; t,a=n,sd,4; share,,a=y,0.5", "contraction", 0.5),
        (NUMERIC, "t,,sd,9; t,a=y,sd,4; t,a=n,sd,4; share,,a=y,0.5", "contraction", 0),
        # A subgroup with no members needs no estimate.
        (ONE_SPLIT, "t,,,0.6; t,a=n,,0.4; share,,a=y,0", "split", 0.2),
        # What no answer to the unknowns could excuse
        (ONE_SPLIT, "t,,,0.9; t,a=y,,0.1; share,,a=y,0.5", "hull", 0.35),
        (ONE_SPLIT, "t,,,0.9; t,a=y,,0.1; t,a=n,,0.4", "hull", 0.5),
        (ONE_SPLIT, "t,,,0.3; t,a=y,,0.1; t,a=n,,0.4", "hull", 0),
        (NUMERIC + " >= 0", "t,,mean,2; t,a=y,mean,10; share,,a=y,0.5", "hull", 3 / 5),
        (outcomes("nominal"), f"{THREE}; share,,a=y,0.8", "hull", 0.18),
        (outcomes("ordinal"), f"{THREE}; share,,a=y,0.8", "hull", 0.09),
        (outcomes("ordinal"), f"{THREE}; {THIRD}", "hull", 0.15),
    ],
)
def test_known_distances(spec, rows, kind, distance):
    assert distances(check(spec, rows), kind)["", "a"] == approx(distance)


@pytest.mark.parametrize(("parent", "child"), [(0.3, 0.28), (0.12, 0.1), (0.72, 0.7), (0.05, 0.07)])
def test_a_tie_with_the_tolerance_fails(parent, child):
    assert not check(ONE_SPLIT, f"t,,,{parent}; t,a=y,,{child}; t,a=n,,{child}; share,,a=y,0.5").consistent


def test_the_option_overrides_a_targets_tolerance_which_overrides_the_specs():
    spec, rows = (
        "tolerance 1%\n" + ONE_SPLIT + " with tolerance 10%",
        "t,,,0.35; t,a=y,,0.3; t,a=n,,0.3; share,,a=y,0.5",
    )
    assert check(spec, rows).consistent
    assert not check(spec, rows, tolerance=0.04).consistent


def test_children_are_worded_after_their_parent_else_canonically():
    rows = "t,b=y,,0.5; t,a=y & b=y,,0.9; t,a=n & b=y,,0.7; t,b=y & a=y,,0.3; share,b=y,a=y,0.5"
    report = check(TWO_SPLITS, rows)
    assert distances(report, "split")["b=y", "a"] == approx(0)
    assert distances(report, "order") == {("b=y & a=y", None): approx(0.6)}


@pytest.mark.parametrize(
    "shares",
    [
        "share,a=y,b=y,0.25; share,,a=y & b=y,0.3; share,,a=y & b=n,0.3",
        "share,,a=y,0.9; share,,a=y & b=y,0.1; share,,a=y & b=n,0.3",
        "share,,b=y,0.5; share,b=y,a=y,0.2; share,b=n,a=y,0.6",
        "share,,a=y,0.4; share,b=y,a=y,0.2; share,b=n,a=y,0.6",
        "share,,a=y,0.4; share,,a=y & b=y,0.1",
    ],
    ids=["given the parent", "over the siblings", "Bayes", "simultaneous equations", "remainder"],
)
def test_where_a_weight_comes_from(shares):
    report = check(TWO_SPLITS, f"t,a=y,,0; t,a=y & b=y,,1; t,a=y & b=n,,0; {shares}")
    assert distances(report, "split")["a=y", "b"] == approx(0.25)


def test_margins_do_not_give_weights_inside_a_subgroup():
    report = check(TWO_SPLITS, "t,a=y,,0.5; t,a=y & b=y,,1; t,a=y & b=n,,0; share,,a=y,0.5; share,,b=y,0.5")
    assert report.checks.filter(kind="split", given="a=y")["reason"].item() == "the children's shares are not known"


@pytest.mark.parametrize(("others", "reason"), [(1, None), (12, "the joint table is too large to solve for them")])
def test_weights_that_were_not_solved_for_say_so(others, reason):
    spec = TWO_SPLITS + "".join(f"split s{n} {{ y, n }}\n" for n in range(others)) + "lattice l: a, b"
    rows = "t,a=y,,0; t,a=y & b=y,,1; t,a=y & b=n,,0; share,,a=y,0.4; share,b=y,a=y,0.2; share,b=n,a=y,0.6"
    cell = " & ".join(f"s{n}=y" for n in range(others))
    checks = check(spec, f"{rows}; share,,a=y & b=y & {cell},0.001").checks.filter(target="t", given="a=y")
    found = checks.filter(kind="split")["reason"].item()
    assert found.endswith(reason) if reason else found is None
    assert checks.filter(kind="hull").height == bool(reason)


def test_a_weight_from_shares_of_a_wider_group():
    spec = TWO_SPLITS + "split c { y, n }\ntree m: a > b > c"
    rows = (
        "t,a=y & b=y,,0; t,a=y & b=y & c=y,,1; t,a=y & b=y & c=n,,0; share,a=y,b=y & c=y,0.1; share,a=y,b=y & c=n,0.3"
    )
    assert distances(check(spec, rows), "split")["a=y & b=y", "c"] == approx(0.25)


@pytest.mark.parametrize(
    ("rows", "distance"),
    [
        ("share,,a=y,0.5; share,,a=y & b=y,0.1; share,,a=y & b=n,0.3", 0.1),
        ("share,,a=y,0.5; share,a=y,b=y,0.5; share,,a=y & b=y,0.1", 0.15),
        ("share,,a=y,0.5; share,,b=y,0.4; share,a=y,b=y,0.5; share,b=y,a=y,0.5", 0.05),
        ("share,,a=y,0.3; share,,a=y & b=y,0.4", 0.1),
    ],
    ids=["children's sum", "product", "Bayes", "a part larger than the whole"],
)
def test_shares_that_disagree(rows, distance):
    assert check(TWO_SPLITS, rows).checks.filter(kind="share")["discrepancy"].max() == approx(distance)


def test_checks_inside_an_empty_subgroup_are_skipped():
    rows = (
        "t,,,0.4; t,a=n,,0.4; t,a=y,,1; t,a=y & b=y,,0; t,b=y & a=y,,1; t,a=y & b=n,,0; share,,a=y,0; share,a=y,b=y,0.5"
    )
    report = check(TWO_SPLITS, rows)
    assert report.consistent
    assert report.checks.filter(kind="order")["reason"].item() == "the subgroup has share 0"


def test_a_skipped_level_hides_nothing():
    cells = "; ".join(f"t,a={a} & b={b},,0.2; share,,a={a} & b={b},0.25" for a in "yn" for b in "yn")
    assert distances(check(TWO_SPLITS + "tree m: a > b", f"t,,,0.9; {cells}"), "bridge") == {("", "a"): approx(0.7)}


def test_a_mean_or_sd_outside_its_range():
    assert check(NUMERIC + " 0..10", "t,,mean,12").checks.filter(kind="range")["discrepancy"].item() == approx(2 / 10)
    both = check(NUMERIC + " 0..10", "t,,mean,1; t,,sd,4").checks.filter(kind="range")
    assert both["discrepancy"].to_list() == approx([0, 0.25])


@pytest.mark.parametrize("root", ["", "b=y"])
@pytest.mark.parametrize("shares", ["share,b=y,a=y,0.25", "share,,a=y & b=y,0.1; share,,a=n & b=y,0.3"])
def test_a_target_within_a_subgroup_uses_that_subgroups_shares(root, shares):
    spec = "split a { y, n }\nsplit b { y, n }\ntarget t: probability within b=y\nlattice l: a, b depth 1"
    prefix = root and f"{root} & "
    report = check(spec, f"t,{root},,0; t,{prefix}a=y,,1; t,{prefix}a=n,,0; {shares}")
    assert distances(report, "split") == {(root, "a"): approx(0.25)}


def test_a_level_prefers_its_own_shares_to_the_path():
    rows = "t,,,0; share,,a=y,0.5; " + "; ".join(
        f"t,a={a} & b={b},,{int(a == b == 'y')}; share,a={a},b={b},0.5" for a in "yn" for b in "yn"
    )
    own = "; ".join(f"share,,a={a} & b={b},{0.4 if a == b == 'y' else 0.2}" for a in "yn" for b in "yn")
    for extra, aggregate in (("", 0.25), (own, 0.4)):
        level = check(TWO_SPLITS + "tree m: a > b", f"{rows}; {extra}").levels.row(2, named=True)
        assert (level["aggregate"], level["discrepancy"]) == (approx([aggregate]), approx(aggregate))


TABLES = "t,a=y,,0.5; t,a=n,,0.4; t,b=y,,0.4; t,b=n,,0.6; share,,a=y,0.5; share,,b=y,0.5"


@pytest.mark.parametrize(
    ("structure", "more", "expected"),
    [
        ("lattice l: a, b depth 1", "", [("a", 0.45), ("b", 0.5)]),
        ("lattice l: a, b", "", [("l", 0.45), ("b", 0.5)]),
        ("lattice l: a, b depth 1", "t,,,0.5", []),
    ],
)
def test_with_no_estimate_for_everyone_each_table_shows_its_total(structure, more, expected):
    report = check(TWO_SPLITS + structure, f"{TABLES}; {more}; share,,a=n,0.5")
    rows = report.levels.filter(level=1).select("tree", "aggregate", "discrepancy").rows()
    assert rows == [(tree, approx([total]), None) for tree, total in expected]
    lines = [line.split() for line in str(report).splitlines()]
    assert all(["t", tree, "1", str(total)] in lines for tree, total in expected)


def test_only_the_runs_with_no_estimate_for_everyone_show_their_tables():
    rows = "; ".join(f"{run},{row}" for run in range(20) for row in f"{TABLES}; share,,a=n,0.5".split("; "))
    report = check(TWO_SPLITS + "lattice l: a, b depth 1", f"{rows}; 0,t,,,0.5", f"model,{HEADER}")
    assert report.levels.filter(level=1).height == 2 * 19
    assert "0.45" in str(report).partition("Levels")[2]


@pytest.mark.parametrize("rows", ["t,,,0.5", "t,,,0.5; share,,a=y,0.5", "t,a=y,,0.5; t,a=n,,0.5"])
def test_figures_that_nothing_bears_on_are_untested(rows):
    report = check(ONE_SPLIT, rows)
    assert (report.verdict, report.consistent, report._tables.exit_status) == ("untested", False, 2)


def test_a_dump_without_answers_is_an_error():
    with pytest.raises(ppa.DumpError, match="nothing to check"):
        check(ONE_SPLIT, "t,,,NA")


def test_pooling_adds_scores_up():
    rows = "; ".join(
        f"m,{n},t,,,{root}; m,{n},t,a=y,,0.5; m,{n},t,a=n,,0.5; m,{n},share,,a=y,0.5"
        for n, root in enumerate([0.5, 0.9, 0.5])
    )
    report = check(ONE_SPLIT + "runs model, q", rows, f"model,q,{HEADER}", pool="q")
    assert report.scores.filter(kind="split").rows() == [("m", "t", "split", 2, 3, 0, approx(2 / 3))]
    assert report.reaches(0.66)
    assert not report.reaches(0.67)


@given(worlds, share_styles)
def test_a_populations_exact_figures_pass(made, style):
    report = ppa.check(made.spec, made.exact(style), tolerance=1e-6)
    assert report.consistent
    made_checks = report.scores.filter(target="p", kind="split")["total"].item()
    assert made_checks == sum(made.size(parent) > 0 for parent, _, _ in made.edges)


@given(worlds, share_styles, st.data())
def test_one_planted_error_is_found(made, style, data):
    candidates = [
        (wording, parent)
        for parent, _, children in made.edges
        for wording in (parent, *children)
        if made.size(wording) > 0.02
    ]
    assume(candidates)
    wording, parent = data.draw(st.sampled_from(candidates))
    planted = (pl.col("target") == "p") & (pl.col("given") == text(wording))
    frame = made.exact(style, "p").with_columns(
        value=pl.when(planted).then((pl.col("value") + 0.5) % 1).otherwise("value")
    )
    violations = ppa.check(made.spec, frame, tolerance=0.009).checks.filter(
        pl.col("kind") != "joint", status="violated"
    )
    row = f"<frame>:{np.flatnonzero(frame.select(planted).to_series())[0]}"
    assert violations.height
    assert all(row in rows for rows in violations["rows"]), parent


@settings(max_examples=10)
@given(worlds, share_styles)
def test_row_order_and_other_runs_change_no_check(made, style):
    one, other = (made.noisy(style, dropped=0.15).with_columns(model=pl.lit(name)) for name in "uv")
    keys = ["target", "kind", "status"]
    alone, together = (
        ppa.check(made.spec, frame)
        .checks.filter(pl.col("model") == "u", pl.col("target") != "share")
        .sort(*keys, "discrepancy")
        for frame in (one, pl.concat([other, one]).sample(fraction=1, shuffle=True, seed=0))
    )
    assert alone.select(keys).equals(together.select(keys))
    assert alone["discrepancy"].fill_null(-1).to_list() == approx(
        together["discrepancy"].fill_null(-1).to_list(), abs=2e-6
    )
