from pathlib import Path

import polars as pl
import pytest
from hypothesis import given

import ppa_lang as ppa
from support import HEADER, dump, share_styles, worlds

SPECS = Path(__file__).parents[2] / "specs"


@pytest.mark.parametrize("name", ["us_income", "opinion", "tennis", "duel"])
def test_a_draft_gives_the_same_checks_as_the_written_spec(name):
    path = SPECS / name / "estimates.csv"
    drafted = ppa.parse(ppa.draft(path))
    assert not drafted.warnings and "ordinal" not in {target.kind for target in drafted.targets.values()}
    ours, written = (ppa.check(spec, path) for spec in (drafted, SPECS / name / f"{name}.ppa"))
    assert ours.unreached.is_empty() and ours.runs.equals(written.runs)
    assert ours.scores.filter(kind="split")["total"].min() >= written.scores.filter(kind="split")["total"].min()


@given(worlds, share_styles)
def test_a_draft_reaches_every_estimate_of_a_population_and_finds_it_consistent(made, style):
    frame = made.exact(style)
    spec = ppa.parse(ppa.draft(frame))
    assert [target.kind for target in spec.targets.values()] == ["probability", "nominal", "numeric", "numeric"]
    report = ppa.check(spec, frame, tolerance=1e-6)
    assert report.consistent and report.unreached.filter(pl.col("target") != "share").is_empty()


def test_a_cube_with_codes_captions_and_runs():
    rows = [
        (year, sex, f"caption {year}{sex}", 0.25 + (sex or 0) / 10, 100 + year, 20 - 10 * bool(sex))
        for year in (2020, 2021)
        for sex in (None, 1, 2)
    ]
    frame = pl.DataFrame(rows, ["year", "sex", "caption", "rate", "pay.mean", "count"], orient="row")
    spec = ppa.parse(ppa.draft(frame))
    assert (list(spec.splits), list(spec.targets), spec.runs) == (["sex"], ["rate", "pay"], ("year",))
    assert ppa.check(spec, frame).scores.filter(kind="split")["passed"].to_list() == [0, 1, 0, 1]


def test_any_name_survives():
    frame = pl.DataFrame(
        {
            "target": ['a "b"\\\n\x1b', "else"],
            "given": ['"x & y"=missing', "1.5=-"],
            "outcome": ["", ""],
            "value": [0.5, 0.5],
        }
    )
    text = ppa.draft(frame)
    assert "\x1b" not in text
    assert (list(ppa.parse(text).targets), list(ppa.parse(text).splits)) == (
        frame["target"].to_list(),
        ["x & y", "1.5"],
    )


def test_answers_that_do_not_sum_to_one_are_not_drafted_as_a_distribution():
    text = ppa.draft(dump("t,,x,0.7; t,,y,0.6; t,a=y,x,0.7; t,a=y,y,0.6", HEADER))
    assert "probability each { x, y }" in text and "130%" in text


def test_codes_and_settings_that_look_like_estimates(command):
    cells = [",,100,0.3,0.1", "y,,50,0.2,*", "o,,50,0.4,0.3", ",0.0,70,0.3,0.4", ",1.0,30,0.3,0.5"]
    content = "\n".join(
        ["temperature,age,smoker,count,p,p.se", *(f"{heat},{row}" for heat in ("0.0", "0.7") for row in cells)]
    )
    spec = ppa.parse(command("init", "d.csv", d_csv=content).out)
    assert (list(spec.splits), list(spec.targets), spec.runs) == (["age", "smoker"], ["p", "p.se"], ("temperature",))
