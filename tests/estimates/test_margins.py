"""Intervals, margins of error, the noise of repeats, and averages of a panel."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.optimize import minimize

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, check, distances, dump, repaired, values

HALVES = "t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
MOE, SAMPLES = f"{HEADER},moe", f"{HEADER},sample"
MEAN = "split a { y, n }\ntarget t: numeric\n"
THREE = "split a { y, n }\ntarget t: nominal { x, y, z }\n"
ROOT, YES, NO, SHARE = ("t", "", ""), ("t", "a=y", ""), ("t", "a=n", ""), ("share", "", "a=y")


@pytest.mark.parametrize("typed", ["0.6..0.7", "60..70%", "60% .. 70%", '"0,6..0,7"', "6e-1..7e-1"])
def test_an_interval_counts_from_its_nearer_end(typed):
    assert distances(check(ONE_SPLIT, f"t,,,{typed}; {HALVES}"), "split") == {("", "a"): approx(0.2)}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("0.7..0.6", "from low to high"),
        ("0.6..", "not a number"),
        ("0.6...0.7", "not a number"),
        ("60%..0.7", "not a number"),
        ("0.6..1.2", "outside"),
        ("-0.1..0.5", "outside"),
    ],
)
def test_an_interval_that_cannot_be(typed, cause):
    with pytest.raises(ppa.DumpError, match=cause):
        check(ONE_SPLIT, f"t,,,{typed}; {HALVES}")


def test_a_known_share_is_no_interval():
    with pytest.raises(ppa.DumpError, match="must be exact"):
        check(ONE_SPLIT, HALVES, shares=dump("share,,a=y,0.4..0.6"))


def test_the_radius_starts_at_the_end_of_an_interval():
    found = ppa.diagnose(ppa.parse(ONE_SPLIT), dump(f"t,,,0.6..0.7; {HALVES}"))
    assert found.radius["radius"].to_list() == approx([0.2 / 2.2], abs=1e-6)


@pytest.mark.parametrize("distance", [None, "l1", "kl"])
def test_repair_writes_a_point_of_an_interval_that_fits(distance):
    result = ppa.repair(ppa.parse(ONE_SPLIT), dump(f"t,,,0.35..0.7; {HALVES}"), distance=distance)
    assert values(result.estimates)[ROOT] == approx(0.4, abs=1e-9)
    assert result.estimates["change"].abs().max() == 0


def test_repair_counts_only_what_lies_outside_an_interval():
    assert repaired(ONE_SPLIT, f"t,,,0.6..0.7; {HALVES}") == approx(repaired(ONE_SPLIT, f"t,,,0.6; {HALVES}"))


def test_intervals_stay_as_near_their_midpoints_as_they_can():
    found = repaired(ONE_SPLIT, "t,,,0.5; t,a=y,,0.28..0.32; t,a=n,,0.1..0.9; share,,a=y,0.5")
    assert (found[ROOT], found[YES], found[NO]) == approx((0.5, 0.32, 0.68))


@pytest.mark.parametrize("seed", range(8))
def test_repair_with_intervals_and_errors_is_the_nearest(seed):
    random = np.random.default_rng(seed)
    centre, half = random.uniform(0.2, 0.8, 4).round(2), random.choice([0, 0.03, 0.1], 4)
    error, share = random.choice([0.01, 0.05], 4), np.array([0.2, 0.3, 0.5])
    givens = ["", "a=x", "a=y", "a=z"]
    rows = [f"t,{g},,{c - h:.2f}..{c + h:.2f},{e}" for g, c, h, e in zip(givens, centre, half, error)]
    rows += [f"share,,{given},{each}," for given, each in zip(givens[1:], share)]
    found = repaired("split a { x, y, z }\ntarget t: probability", "; ".join(rows), MOE)

    def cost(leaves):
        return ((np.maximum(np.abs(np.append(share @ leaves, leaves) - centre) - half, 0) / error) ** 2).sum()

    least = minimize(cost, centre[1:], method="Nelder-Mead", options={"xatol": 1e-10, "fatol": 1e-12}).fun
    assert cost(np.array([found["t", given, ""] for given in givens[1:]])) == approx(least, abs=1e-6)


def test_a_single_number_narrows_the_interval_of_another_wording():
    spec = "split a { y, n }\nsplit b { y, n }\ntarget t: probability"
    found = repaired(spec, "t,a=y & b=y,,0.4; t,b=y & a=y,,0.35..0.7; share,,a=y & b=y,0.25")
    assert (found["t", "a=y & b=y", ""], found["t", "b=y & a=y", ""]) == approx((0.4, 0.4))


@pytest.mark.parametrize("sizes", ["share,,a=y,0.3..0.8", "count,a=y,,30..200; count,a=n,,50"])
def test_the_interval_of_a_share_gives_way_to_the_targets(sizes):
    spec = f"{ONE_SPLIT}target u: probability"
    rows = f"t,,,0.35; t,a=y,,0.3; t,a=n,,0.5; u,,,0.2; u,a=y,,0.2; u,a=n,,0.2; {sizes}"
    assert check(spec, rows, tolerance=1e-4).verdict == "consistent"
    found = repaired(spec, rows)
    assert (found[ROOT], found[YES], found[NO]) == approx((0.35, 0.3, 0.5), abs=1e-7)
    assert found.get(SHARE, found.get(("count", "a=y", ""))) in (approx(0.75), approx(150))


def test_a_share_stays_at_its_midpoint_if_nothing_asks_otherwise():
    assert repaired(ONE_SPLIT, "t,,,0.4; t,a=y,,0.4; t,a=n,,0.4; share,,a=y,0.3..0.8")[SHARE] == approx(0.55)


def test_a_distribution_adds_up_within_its_intervals():
    rows = "t,,x,0.5; t,,y,0..0.2; t,,z,0.3..0.9"
    assert distances(check(THREE, rows), "sum") == {("", None): approx(0)}
    found = repaired(THREE, rows)
    assert found["t", "", "x"] == approx(0.5) and found["t", "", "y"] + found["t", "", "z"] == approx(0.5)
    assert check(THREE, "t,,x,0.5; t,,y,0.3..0.4; t,,z,0.3..0.9").verdict == "inconsistent"


def test_an_interval_of_a_distribution_is_not_stretched():
    rows = "t,,x,0.1..0.5; t,,y,0.1..0.5; t,,z,0.1..0.5; share,,a=y,0.5; "
    halves = "; ".join(f"t,a={side},x,{{0}}; t,a={side},y,0.25" for side in "yn")
    assert check(THREE, rows + halves.format(0.5), tolerance=0.001).verdict == "consistent"
    assert check(THREE, rows + halves.format(0.52), tolerance=0.001).verdict == "inconsistent"


@pytest.mark.parametrize(("column", "margins"), [("moe", ("0.03", "±0.06")), ("SE", ("0.015", "3%"))])
def test_a_margin_of_error_comes_off_the_distance(column, margins):
    rows = "t,,,0.6,{0}; t,a=y,,0.3,{1}; t,a=n,,0.5,{1}; share,,a=y,0.5,".format(*margins)
    assert distances(check(ONE_SPLIT, rows, f"{HEADER},{column}"), "split") == {("", "a"): approx(0.11)}
    assert distances(check(ONE_SPLIT, rows, f"{HEADER},{column}", ignore=column), "split") == {("", "a"): approx(0.2)}


def test_a_margin_in_percentage_points():
    rows = "t,,,60,3; t,a=y,,30,6; t,a=n,,50,6; share,,a=y,50,"
    assert distances(check(ONE_SPLIT, rows, MOE, percent=True), "split") == {("", "a"): approx(0.11)}
    with pytest.raises(ppa.DumpError, match="has none"):
        check(ONE_SPLIT, "t,,,60%,0.5; t,a=y,,30%,", MOE)


@pytest.mark.parametrize("cell", ["-0.1", "wide", "3"])
def test_a_margin_that_cannot_be(cell):
    with pytest.raises(ppa.DumpError, match="`moe`"):
        check(ONE_SPLIT, f"t,,,0.6,{cell}; t,a=y,,0.3,", MOE)


def test_a_wide_row_gives_its_margin_to_its_estimates():
    rows = ",0.6,,0.03; y,0.3,0.5,0.06; n,0.5,0.5,0.06"
    assert distances(check(ONE_SPLIT, rows, "a,t,share,moe"), "split") == {("", "a"): approx(0.11)}
    with pytest.raises(ppa.DumpError, match="different units"):
        check(f"{ONE_SPLIT}target m: numeric", ",0.6,70,0.03", "a,t,m,moe")


def test_a_margin_weights_the_repair():
    found = repaired(ONE_SPLIT, "t,,,0.6,0.01; t,a=y,,0.3,0.02; t,a=n,,0.5,0.04; share,,a=y,0.5,", MOE)
    variance = np.array([1, 4, 16])
    moves = 0.2 * variance * [-1, 0.5, 0.5] / (variance @ [1, 0.25, 0.25])
    assert [found[ROOT], found[YES], found[NO]] == approx([0.6, 0.3, 0.5] + moves)


def test_margins_excuse_the_checks_that_do_not_take_them_off():
    spec = f"{ONE_SPLIT}target u: probability\nrequire P(t) >= P(u)"
    assert check(spec, "t,,,0.4,0.05; u,,,0.48,0.02", MOE).verdict == "consistent"
    assert check(spec, "t,,,0.4,0.02; u,,,0.5,0.02", MOE).verdict == "inconsistent"
    counts = "count,,,1000,{0}; count,a=y,,400,{0}; count,a=n,,500,{0}"
    assert check(ONE_SPLIT, counts.format(40), MOE).verdict == "consistent"
    assert check(ONE_SPLIT, counts.format(10), MOE).verdict == "inconsistent"


def test_means_and_sds_with_margins():
    halves = "t,a=y,mean,10; t,a=n,mean,16; t,a=y,sd,4; t,a=n,sd,4; share,,a=y,0.5"
    assert check(MEAN, f"t,,mean,12..20; t,,sd,4.5..9; {halves}").verdict == "consistent"
    assert check(MEAN, f"t,,mean,12..20; t,,sd,6..9; {halves}").verdict == "inconsistent"
    found = repaired(MEAN, f"t,,mean,12..20; t,,sd,4.5..9; {halves}")
    assert (found["t", "", "mean"], found["t", "", "sd"], found["t", "a=y", "sd"]) == approx((13, 5, 4))


def test_sds_are_not_refuted_at_one_point_of_the_means_intervals():
    rows = "t,,mean,13; t,,sd,5; t,a=y,mean,10..16; t,a=n,mean,10..16; t,a=y,sd,4; t,a=n,sd,4; share,,a=y,0.5"
    assert check(MEAN, rows).verdict != "inconsistent"


def test_noise_is_two_standard_errors_of_the_repeats():
    rows = "t,,,0.5,1; t,,,0.6,2; t,,,0.7,3; t,a=y,,0.3,1; t,a=n,,0.5,1; share,,a=y,0.5,1"
    assert distances(check(ONE_SPLIT, rows, SAMPLES), "split") == {("", "a"): approx(0.2)}
    assert distances(check(ONE_SPLIT, rows, SAMPLES, noise=True), "split") == {("", "a"): approx(0.2 - 0.2 / 3**0.5)}


def test_an_interval_has_no_arbitrage():
    with pytest.raises(ppa.DumpError, match="no bet"):
        ppa.score(ppa.parse(ONE_SPLIT), dump(f"t,,,0.6..0.7; {HALVES}"), metric="arbitrage")


@pytest.mark.parametrize("header", [HEADER, SAMPLES])
@pytest.mark.parametrize(("average", "expected"), [("mean", 0.4), ("median", 0.2), ("odds", 1 / (1 + 4 ** (1 / 3)))])
def test_averages(header, average, expected):
    rows = [
        f"{row},{each}" + f",{n}" * (header == SAMPLES)
        for row in ("t,,", "share,,a=y")
        for n, each in enumerate([0.1, 0.2, 0.9])
    ]
    result = ppa.repair(ppa.parse(ONE_SPLIT), dump("; ".join(rows), header), average=average)
    found = values(result.estimates)
    assert (found[ROOT], found[SHARE]) == approx((expected, expected))
    assert result.estimates["change"].abs().max() == approx(0)


def test_the_odds_of_a_certainty():
    def pooled(*answers):
        return repaired(ONE_SPLIT, "; ".join(f"t,,,{each}" for each in answers), average="odds")[ROOT]

    assert (pooled(0, 0), pooled(0, 1), pooled(0, 0.5)) == approx((0, 0.5, 1 / (1 + 999**0.5)))


@pytest.mark.parametrize(
    ("spec", "row"), [(THREE, "t,,{}"), ("split a { x, y, z }\ntarget t: probability", "share,,a={}")]
)
def test_medians_of_a_partition_are_made_to_add_up(spec, row):
    panel = [(0.6, 0.3, 0.1), (0.1, 0.6, 0.3), (0.2, 0.1, 0.7)]
    rows = "; ".join(f"{row.format(name)},{each},{n}" for n, own in enumerate(panel) for name, each in zip("xyz", own))
    assert check(spec, rows, SAMPLES, average="median").verdict == "consistent"
    assert list(repaired(spec, rows, SAMPLES, average="median").values()) == approx([0.25, 0.375, 0.375])


def test_init_takes_no_margin_for_a_target_or_a_run():
    frame = pl.DataFrame({"a": [None, "y", "n"], "t": ["0.3..0.5", "0.3", "0.5"], "moe": [0.03, 0.06, 0.05]})
    assert list(ppa.parse(ppa.draft(frame)).targets) == ["t"]


def test_medians_that_are_all_0_give_way_to_the_mean():
    spec = "target t: nominal { w, x, y, z }"
    rows = "; ".join(f"t,,{name},1,{n}" for n, name in enumerate("xyz"))
    found = repaired(spec, rows, SAMPLES, average="median")
    assert [found["t", "", name] for name in "wxyz"] == approx([0, 1 / 3, 1 / 3, 1 / 3])


@pytest.mark.parametrize(
    "rows",
    [
        "share,,a=y,0.6..0.9; t,,mean,16; t,a=y,mean,10..20; t,a=n,mean,70; t,,sd,18.111; t,a=y,sd,2; t,a=n,sd,2",
        "share,,a=y,0.5..0.8; t,,mean,46..56; t,a=y,mean,50; t,a=n,mean,80; t,,sd,13.565; t,a=y,sd,5; t,a=n,sd,10",
    ],
)
def test_the_margins_of_shares_and_means_act_together(rows):
    assert check(MEAN, rows).verdict == "consistent"


def test_a_wide_panel_comes_back_as_one_forecast():
    panel = dump("ann,,0.2,; ann,y,0.2,0.5; bob,,0.4,; bob,y,0.4,0.5", "who,a,t,share")
    sheet = ppa.repair(ppa.parse(ONE_SPLIT), panel, ignore="who").wide
    assert sheet.columns == ["a", "t", "share"] and sheet["t"].to_list() == approx([0.3, 0.3])


@pytest.mark.parametrize(("row", "options"), [("0..0.01,", {}), ("0.06,0.1", {}), ("0.004,", {"rounded": 0.01})])
def test_a_figure_may_lie_on_an_end_that_reaches_0(row, options):
    spec = f"{ONE_SPLIT}require t implies a=y"
    assert check(spec, f"t,a=n,,{row}; t,a=y,,0.5,", MOE, **options).verdict == "consistent"


@pytest.mark.parametrize(
    ("rows", "radius"),
    [
        ("t,,mean,50000..1000000; t,a=y,mean,40000; t,a=n,mean,40000; share,,a=y,0.5", 1 / 9),
        ("t,,mean,10..40000; t,a=y,mean,50000; t,a=n,mean,50000; share,,a=y,0.5", 1 / 9),
        ("count,,,10000..1000000; count,a=y,,4000; count,a=n,,4000", 1 / 9),
    ],
)
def test_each_end_of_an_interval_moves_by_its_own_size(rows, radius):
    found = ppa.diagnose(ppa.parse(MEAN), dump(rows))
    assert not found.consistent and found.radius["radius"].max() == approx(radius, abs=1e-3)


def test_a_mean_may_lie_on_an_end_at_0():
    assert check(MEAN, "t,,mean,0..5; t,a=y,mean,0; t,a=n,mean,0; share,,a=y,0.5").verdict == "consistent"
