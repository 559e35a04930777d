import itertools
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, dump, repaired, values

ROWS = "t,,,0.7; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
NUMERIC = "split a { y, n }\ntarget t: numeric"
TREE = TWO_SPLITS + "tree m: a > b"
MARGINS = "t,,,0.5; t,a=y,,0.1; t,a=n,,0.9; t,b=y,,0.1; t,b=n,,0.9"
QUARTERS = "; ".join(f"share,,a={a} & b={b},0.25" for a in "yn" for b in "yn")
LEVELS = "t,,,0.9; t,a=y,,0.6; t,a=n,,0.4; t,a=y & b=y,,0.1; t,a=y & b=n,,0.3; t,a=n & b=y,,0.2; t,a=n & b=n,,0.2"


def of_target(found, target="t"):
    return [value for (name, _, _), value in found.items() if name == target]


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    ("spec", "rows", "expected"),
    [
        (ONE_SPLIT, ROWS, [0.5, 0.4, 0.6]),
        (ONE_SPLIT, "t,,,0.95; t,a=y,,0.99; t,a=n,,0.5; share,,a=y,0.5", [0.79, 1, 0.58]),
        (ONE_SPLIT, "t,,,0.6; t,a=y,,0.9; t,a=n,,0.4; share,,a=y,0", [0.5, 0.9, 0.5]),
        (ONE_SPLIT, "t,,,0.9; t,a=y,,0.1; share,,a=y,0.5", [0.62, 0.24]),
        (TWO_SPLITS, "t,a=y & b=y,,0.2; t,b=y & a=y,,0.4", [0.3, 0.3]),
        # Splits need not be independent, unless the shares say that they are.
        (TWO_SPLITS, f"{MARGINS}; share,,a=y,0.5; share,,b=y,0.5", [0.5, 0.1, 0.9, 0.1, 0.9]),
        (TWO_SPLITS + "lattice l: a, b depth 1", f"{MARGINS}; {QUARTERS}", [0.5, 0.25, 0.75, 0.25, 0.75]),
        (NUMERIC + " 0..10", "t,,mean,12; t,a=y,mean,12; t,a=n,mean,12; share,,a=y,0.5", [10, 10, 10]),
        (NUMERIC, "t,,mean,5; t,a=y,mean,1; t,a=n,mean,1; share,,a=y,0.999999999999", [3, 3, 1]),
        (
            NUMERIC,
            "t,,mean,20; t,,variance,4; t,a=y,mean,10; t,a=y,sd,4; t,a=n,mean,30; t,a=n,sd,4; share,,a=y,0.5",
            [20, 100, 10, 0, 30, 0],
        ),
        (NUMERIC, "t,,variance,4; t,a=y,variance,16; t,a=n,variance,16; share,,a=y,0.5", [12, 12, 12]),
        (NUMERIC, "t,,variance,40; t,a=y,variance,16; t,a=n,variance,16; share,,a=y,0.5", [40, 16, 16]),
        (NUMERIC + " 0..10", "t,,mean,1; t,,sd,4", [1, 3]),
        # One grandchild's mean forces some variance on the root, though the level between has no estimate.
        (
            TREE.replace("probability", "numeric"),
            f"t,,mean,0; t,,variance,1; t,a=y & b=y,mean,3; {QUARTERS}",
            [0, 3, 3],
        ),
    ],
)
def test_known_answers(spec, rows, expected, solver):
    assert of_target(repaired(spec, rows, solver=solver, distance="l2")) == approx(expected, abs=1e-9)


def test_us_income():
    folder = Path(__file__).parents[2] / "specs" / "us_income"
    found = values(ppa.repair(folder / "us_income.ppa", folder / "estimates.csv").estimates)
    roots = [found["above_40k", "", ""], found["earnings", "", "mean"], found["earnings", "", "sd"]]
    assert roots == approx([0.3634105, 44502.52, 71770.57], rel=1e-6)


def test_shares_that_break_bayes_rule():
    found = repaired(
        TWO_SPLITS,
        "share,,a=y,0.6; share,,b=y,0.3; share,a=y,b=y,0.5; share,a=n,b=y,0.2; share,b=y,a=y,0.7; share,b=n,a=y,0.4",
    )
    assert [found["share", "", "a=y"], found["share", "b=y", "a=y"]] == approx([0.5338569, 0.7313439], abs=1e-6)


