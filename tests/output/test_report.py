"""The report's contents, and what a notebook or a test sees."""

import base64
import gzip
import json
import re

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from ppa_lang.output.html.listing import Extent
from support import HEADER, ONE_SPLIT, dump

OFF = "t,,,0.6; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.25"
FINE = OFF.replace("0.6", "0.45")


def data(chart):
    whole = chart.to_dict()
    return max(whole["datasets"].values(), key=len)


def embedded(page, name):
    """One of the page's tables."""
    columns = json.loads(gzip.decompress(base64.b64decode(re.search(f'id="table-{name}">([^<]*)', page.html)[1])))
    plain = {
        n: [own["labels"][e] for e in own["codes"]] if isinstance(own, dict) else own for n, own in columns.items()
    }
    return pl.DataFrame(plain, strict=False)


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
    page.charts["ranking"].save(tmp_path / "ranking.png")
    assert (tmp_path / "ranking.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_writes_a_page_but_never_over_an_input(command):
    files = {"s_ppa": ONE_SPLIT, "d_csv": dump(OFF).write_csv(), "r_csv": dump(FINE).write_csv()}
    done = command("report", "s.ppa", "d.csv", "--reference", "r.csv", "-o", "-", **files)
    for part in ("do not add up", "stated as 0.6, but the subgroups by a average 0.45", "ppa diagnose s.ppa d.csv"):
        assert part in done.out
    assert command("report", "s.ppa", "d.csv", "--reference", "r.csv", "-o", "r.csv").status == 2


def test_a_curve_meets_the_score_at_each_target_s_own_tolerance():
    spec = ppa.parse(ONE_SPLIT + "target u: probability with tolerance 0.2")
    curve = pl.DataFrame(data(ppa.report(spec, dump(f"{OFF}; {OFF.replace('t,', 'u,')}")).charts["tolerance: split"]))
    assert curve.filter(tolerance=1)["score"].item() == 0.5


def test_any_run_column_can_be_ranked():
    runs = pl.concat(dump(rows).with_columns(expert=pl.lit(name)) for name, rows in (("x", OFF), ("y", FINE)))
    assert [each["model"] for each in data(ppa.report(ppa.parse(ONE_SPLIT), runs, by="expert").charts["ranking"])] == [
        "expert=y",
        "expert=x",
    ]


MEAN = "split a { y, n }\ntarget t: numeric"
MEANS = "t,,mean,60; t,a=y,mean,30; t,a=n,mean,50; share,,a=y,0.25"
ORDERS = "t,a=y & b=p,mean,50; t,a=y & b=p,sd,1; t,b=p & a=y,mean,60; t,b=p & a=y,sd,2"
LEVELS = "t,,x,0.5; t,,y,0.5; t,,z,0; t,a=y,x,0; t,a=y,y,0; t,a=y,z,1; t,a=n,x,0; t,a=n,y,0; t,a=n,z,1; share,,a=y,0.5"


@pytest.mark.parametrize(
    ("spec", "rows", "options", "measure"),
    [
        (ONE_SPLIT, OFF, {}, "|0.6 − 0.45| = 0.15."),
        (ONE_SPLIT, OFF.replace("; share,,a=y,0.25", ""), {}, "|0.6 − 0.5| = 0.1."),
        (ONE_SPLIT, OFF, {"rounded": 0.1}, "0.15. Rounding and margins can explain"),
        (MEAN, MEANS, {}, "|60 − 45| ÷ 60 = 0.25. The divisor is the larger"),
        (MEAN + " scale 100", MEANS, {}, "|60 − 45| ÷ 100 = 0.15. The divisor is the target's `scale`"),
        (MEAN + " scale 100\nsplit b { p, q }", ORDERS, {}, "|60 − 50| ÷ 100 = 0.1. The divisor is the target's"),
        (MEAN, "t,,mean,10; t,a=y,mean,-60; t,a=n,mean,20; share,,a=y,0.25", {}, "|10 − 0| ÷ 30 = 0.3333"),
        ("split a { y, n }\ntarget t: ordinal { x, y, z }", LEVELS, {}, "running totals ÷ 2 = 0.75"),
        ("split a { y, n }\ntarget t: nominal { x, y, z }", LEVELS, {}, "differences ÷ 2 = 1"),
        (ONE_SPLIT, "count,,,100; count,a=y,,30; count,a=n,,50", {}, "(|100 − 80| − ½ for each count) ÷ 100 = 0.185"),
    ],
)
def test_a_distance_can_be_redone_from_the_page(spec, rows, options, measure):
    page = ppa.report(ppa.parse(spec), dump(rows), **options)
    assert measure in embedded(page, "workings")["measure"][embedded(page, "violations")["working"][0]]
    assert ("--rounded" in page.html.partition("<script")[0]) == bool(options)


def test_an_interval_is_shown_with_its_margin_and_taken_off_the_distance():
    page = ppa.report(ppa.parse(MEAN), dump(MEANS.replace("60", "57..63")))
    assert "(|60 − 45| − 3 for the margins) ÷ 60 = 0.2." in embedded(page, "workings")["measure"][0]
    assert embedded(page, "figures")["elicited", "margin"].row(0) == (60, 3)


def test_the_page_promises_no_more_than_holds():
    runs = pl.concat(dump(rows).with_columns(model=pl.lit(name)) for name, rows in (("x", FINE), ("y", "t,,,0.5")))
    assert "The estimates that could be tested add up" in ppa.report(ppa.parse(ONE_SPLIT), runs).html
    assert "cannot be repaired" in ppa.report(ppa.parse(ONE_SPLIT), dump(OFF.rpartition(";")[0])).html
    related = ppa.report(ppa.parse("target a: probability\ntarget b: probability of not a"), dump("a,,,0.2; b,,,0.1"))
    assert embedded(related, "violations")["stated"].to_list() == [None, None]
    spec = ppa.parse("target a: probability\ntarget b: probability\ntarget c: probability of a or b")
    findings = embedded(ppa.report(spec, dump("a,,,0.1; b,,,0.2; c,,,0.9")), "workings")["finding"].unique().to_list()
    assert len(findings) == 1 and re.match(
        r"`(a` is stated as 0.1|b` is stated as 0.2|c` is stated as 0.9),", findings[0]
    )


@pytest.mark.parametrize("spec", ["target t: probability", ONE_SPLIT])
def test_a_dump_with_nothing_to_check_has_a_page(spec):
    assert "Nothing in these estimates could be tested" in ppa.report(ppa.parse(spec), dump("t,,,0.5")).html


def test_suspects_among_the_means_do_not_answer_for_the_sds(command):
    rows = f"{MEANS}; t,,sd,1; t,a=y,sd,20; t,a=n,sd,20"
    assert "perhaps not any sds" in command("diagnose", "s.ppa", "d.csv", s_ppa=MEAN, d_csv=dump(rows).write_csv()).out


def test_a_page_that_is_too_large_keeps_the_worst_and_says_so(monkeypatch):
    monkeypatch.setattr("ppa_lang.output.html.contents.Extent", lambda: Extent(runs=3, violations=2, workings=1))
    runs = [dump(OFF.replace("0.6", f"0.{n}")).with_columns(model=pl.lit(f"m{n}")) for n in range(5, 10)]
    page = ppa.report(ppa.parse(ONE_SPLIT), pl.concat(runs))
    assert embedded(page, "runs")["name"].to_list() == ["model=m9", "model=m8", "model=m7"]
    assert embedded(page, "violations")["stated", "working"].rows() == [(0.9, 0), (0.8, None)]
    assert all(each in page.html for each in ("5 of 5 checks violated", "3 of the 5 runs", "2 of the 5 violations"))


def test_details_give_way_before_any_run_does(monkeypatch):
    runs = pl.concat(dump(OFF.replace("0.6", f"0.{n}7")).with_columns(model=pl.lit(f"m{n}")) for n in range(5, 10))
    whole = ppa.report(ppa.parse(ONE_SPLIT), runs).html
    size = sum(len(each) for name, each in re.findall(r'id="table-(\w+)">([^<]*)', whole) if name != "about")
    monkeypatch.setattr("ppa_lang.output.html.contents._MOST_BYTES", size - 100)
    monkeypatch.setattr("ppa_lang.output.html.contents.Extent", lambda: Extent(runs=5, workings=5, figures=25))
    page = ppa.report(ppa.parse(ONE_SPLIT), runs)
    assert "What this page leaves out</h2>" in page.html
    assert (embedded(page, "runs").height, embedded(page, "violations").height) == (5, 5)


def test_a_figure_s_truth_may_be_worded_in_another_order():
    spec = ppa.parse(ONE_SPLIT + "split b { p, q }")
    page = ppa.report(spec, dump("t,,,0.5; T,a=y & b=p,,0.3"), dump("t,,,0.4; t,b=p & a=y,,0.2"))
    assert embedded(page, "figures")["target", "elicited", "truth"].rows() == [("t", 0.5, 0.4), ("t", 0.3, 0.2)]


def test_assert_consistent():
    ppa.assert_consistent(ppa.parse(ONE_SPLIT), dump(FINE))
    with pytest.raises(AssertionError, match=r"off by 0\.15"):
        ppa.assert_consistent(ppa.parse(ONE_SPLIT), dump(OFF))


def test_a_notebook_gets_names_as_text():
    spec, estimates = ppa.parse('split a { y, n }\ntarget "<i>t": probability'), dump(OFF.replace("t,", "<i>t,"))
    for each in (spec, ppa.check(spec, estimates), ppa.repair(spec, estimates), ppa.report(spec, estimates)):
        assert "lt;i&" in each._repr_html_()
        assert "<i>" not in each._repr_html_()
