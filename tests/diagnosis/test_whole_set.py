"""The radius, conflicts, suspects and bounds."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, distances, dump, share_styles, text, values, world, worlds

ROWS = "t,,,0.6; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
MARGINS = "t,,,0.5; t,a=y,,0.1; t,a=n,,0.9; t,b=y,,0.1; t,b=n,,0.9; share,,a=y,0.5; share,,b=y,0.5"
QUARTERS = "; ".join(f"share,,a={a} & b={b},0.25" for a in "yn" for b in "yn")
few = settings(max_examples=12)


def diagnose(spec, rows, **options):
    return ppa.diagnose(ppa.parse(spec), dump(rows), **options)


def interval(spec, rows, given, target="t", **options):
    return ppa.bounds(ppa.parse(spec), dump(rows), target, given, **options).bounds.select("lower", "upper").row(0)


@pytest.mark.parametrize(
    ("spec", "rows", "options", "radius"),
    [
        (ONE_SPLIT, ROWS, {}, 1 / 11),
        (ONE_SPLIT, ROWS, {"shares": dump("share,,a=y,0.5")}, 0.1),
        (ONE_SPLIT, "t,,,0.9; t,a=y,,0.1; t,a=n,,0.5", {}, 0.2),
        (ONE_SPLIT + "require P(t) = 0.9", ROWS, {}, 0.5 / 1.2),
        (ONE_SPLIT + "require P(t | a=y) >= P(t | a=n)", ROWS.replace("0.6", "0.4"), {}, 0.1),
        (
            "split a { y, n }\ntarget t: numeric scale 100",
            "t,,mean,60; t,a=y,mean,30; t,a=n,mean,50; share,,a=y,0.5",
            {},
            1 / 11,
        ),
        (TWO_SPLITS, "share,,a=y,0.3; share,,a=y & b=y,0.4", {}, 0.05),
    ],
)
def test_known_radii(spec, rows, options, radius):
    assert diagnose(spec, rows, **options).radius["radius"].item() == approx(radius, abs=1e-6)


@few
@given(worlds, share_styles)
def test_the_radius_of_a_real_population_is_0(made, style):
    found = ppa.diagnose(made.spec, made.exact(style))
    assert found.consistent and found.radius["radius"].max() == 0 and found.suspects.is_empty()


@few
@given(worlds.filter(lambda made: len(made.mass) <= 12 and made.mass.all()))
def test_a_conflict_is_minimal(made):
    """Its estimates, on their own, are inconsistent; without any one of them they are not."""
    frame, census = made.noisy("whole", "p").filter(target="p"), made.exact("whole", "")
    far = pl.when(given="").then(0.99).otherwise(pl.col("value") / 2)
    frame = frame.with_columns(value=far)
    (conflict,) = ppa.diagnose(made.spec, frame, shares=census).conflicts["estimates"]
    own = conflict.struct.unnest().filter(target="p")["given"].to_list()
    assert ppa.check(made.spec, frame.filter(pl.col("given").is_in(own)), shares=census).verdict == "inconsistent"
    named = census.filter(pl.col("outcome").is_in(conflict.struct.field("outcome").to_list()))
    for left_out in own[:3]:
        rest = frame.filter(pl.col("given").is_in(own), pl.col("given") != left_out)
        assert ppa.diagnose(made.spec, rest, shares=named if named.height else None).conflicts.is_empty()


def test_the_argument_and_equally_small_explanations(command):
    files = {"s_ppa": ONE_SPLIT, "d_csv": "\n".join([HEADER, *ROWS.split("; ")])}
    done = command("diagnose", "s.ppa", "d.csv", **files)
    assert done.status == 1
    assert "t for all is at most 0.52, but is stated as 0.6 (d.csv:2)" in done.out
    assert "1 change would let one population have all the figures, in any of 3 ways" in done.out
    suspects = json.loads(command("diagnose", "s.ppa", "d.csv", "--format", "json").out)["suspects"]
    assert {each["given"]: each["fits"] for each in suspects} == approx({"": 0.4, "a=y": 0.7, "a=n": 0.9}, abs=1e-5)
    assert suspects[0]["given"] == "" and all(each["tied"] for each in suspects)


def test_a_planted_error_is_the_first_suspect():
    made, hits, frames, planted = (
        next(each for seed in itertools.count() if len((each := world(seed, "lattice")).mass) == 8),
        0,
        [],
        {},
    )
    rng = np.random.default_rng(0)
    for run in range(40):
        made.mass, made.cell_values["p"] = rng.dirichlet([8] * 8), rng.uniform(0.1, 0.9, 8)
        frame = made.exact("whole", "p").filter(
            ~pl.col("given").is_in([text(each) for each in made.wordings if list(each) != sorted(each)])
        )
        value, row = (
            frame["value"].to_numpy() + rng.uniform(-0.002, 0.002, frame.height),
            rng.integers(frame.filter(target="p").height),
        )
        value[row] += 0.4 if value[row] < 0.5 else -0.4
        frames.append(frame.with_columns(value=value, model=pl.lit(str(run))))
        planted[str(run)] = frame["given"][int(row)]
    first = ppa.diagnose(made.spec, pl.concat(frames)).suspects.unique("model", keep="first")
    hits = sum(
        planted[model] == given and target == "p"
        for model, target, given in first.select("model", "target", "given").rows()
    )
    assert hits >= 38


def test_a_planted_share_is_found_although_its_level_was_normalised():
    made = next(each for seed in itertools.count() if len((each := world(seed, "lattice")).mass) == 8)
    frame, cell = made.exact("whole", "p"), "a=v0 & b=v0 & c=v0"
    frame = frame.with_columns(value=pl.when(outcome=cell).then(pl.col("value") + 0.4).otherwise("value"))
    assert ppa.diagnose(made.spec, frame).suspects.select("outcome", "fits").rows() == [
        (cell, approx(made.mass[0], abs=1e-5))
    ]


def test_known_bounds():
    rows = "t,,,0.5; share,,a=y,0.8"
    assert interval(ONE_SPLIT, rows, "a=y") == approx((0.375, 0.625))
    assert interval(ONE_SPLIT, rows, "a=y", within=0.1) == approx((1 / 7, 6 / 7))
    assert interval(TWO_SPLITS, MARGINS, "a=y & b=y") == approx((0, 1 / 9), abs=1e-6)
    assert interval(ONE_SPLIT + "require P(t | a=y) >= P(t | a=n)", rows, "a=y") == approx((0.5, 0.625))
    assert interval("split a { y, n }\ntarget t: numeric >= 0", "t,,mean,8; share,,a=y,0.8", "a=y") == approx((0, 10))
    assert interval("split a { y, n }\ntarget t: numeric", "t,,mean,8; share,,a=y,0.8", "a=y") == (-np.inf, np.inf)
    sweep = "attribute x: real\nsplit a { y, n }\ntarget t: probability of x > 10\ntarget u: probability of x > 20"
    assert interval(sweep, "t,,,0.3", "", "u") == approx((0, 0.3))


@few
@given(worlds.filter(lambda made: made.mass.all()))
def test_bounds_hold_the_truth_and_are_attained(made):
    exact = made.exact("whole", "p")
    frame = exact.filter(
        (pl.col("target") == "share") | (pl.col("given") == "") | pl.Series(made.rng.random(exact.height) < 0.3)
    )
    found = ppa.bounds(made.spec, frame, "p").bounds
    for given_, lower, upper in found.select("given", "lower", "upper").rows():
        truth = made.mass @ (made.cells_of(given_) * made.cell_values["p"]) / (made.mass @ made.cells_of(given_))
        assert lower - 1e-6 <= truth <= upper + 1e-6
    for given_, upper in found.select("given", "upper").head(1).rows():
        for extra in (0, 0.01)[: 1 + (upper < 0.99)]:
            added = pl.concat([frame, pl.DataFrame([("p", given_, "", upper + extra)], frame.schema, orient="row")])
            assert ppa.diagnose(made.spec, added, tolerance=1e-6).consistent == (extra == 0)


def test_fill_adds_what_is_determined_and_nothing_else():
    rows = f"t,,,0.5; t,a=y,,1; t,a=n,,NA; t,a=n & b=y,,0; {QUARTERS}"
    found = values(ppa.repair(ppa.parse(TWO_SPLITS), dump(rows), fill=True).estimates)
    assert [found["t", given_, ""] for given_ in ("a=n", "a=y & b=n", "a=n & b=n", "b=y")] == approx(
        [0, 1, 0, 0.5], abs=1e-8
    )
    result = ppa.repair(ppa.parse(TWO_SPLITS), dump(f"t,,,0.5; t,a=y,,0.7; {QUARTERS}"), fill=True)
    assert result.estimates.filter(target="t").select("given", "value").rows()[2:] == [("a=n", approx(0.3))]


INCOME = "attribute x: real 0..100\nsplit a on x { y: < 50, n: else }\n"
ORDERED = f"{ONE_SPLIT}\nrequire P(t | a=y) >= P(t | a=n)"


@pytest.mark.parametrize(
    ("spec", "rows", "radius"),
    [
        (TWO_SPLITS, "t,a=y,,0.9; t,a=n,,0.9; t,b=y,,0.1; t,b=n,,0.1; share,,a=y,0.5; share,,b=y,0.5", 0.4),
        (f"{ONE_SPLIT}\nrequire P(t) <= 0.3", "t,a=y,,0.6; t,a=n,,0.6; share,,a=y,0.5", 0.3),
        (f"{INCOME}target t: probability of x >= 50", "t,,,0.9; share,,a=y,0.5", 0.2),
        (ORDERED, "t,,,0.5; t,a=y,,0.2; share,,a=y,0.5", 0.15),
    ],
)
def test_a_contradiction_across_a_gap_fails_the_check(spec, rows, radius):
    report = check(spec, rows)
    assert not report.consistent
    assert list(distances(report, "joint").values()) == [approx(radius, abs=1e-6)]


def test_a_rule_across_subgroups_is_not_judged_at_made_up_shares():
    assert diagnose(ORDERED, "t,,,0.5; t,a=y,,0.35").verdict == "inconsistent"
    assert diagnose(ORDERED, "t,,,0.5; t,a=y,,0.9").verdict == "consistent"
    with pytest.raises(ppa.DumpError, match="need their shares"):
        interval(ORDERED, "t,,,0.5", "a=y")
    assert interval(ORDERED, "t,,,0.5; share,,a=y,0.5", "a=y") == approx((0.5, 1), abs=1e-6)


@pytest.mark.parametrize("rate", [4e-10, 4e-7, 2e-5, 1e-3])
def test_a_rare_event_is_not_filled_in_where_it_is_open(rate):
    assert ppa.repair(ppa.parse(ONE_SPLIT), dump(f"t,,,{rate}; share,,a=y,0.5"), fill=True).added == 0