@pytest.mark.parametrize(("kind", "outcome"), [("probability", ""), ("numeric 0..1", "mean")])
def test_pairwise_tables_that_no_population_has(kind, outcome):
    spec = f"split a {{ y, n }}\nsplit b {{ y, n }}\nsplit c {{ y, n }}\ntarget t: {kind}\nlattice l: a, b, c depth 2"
    rows = [f"t,,{outcome},0.5", *(f"t,{split}={branch},{outcome},0.5" for split in "abc" for branch in "yn")]
    for (one, other), u, v in itertools.product(["ab", "ac", "bc"], "yn", "yn"):
        given = f"{one}={u} & {other}={v}"
        rows += [f"t,{given},{outcome},{0.9 if u == v else 0.1}", f"share,,{given},0.25"]
    found = repaired(spec, "; ".join(rows))
    assert [found["t", "", outcome], found["t", "a=y & b=y", outcome]] == approx([0.4540984, 0.6360656], abs=1e-6)


@pytest.mark.parametrize(
    ("trust", "expected"),
    [
        ("leaves", [0.2, 0.2, 0.2, 0.1, 0.3, 0.2, 0.2]),
        ("level=1", [0.5, 0.6, 0.4, 0.5, 0.7, 0.4, 0.4]),
        ("root", [0.9, 0.925, 0.875, 0.85, 1, 0.875, 0.875]),
    ],
)
def test_a_trusted_level_is_kept(trust, expected):
    assert of_target(repaired(TREE, f"{LEVELS}; {QUARTERS}", trust=trust, distance="l2")) == approx(expected)


@pytest.mark.parametrize(("trust", "weights"), [("equal", [1, 2, 4]), ("levels", [1, 1, 1])])
def test_the_root_averages_the_levels(trust, weights):
    root = repaired(TREE, f"{LEVELS}; {QUARTERS}", trust=trust)["t", "", ""]
    assert root == approx(sum(weight * level for weight, level in zip(weights, [0.9, 0.5, 0.2])) / sum(weights))


def test_leaves_keeps_the_finest_shares():
    found = repaired(TREE, f"{LEVELS}; {QUARTERS}; share,,a=y,0.9", trust="leaves")
    assert [found["share", "", "a=y"], found["share", "", "a=y & b=y"]] == approx([0.5, 0.25])


def test_leaves_that_disagree_are_reconciled_without_the_root():
    rows = "t,,,1; t,a=y,,0.2; t,a=n,,0.2; t,b=y,,0.4; t,b=n,,0.4; share,,a=y,0.5; share,,b=y,0.5"
    assert of_target(repaired(TWO_SPLITS, rows, trust="leaves")) == approx([0.3] * 5)


def test_steady_repeats_are_trusted_more_but_not_without_end():
    rows = "t,,,0.7; " * 3 + "t,a=y,,0.1; t,a=y,,0.3; t,a=y,,0.5; t,a=n,,0.3; t,a=n,,0.5; t,a=n,,0.7"
    rows += "; share,,a=y,0.5"
    assert 0.55 < repaired(ONE_SPLIT, rows, trust="samples")["t", "", ""] < 0.69
    assert repaired(ONE_SPLIT, ROWS, trust="samples")["t", "", ""] == approx(0.5)


@pytest.mark.parametrize("trust", ["leafs", "level=2", "level=-1", "level=N"])
def test_an_unknown_policy(trust):
    with pytest.raises(ppa.OptionError, match="`trust`"):
        repaired(ONE_SPLIT, ROWS, trust=trust)


def test_the_rows_keep_their_order_and_wording():
    frame = ppa.repair(
        ppa.parse(ONE_SPLIT), dump("share,,a = y,50%; T,all,,0.6; t,A=n,,0.5; t,,,0.8; t,a=y,,NA")
    ).estimates
    assert frame.rows() == [
        ("share", "", "a = y", 0.5, 0.5, 0),
        ("share", "", "a=n", 0.5, None, None),
        ("T", "all", "", approx(0.7), approx(0.7), approx(0)),
        ("t", "A=n", "", 0.5, 0.5, 0),
        ("t", "a=y", "", None, None, None),
    ]


