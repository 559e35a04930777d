"""Sets with too many cells to list, or too many figures for one linear program."""

import itertools

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from oracle.sizes import as_apart
from ppa_lang.graph.cells import Cells
from ppa_lang.graph.compiler import compile_graph
from ppa_lang.model.pricing import Prices
from support import HEADER


def spec_of(splits, depth=2, target="probability"):
    names = [f"s{n}" for n in range(splits)]
    lines = [*(f"split {name} {{ y, n }}" for name in names), f"lattice l: {', '.join(names)} depth {depth}"]
    return "\n".join([*lines, f"target t: {target}"])


def frame_of(rows):
    return pl.DataFrame(rows, HEADER.split(","), orient="row")


def pairs_of(splits, agreement, otherwise=0.5):
    """Even margins. `agreement` gives, for some pairs of splits, the share of members who are alike in both."""
    rows = []
    for pair in itertools.combinations(range(splits), 2):
        alike = agreement.get(pair, otherwise)
        for one, other in itertools.product("yn", repeat=2):
            share = (alike if one == other else 1 - alike) / 2
            rows.append(("share", "", f"s{pair[0]}={one} & s{pair[1]}={other}", share))
    return frame_of(rows)


def figures_of_members(splits, depth, outcome=""):
    """Of made-up members whose attributes and target all follow one hidden trait."""
    rng = np.random.default_rng(splits)
    trait = rng.normal(size=3000)
    return figures_of(rng.normal(size=(splits, 3000)) < trait / 2, 1 / (1 + np.exp(-trait)), depth, outcome)


def figures_of(is_yes, value, depth, outcome=""):
    rows, splits = [], len(is_yes)
    for chosen in itertools.chain(*(itertools.combinations(range(splits), size) for size in range(depth + 1))):
        for branches in itertools.product((True, False), repeat=len(chosen)):
            inside = (is_yes[list(chosen)] == np.array(branches)[:, None]).all(axis=0)
            text = " & ".join(f"s{split}={'y' if branch else 'n'}" for split, branch in zip(chosen, branches))
            if inside.any():
                rows.append(("t", text, outcome, value[inside].mean()))
            if text:
                rows.append(("share", "", text, inside.mean()))
    return frame_of(rows)


def with_value(frame, given, value):
    return frame.with_columns(value=pl.when(target="t", given=given).then(value).otherwise("value"))


@pytest.mark.parametrize("splits", [8, 16])
def test_a_true_population_has_a_witness(splits):
    assert ppa.check(ppa.parse(spec_of(splits)), figures_of_members(splits, 2), tolerance=1e-4).consistent


@pytest.mark.parametrize("splits", [3, 13])
def test_three_splits_cannot_all_differ_however_many_there_are(splits):
    clash = dict.fromkeys([(0, 1), (0, 2), (1, 2)], 0.1)
    (worst,) = ppa.check(ppa.parse(spec_of(splits)), pairs_of(splits, clash)).worst().to_dicts()
    # Every member is alike in some pair, so the six shares of 0.05 must add up to 1.
    assert worst["kind"] == "joint" and worst["discrepancy"] == approx(1 / 6 - 0.05, abs=1e-5)
    assert 3 <= len(worst["rows"]) <= 6


@pytest.mark.parametrize(("tolerance", "verdict"), [(0.015, "inconsistent"), (0.025, "consistent")])
def test_a_clash_that_takes_every_split(tolerance, verdict):
    """Of 14 splits, a member is alike in at least 42 of the 91 pairs. So the radius is (42/91 - 0.42) / 2 = 0.0208."""
    assert ppa.check(ppa.parse(spec_of(14)), pairs_of(14, {}, 0.42), tolerance=tolerance).verdict == verdict


def test_past_the_limit_of_work_the_verdict_is_undecided(command, monkeypatch):
    monkeypatch.setattr("ppa_lang.limits.PRICED_CELLS", 2**13)
    monkeypatch.setattr("ppa_lang.limits.ROUNDS", 8)
    files = {"s_ppa": spec_of(14), "d_csv": pairs_of(14, {}, 0.42).write_csv()}
    done = command("check", "s.ppa", "d.csv", "--tolerance", "0.015", **files)
    assert done.status == 2 and done.out.startswith("Undecided") and "--effort 4" in done.out
    with pytest.raises(AssertionError, match="Undecided"):
        ppa.assert_consistent("s.ppa", "d.csv", tolerance=0.015)
    assert command("check", "s.ppa", "d.csv", "--tolerance", "0.015", "--effort", "4").status == 1


@pytest.mark.parametrize(("sd", "verdict"), [(0.45, "consistent"), (0.01, "undecided")])
def test_sds_over_many_cells_are_only_tried_at_one_population(sd, verdict):
    frame = pl.concat([figures_of_members(10, 2, "mean"), frame_of([("t", "", "sd", sd)])])
    report = ppa.check(ppa.parse(spec_of(10, target="numeric 0..1")), frame)
    assert report.verdict == verdict and all("`effort=4`" in limit for limit in report.limits_met)


