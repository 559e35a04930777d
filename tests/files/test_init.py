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
    assert (list(spec.splits), list(spec.targets), spec.runs) == (["age", "smoker"], ["p"], ("temperature",))


def drafted(command, content, *options):
    """The draft, which `check` must take."""
    done = command("init", "d.csv", *options, d_csv=content)
    assert done.status == 0, done.err
    return ppa.parse(done.out), ppa.check(ppa.parse(done.out), "d.csv"), done


def test_a_run_column_is_no_split(command):
    table = "year,sex,poor\n2020,Both,0.2\n2020,m,0.1\n2020,f,0.3\n2021,Both,0.6\n2021,m,0.2\n2021,f,0.4\n"
    spec, report, _ = drafted(command, table, "--by", "year")
    assert (list(spec.splits), spec.runs, spec.everyone) == (["sex"], ("year",), ("Both",))
    assert report.checks.filter(status="violated")["year"].to_list() == ["2021"]


@pytest.mark.parametrize(
    "table",
    [
        "target,given,value\ncount,,1000\ncount,party=d,400\ncount,party=r,400\nt,,0.5\nt,party=d,0.6\nt,party=r,0.4\n",
        "party,n_persons,t\nAll parties,1000,0.5\nd,400,0.6\nr,400,0.4\n",
    ],
)
def test_counts_that_fall_short_are_not_inflated(table, command):
    spec, report, _ = drafted(command, table)
    assert report.consistent and ppa.repair(spec, "d.csv").estimates["change"].abs().max() == 0


def test_what_cannot_be_told_is_left_to_fill_in(command):
    table = "team_id,sex,n,median_pay,mean_pay\n7,All,90,500,600\n7,m,40,520,650\n7,f,50,480,560\n"
    spec, _, done = drafted(command, table)
    assert list(spec.targets) == ["mean_pay"] and "# column n: count\n# column median_pay: ..." in done.out


def test_a_draft_that_would_test_nothing_says_so(command):
    spec, _, done = drafted(command, "PU,PUc,Pc\n0.1,0.2,0.5\n0.1,0.2,0.5\n0.3,0.2,0.4\n")
    assert spec.runs == ("row",) and "would test nothing" in done.err and "# column PUc: ..." in done.out


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("age,f,m,All\nyoung,10,20,30\nold,30,40,90\nAll,40,60,100\n", "share"),
        ("age,f,m,All\nyoung,0.1,0.2,0.15\nold,0.3,0.4,0.9\nAll,0.2,0.3,0.25\n", "hull"),
        ("age,Yes,No,Total\nyoung,10,90,100\nold,30,70,100\nAll,50,50,100\n", "hull"),
        (",Dem,,,Rep,,\nteam,f,m,Total,f,m,Total\nA,10,20,30,5,5,10\nB,10,20,50,5,6,11\nC,1,2,3,4,5,9\n", "share"),
        ("sex,share,likes\nAll,100,70\nm,50,30\nf,50,50\n", "split"),
        ("target,given,value\nt,,70\nt,sex=m,30\nt,sex=f,50\n", "hull"),
        ("target,sex,value\nt,All,0.7\nt,m,0.3\nt,f,0.5\n", "hull"),
        ("who,p\nall,0.7\nsex=m,0.3\nsex=f,0.5\n", "hull"),
        ("target,given,value,at\nt,,0.7,1\nt,,0.8,2\nt,sex=m,0.3,3\nt,sex=f,0.5,4\n", "hull"),
    ],
)
def test_a_draft_finds_a_tables_fault_with_no_option(table, kind, command):
    assert kind in drafted(command, table)[1].checks.filter(status="violated")["kind"]


def test_no_draft_is_printed_that_check_would_refuse(command):
    table = "target,given,value\nt,,0.7\nt,sex=m,most\nt,sex=f,0.5\n"
    done = command("init", "-", stdin=table)
    assert (done.status, done.out) == (2, "") and "`most` is not a number" in done.err
    assert "split sex { m, f }" in command("init", "-", "--skip-invalid", stdin=table).out


@pytest.mark.parametrize(
    "table",
    [
        "Age,Frequency,Percent\nyoung,300,30\nold,700,70\nTotal,1000,100\n",
        "vote,Men,Women,All\nLeft,40%,50%,45%\nRight,60%,50%,55%\nTotal,100%,100%,100%\n",
        "age,f,m,All\nyoung,0.1,0.2,0.3\nold,0.3,0.4,0.7\nAll,0.4,0.6,1\n",
        "Region,Sex,count\nN,f,10\nN,m,20\nN Total,,30\nS,f,5\nS,m,6\nS Total,,11\nGrand Total,,41\n",
        "Region,Sales\nN,400.5\nS,600.25\nTotal,1000.75\n",
        "Region,2021,2022\nN,400,410\nS,600,620\nTotal,1000,1030\n",
        ",,mean,std,count\n,,pay,pay,pay\nage,sex,,,\ny,f,4,1,5\ny,m,4,1,5\ny,All,4,1,10\n",
        ",,Total,Sex,\n,,,m,f\nQ,Base,100,40,60\n,Yes,56,20,36\n,No,44,20,24\n",
        ",,Total,Sex,\n,,,m,f\nQ,Base,1000,400,600\n,Yes,560,200,360\n,,56%,50%,60%\n,No,440,200,240\n,,44%,50%,40%\n",
        ",Total,Sex,\n,,m,f\nBase,1000,400,600\n,%,%,%\nQ,,,\nYes,56,50,60\nNo,44,50,40\nMean,1.4,9,9\n",
    ],
)
def test_a_correct_table_is_drafted_as_consistent(table, command):
    assert drafted(command, table)[1].consistent


def test_an_sd_is_drafted_beside_its_mean(command):
    spec, report, _ = drafted(command, "sex,count,pay_mean,pay_std\nAll,10,150,10\nf,5,100,10\nm,5,200,10\n")
    assert list(spec.targets) == ["pay_mean"] and report.checks.filter(status="violated")["kind"][0] == "variance"


def test_a_draft_that_fails_most_checks_says_that_it_may_be_wrong(command):
    assert "may misread" in drafted(command, "sector,employed\nAll,900\nfarms,100\nmines,50\n")[2].err
