"""A number for each run, and the ranking."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, dump

SPEC = ppa.parse(f"runs model, q\n{ONE_SPLIT}")


def study(errors: dict[str, list[float | None]]) -> pl.DataFrame:
    """For each model and question, how far its direct estimate is above the 0.4 that its subgroups give."""
    rows = [
        f"{model},{question},{row}"
        for model, own in errors.items()
        for question, error in enumerate(own)
        if error is not None
        for row in (f"t,,,{0.4 + error}", "t,a=y,,0.3", "t,a=n,,0.5", "share,,a=y,0.5")
    ]
    return dump("; ".join(rows), f"model,q,{HEADER}")


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("consistent", [1, 0]), ("split", [1, 0]), ("distance", [0, 0.11]), ("radius", [0, 0.05]), ("order", [None] * 2)],
)
def test_metrics(metric, expected):
    assert ppa.score(SPEC, study({"m": [0, 0.11]}), metric=metric).runs["value"].to_list() == approx(expected, abs=1e-6)


def test_the_arbitrage_of_a_split_is_the_least_over_populations():
    def divergence(actual, stated):
        return actual * np.log(actual / stated) + (1 - actual) * np.log((1 - actual) / (1 - stated))

    share, yes, no = np.meshgrid(*[np.linspace(0.3, 0.7, 161)] * 3)
    of_halves = share * divergence(yes, 0.3) + (1 - share) * divergence(no, 0.5)
    least = (divergence(share, 0.5) + of_halves + divergence(share * yes + (1 - share) * no, 0.7)).min()
    assert ppa.score(SPEC, study({"m": [0.3]}), metric="arbitrage").overall == approx(least, abs=2e-5)


def test_models_are_ranked_on_the_questions_that_they_share():
    errors = {"all": [0.05] * 12 + [0.5] * 12, "easy": [0.1] * 12 + [None] * 12}
    ranking = ppa.score(SPEC, study(errors), metric="distance", rank="model").ranking
    assert ranking.select("model", "questions", "better_than").rows() == [("all", 12, ["easy"]), ("easy", 12, [])]
    assert ranking["value"].to_list() == approx([0.05, 0.1])


def test_a_comparison_is_paired():
    hard = np.random.default_rng(0).uniform(0, 0.4, 40)
    errors = {"a": hard, "b": hard + 0.01, "c": hard[::-1] + 0.005}
    scores = ppa.score(SPEC, study(errors), metric="distance", rank="model")
    assert scores.comparisons.filter("supported").select("one", "other").rows() == [("a", "b")]
    low, high = scores.ranking.filter(model="a").select("low", "high").row(0)
    assert (high - low) / 2 == approx(1.96 * hard.std() / 40**0.5, rel=0.1)


def test_few_questions_give_no_interval():
    ranking = ppa.score(SPEC, study({"a": [0] * 9, "b": [0.3] * 9}), rank="model").ranking
    assert ranking.select("value", "low", "better_than").rows() == [(1, None, []), (0, None, [])]


def test_the_order_of_the_rows_changes_nothing():
    frame = study({name: np.random.default_rng(seed).uniform(0, 0.1, 15) for seed, name in enumerate("ab")})
    one, other = (ppa.score(SPEC, each, metric="distance", rank="model").ranking for each in (frame, frame.reverse()))
    assert one.select("value", "low", "high").to_numpy() == approx(other.select("value", "low", "high").to_numpy())


def test_the_formats(command):
    files = {"s_ppa": f"runs model, q\n{ONE_SPLIT}", "d_csv": study({"a": [0, 0], "b": [0, 0.3]}).write_csv()}
    found = json.loads(command("score", "s.ppa", "d.csv", "--rank", "model", "--format", "json", **files).out)
    assert found["runs"][3] == {"run": {"model": "b", "q": "1"}, "value": 0}
    assert [each["value"] for each in found["ranking"]] == [1, 0.5]
    assert command("score", "s.ppa", "d.csv", "--format", "csv").out.splitlines()[0] == "model,q,value"
    assert command("score", "s.ppa", "d.csv", "--metric", "order").status == 2
    assert "team" in command("score", "s.ppa", "d.csv", "--rank", "team").err


def test_with_one_run_for_each_model_the_targets_are_the_questions():
    spec = ppa.parse("split a { y, n }\n" + "".join(f"target t{n}: probability\n" for n in range(14)))
    rows = [
        f"{model},t{n},,,{0.4 + error * (1 + 3 * (n >= 12))}; {model},t{n},a=y,,0.3; {model},t{n},a=n,,0.5"
        for model, error, answered in (("all", 0.05, 14), ("easy", 0.06, 12))
        for n in range(answered)
    ]
    frame, shares = dump("; ".join(rows), f"model,{HEADER}"), dump("share,,a=y,0.5")
    ranking = ppa.score(spec, frame, metric="distance", rank="model", shares=shares).ranking
    assert ranking.select("model", "questions", "better_than").rows() == [("all", 12, ["easy"]), ("easy", 12, [])]
    assert ranking["value"].to_list() == approx([0.05, 0.06])


@pytest.mark.parametrize("of_b", ["share,,b=x,0.2; share,,b=y,0.3; share,,b=z,0.5", "share,,b=x,0.7"])
def test_a_consistent_crosstab_has_no_arbitrage(of_b):
    spec = ppa.parse("split a { y, n }\nsplit b { x, y, z }\ntarget t: probability\nlattice banner: a, b depth 1")
    figures = dump(f"t,,,0.4; t,a=y,,0.3; t,a=n,,0.5; t,b=x,,0.4; share,,a=y,0.5; share,,a=n,0.5; {of_b}")
    assert ppa.score(spec, figures, metric="arbitrage").overall == approx(0, abs=1e-8)


def test_the_arbitrage_is_proved_where_unstated_shares_vanish():
    spec = ppa.parse(
        "split a { y, n }\nsplit b { y, n }\nsplit c { x, y, z }\ntarget t: probability\ntree all: a > b > c"
    )
    rows = "t,,,0.51; t,a=y,,0.42; t,a=y & b=n,,0.43; t,a=n & b=y,,0.67; t,a=n & b=n,,0.65; "
    rows += "; ".join(f"t,a=y & b=y & c={name},,{each}" for name, each in zip("xyz", (0.44, 0.54, 0.48)))
    assert 0 < ppa.score(spec, dump(rows), metric="arbitrage").overall < 2e-4


def test_stating_everyones_share_does_not_improve_a_mean_distance():
    rows = "t,,,0.5; t,a=y,,0.4; t,a=n,,0.4; share,,a=y,0.5; share,,a=n,0.5"
    for each in (rows, f"{rows}; share,,,1"):
        assert ppa.score(ppa.parse(ONE_SPLIT), dump(each), metric="distance").overall == approx(0.1 / 2)
