"""The report's contents, and what a notebook or a test sees."""

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, dump

OFF = "t,,,0.6; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.25"
FINE = OFF.replace("0.6", "0.45")


def data(chart):
    whole = chart.to_dict()
    return max(whole["datasets"].values(), key=len)


def test_the_ranking_and_the_curves(tmp_path):
    rows = [
        f"{model},{run},{row}"
        for model, bad in (("a", 30), ("b", 0))
        for run in range(40)
        for row in (OFF if run < bad else FINE).split("; ")
    ]
    page = ppa.report(ppa.parse(ONE_SPLIT), dump("; ".join(rows), f"model,q,{HEADER}"), by="model,q")
    best, worst = data(page.charts["ranking"])
    assert (best["model"], best["score"], worst["score"]) == ("b", 1, 0.25)
    assert (worst["low"], worst["high"]) == approx((0.25 - 0.134, 0.25 + 0.134), abs=0.026)
    curve = pl.DataFrame(data(page.charts["tolerance: split"])).filter(model="a")
    assert curve["score"].to_list() == [0.25 if each <= 0.15 else 1 for each in curve["tolerance"]]
    assert "worst 12 of 80" in page.html
    page.charts["ranking"].save(tmp_path / "ranking.png")
    assert (tmp_path / "ranking.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_writes_a_page_but_never_over_an_input(command):
    files = {"s_ppa": ONE_SPLIT, "d_csv": dump(OFF).write_csv(), "r_csv": dump(FINE).write_csv()}
    done = command("report", "s.ppa", "d.csv", "--reference", "r.csv", "-o", "-", **files)
    assert all(
        part in done.out
        for part in ("Inconsistent", "width:25.000%", "d.csv:3", "Against the reference", "Conflict in t")
    )
    assert command("report", "s.ppa", "d.csv", "--reference", "r.csv", "-o", "r.csv").status == 2


def test_assert_consistent():
    ppa.assert_consistent(ppa.parse(ONE_SPLIT), dump(FINE))
    with pytest.raises(AssertionError, match=r"off by 0\.15"):
        ppa.assert_consistent(ppa.parse(ONE_SPLIT), dump(OFF))


def test_a_notebook_gets_names_as_text():
    spec, estimates = ppa.parse('split a { y, n }\ntarget "<i>t": probability'), dump(OFF.replace("t,", "<i>t,"))
    for each in (spec, ppa.check(spec, estimates), ppa.repair(spec, estimates), ppa.report(spec, estimates)):
        assert "lt;i&" in each._repr_html_()
        assert "<i>" not in each._repr_html_()