def test_a_target_without_its_shares_is_left_out_and_the_rest_is_repaired():
    rows = "; ".join(
        [*(f"u,{row}" for row in ROWS.split("; ")), *(f"v,{row}" for row in ROWS.split("; ")[:3]), "v,w,,,0.4"]
    )
    result = ppa.repair(ppa.parse(TWO_SPLITS + "target w: probability"), dump(rows, f"model,{HEADER}"))
    assert result.left_out.select("model", "target", "needs").rows() == [("v", "t", ["a=y", "a=n"])]
    assert result.estimates.filter(model="v")["target"].to_list() == ["w"]
    assert of_target(values(result.estimates.filter(model="u"))) == approx([0.5, 0.4, 0.6])


def test_known_shares_never_move_and_the_result_stands_alone():
    rows = f"{LEVELS}; {QUARTERS}; share,,a=y,0.5"
    found = repaired(TREE, rows, shares=dump("count,a=y,,30; count,a=n,,10"))
    assert [found["share", "", "a=y"], found["count", "a=y", ""], found["share", "", "a=y & b=y"]] == approx(
        [0.75, 30, 0.375]
    )


def test_known_shares_that_disagree_are_refused():
    with pytest.raises(ppa.DumpError, match=r"<shares>:\d: the known shares disagree"):
        repaired(TREE, LEVELS, shares=dump(f"{QUARTERS}; share,,a=y,0.6"))


@pytest.mark.parametrize(("trust", "members"), [("root", 500), ("leaves", 400), ("equal", 750 / 1.625)])
def test_counts_come_back_as_counts(trust, members):
    found = repaired(ONE_SPLIT, "count,,,500; count,a=y,,100; count,a=n,,300", trust=trust)
    assert of_target(found, "count") == approx([members, members / 4, 3 * members / 4])


def test_known_counts_must_add_up():
    with pytest.raises(ppa.DumpError, match=r"sum to 0\.96"):
        repaired(ONE_SPLIT, ROWS, shares=dump("count,,,100; count,a=y,,50; count,a=n,,46"))


def test_levels_of_a_target_within_a_subgroup_start_at_that_subgroup():
    spec, rows = TWO_SPLITS + " within a=y", "share,a=y,b=y,0.25; t,,,0.5; t,b=y,,0.1; t,b=n,,0.2"
    assert of_target(repaired(spec, rows, trust="level=1")) == approx([0.175, 0.1, 0.2])


def test_a_target_within_a_subgroup_needs_only_shares_of_it():
    spec = "split a { y, n }\nsplit b { y, n }\ntarget t: probability within b=y"
    assert of_target(repaired(spec, "t,,,0.7; t,a=y,,0.3; t,b=y & a=n,,0.5; share,b=y,a=y,0.5")) == approx(
        [0.5, 0.4, 0.6]
    )


def test_an_unreached_estimate_without_a_share_is_kept():
    assert of_target(repaired(TWO_SPLITS + "tree m: a", f"{ROWS}; t,b=y,,0.9")) == approx([0.5, 0.4, 0.6, 0.9])


def test_a_subgroup_that_the_repair_empties_gets_a_row_that_says_so():
    rows = "t,,,0.5; t,a=y,,0.9; t,a=n,,0.1; share,,b=y,0.1; share,a=y,b=y,0.8; share,a=n,b=y,0.2"
    found = repaired(TWO_SPLITS, rows)
    assert [found["share", "", "a=y"], *of_target(found)] == approx([0, 0.3, 0.9, 0.3])


def test_a_crosstab_over_thirty_splits_is_small():
    names = [f"s{n}" for n in range(30)]
    spec = (
        "".join(f"split {name} {{ y, n }}\n" for name in names)
        + f"target t: probability\nlattice l: {', '.join(names)} depth 1"
    )
    rows = "; ".join(f"t,{name}=y,,0.2; t,{name}=n,,0.2; share,,{name}=y,0.5" for name in names)
    assert repaired(spec, f"t,,,0.81; {rows}")["t", "", ""] == approx(0.21)


def test_an_answer_that_cannot_be_verified_is_not_written(monkeypatch):
    monkeypatch.setattr("ppa_solvers.newton._step", lambda *_: None)
    monkeypatch.setattr("ppa_solvers.solve.conic", lambda program: (program.estimate.copy(), 0 * program.right))
    result = ppa.repair(ppa.parse(ONE_SPLIT), dump(ROWS), solver="cvxpy")
    assert result.left_out["target"].to_list() == ["t"]
    assert result.estimates.filter(pl.col("target") == "t").is_empty()