def test_a_survey_with_empty_and_rare_subgroups_is_judged_and_comes_back_unchanged():
    rng = np.random.default_rng(1)
    trait = rng.normal(size=400)
    is_yes = trait + rng.normal(0, 0.4, (9, 400)) > np.linspace(-2, 2, 9)[:, None]
    spec, frame = ppa.parse(spec_of(9)), figures_of(is_yes, 1.0 * (trait + rng.normal(size=400) > 0), 2)
    assert frame.filter(target="share", value=0).height > 5
    assert ppa.check(spec, frame.with_columns(pl.col("value").round(2)), rounded=0.01).consistent
    result = ppa.repair(spec, frame)
    assert result.complete and result.estimates["change"].abs().max() < 1e-9


def test_a_deep_tree_with_gaps_is_listed():
    names = [f"s{n}" for n in range(13)]
    spec = (
        "".join(f"split {name} {{ y, n }}\n" for name in names)
        + f"tree main: {' > '.join(names)}\ntarget t: probability"
    )
    paths = [" & ".join(f"{name}=y" for name in names[:depth]) for depth in range(14)]
    rows = [("t", path, "", 0.4) for path in paths] + [("share", "", path, 0.8**n) for n, path in enumerate(paths) if n]
    assert ppa.check(ppa.parse(spec), frame_of(rows)).consistent
    result = ppa.repair(ppa.parse(spec), with_value(frame_of(rows), "", 0.05), distance="l2")
    assert result.complete and ppa.check(ppa.parse(spec), result.estimates, tolerance=1e-6).consistent


@pytest.mark.parametrize("distance", [None, "kl"])
def test_a_wide_table_is_repaired_to_the_edge_of_what_is_possible(distance):
    spec = ppa.parse(spec_of(14))
    result = ppa.repair(spec, pairs_of(14, {}, 0.42), distance=distance)
    assert sorted(set(result.estimates["value"].round(7))) == approx([42 / 91 / 2, 49 / 91 / 2], abs=1e-7)
    assert ppa.check(spec, result.estimates, tolerance=1e-6).consistent


@pytest.mark.parametrize("distance", ["l2", "kl"])
def test_generated_cells_give_the_repair_of_listed_ones(distance):
    spec, frame = ppa.parse(spec_of(6)), figures_of_members(6, 2)
    noise = np.random.default_rng(0).lognormal(0, 0.5, frame.height)
    frame = frame.with_columns(value=(pl.col("value") * noise).clip(0.01, 0.99))
    listed = ppa.repair(spec, frame, distance=distance).estimates["value"].to_numpy()
    with as_apart():
        assert ppa.repair(spec, frame, distance=distance).estimates["value"].to_numpy() == approx(listed, abs=1e-6)


def test_one_gross_error_in_a_lattice_is_the_suspect():
    exact = figures_of_members(6, 6)
    truth = exact.filter(target="t", given="s0=y & s1=n")["value"].item()
    found = ppa.diagnose(ppa.parse(spec_of(6, 6)), with_value(exact, "s0=y & s1=n", truth + 0.3))
    assert found.suspects.select("given", "fits").rows() == [("s0=y & s1=n", approx(truth, abs=1e-4))]
    assert 0.1 < found.radius["at_least"].item() <= found.radius["at_most"].item() <= 0.151


def test_bounds_of_many_gaps_are_those_of_each_alone():
    spec, exact = ppa.parse(spec_of(6, 6)), figures_of_members(6, 6)
    frame = exact.filter((pl.col("target") == "share") | ~pl.col("given").str.contains("s4.*s5|^s0=y$"))
    every = ppa.bounds(spec, frame, "t").bounds
    assert (every["upper"] - every["lower"]).min() < 1e-6 and (every["upper"] - every["lower"]).max() > 0.1
    for given, lower, upper in every.select("given", "lower", "upper").gather_every(40).rows():
        alone = ppa.bounds(spec, frame, "t", given).bounds.select("lower", "upper").row(0)
        assert alone == approx((lower, upper), abs=1e-6)


def test_the_cheapest_cell_is_the_cheapest_of_all():
    graph, rng = compile_graph(ppa.parse(spec_of(7))), np.random.default_rng(0)
    cells, price = Cells(graph.space, graph.rows), rng.normal(size=(len(graph.rows), 2))
    every = cells.as_rows(np.array(list(itertools.product(range(2), repeat=7))))
    inside = ((graph.rows[:, None] == 0) | (graph.rows[:, None] == every)).all(axis=2)
    cost = (inside.T @ price).min(axis=1)
    prices = Prices(cells, price, [np.arange(2)], {})
    assert prices.cheapest()[1].min() == approx(cost.min())
    found, their_cost = prices.descended(cells.some_in_each(1, rng))
    assert their_cost == approx(cost[found @ 2 ** np.arange(6, -1, -1)])
