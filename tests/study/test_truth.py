"""References, alignment and suggested trees. The records and estimates here are made up."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, assert_consistent, dump, values

SPEC = """
attribute age: integer 0..99 from AGE
attribute job: { paid, unpaid } or missing
attribute pay: real default 0
weight from w
split a on age { young: < 30, old: else }
split j on job { paid: paid, other: else }
target rich: probability of pay > 10
target band: ordinal of pay { low: <= 10, high: else }
target earned: numeric of pay within j=paid
"""
RECORDS = "AGE,job,pay,w\n20,paid,10,1\n29,,,2\n30,paid,20,3\n70,unpaid,10.5,4\n"
DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the real data are not here")


def reference(tmp_path, records, spec=SPEC):
    (tmp_path / "r.csv").write_bytes(records.encode())
    return ppa.reference(ppa.parse(spec), tmp_path / "r.csv")


def test_true_figures_are_weighted_and_consistent(tmp_path):
    figures = reference(tmp_path, RECORDS)
    wanted = {
        ("rich", "", ""): 0.7,
        ("band", "j=other", "low"): 1 / 3,
        ("earned", "", "mean"): 17.5,
        ("earned", "", "sd"): 18.75**0.5,
        ("share", "", "a=young & j=other"): 0.2,
    }
    assert {key: values(figures)[key] for key in wanted} == approx(wanted)
    assert_consistent(ppa.parse(SPEC), figures)


def test_records_as_people_save_them(tmp_path):
    clean = reference(tmp_path, RECORDS)
    pl.read_csv(tmp_path / "r.csv").write_parquet(tmp_path / "r.parquet")
    assert ppa.reference(ppa.parse(SPEC), tmp_path / "r.parquet").equals(clean)
    assert ppa.reference(ppa.parse(SPEC), pl.read_csv(tmp_path / "r.csv")).equals(clean)
    for old, new in [
        ("\n", "\r\n"),
        ("AGE", "\ufeffage"),
        (",", ";"),
        (",", " , "),
        (",,,", ",NA,NA,"),
        ("\n", "\n\n"),
        (",paid", ",Paid"),
    ]:
        assert reference(tmp_path, RECORDS.replace(old, new)).equals(clean), new


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("120,paid,1,1", "in 2 records, `AGE` is outside the domain of `age`. In record 5 it is `120`"),
        ("20.5,paid,1,1", "it is `20.5`"),
        (",paid,1,1", "it is blank"),
        ("20,retired,1,1", "it is `retired`"),
        ("20,paid,lots,1", "it is `lots`"),
        ("20,paid,1,-1", "not a weight"),
    ],
)
def test_a_value_outside_its_domain_is_counted_and_shown(tmp_path, row, message):
    with pytest.raises(ppa.DumpError, match=message):
        reference(tmp_path, RECORDS + f"{row}\n" * 2)


def test_splits_and_targets_without_attributes_are_read_by_name(tmp_path):
    spec = "split a { y, n }\nsplit b within a=y { p, q }\ntarget t: probability\ntarget m: numeric"
    found = values(reference(tmp_path, "a,b,t,m\ny,p,1,1000000001\ny,q,0,1000000003\nn,,1,1000000002\n", spec))
    assert [found["t", "", ""], found["t", "a=y", ""], found["m", "a=y", "sd"]] == approx([2 / 3, 0.5, 1])
    for row in ("y,,1,1", "y,p,,1", "y,p,1,"):
        with pytest.raises(ppa.DumpError, match="is blank in some records"):
            reference(tmp_path, f"a,b,t,m\ny,p,1,1\n{row}\n", spec)


TRUTH = "t,,,0.3; t,a=y,,0.1; t,a=n,,0.5; share,,a=y,0.5"
GUESS = "t,,,0.5; t,a=y,,0.2; t,a=n,,0.5; share,,a=y,0.4"


def align(estimates, truth=None, **options):
    return ppa.align(ppa.parse(ONE_SPLIT), estimates, dump(TRUTH) if truth is None else truth, **options)


def labelled(column, **rows):
    return pl.concat([dump(text).with_columns(pl.lit(name).alias(column)) for name, text in rows.items()])


def test_each_figure_of_a_level():
    table = align(dump(GUESS)).table
    row = table.row(by_predicate=pl.col("method") == "aggregate", named=True)
    wanted = {
        "error": 0.08,
        "gain": 0.6,
        "true_shares_gain": 0.75,
        "share_error": 0.1,
        "subgroup_error": 0.05,
        "within": 0.17,
        "between": 0.04,
        "gain_low": None,
        "brier": None,
    }
    assert {name: row[name] for name in wanted} == approx(wanted)
    repairs = dict(table.filter(method="repair").select("trust", "error").rows())
    assert [repairs["root"], repairs["leaves"], repairs["equal"]] == approx([0.2, 0.08, 0.2 - 0.12 / 1.52], abs=1e-6)


def test_with_repeats_the_gain_of_the_mean_and_the_gain_by_sample_are_both_given():
    rest = "t,a=y,,0.35; t,a=n,,0.35; share,,a=y,0.5"
    table = align(labelled("sample", first=f"t,,,0.1; {rest}", second=f"t,,,0.52; {rest}")).table
    assert table.filter(method="aggregate")["gain", "sample_gain"].row(0) == approx((1 - 0.05 / 0.01, 1 - 0.05 / 0.21))


def test_a_crosstab_has_a_row_for_each_banner():
    spec = ppa.parse(TWO_SPLITS + "lattice main: a, b depth 1")
    guess = dump(f"{GUESS}; t,b=y,,0.2; t,b=n,,0.4; share,,b=y,0.5")
    table = ppa.align(spec, guess, dump(TRUTH)).table.filter(method="aggregate")
    assert dict(table.select("tree", "error").rows()) == approx({"by a": 0.08, "by b": 0})


def test_the_paper_s_truth_file_is_a_reference(tmp_path):
    options = [{"key": n, "answer_option": name, "probability": p} for n, name, p in [(2, "No", 0.7), (1, "Yes", 0.3)]]
    (tmp_path / "t.json").write_text(json.dumps({name: {"encoded_distribution": options} for name in ("Q1", "Q2")}))
    spec = ppa.parse("target Q1: nominal { Yes, No }")
    table = ppa.align(spec, dump("Q1,,Yes,0.4; Q1,,No,0.6"), tmp_path / "t.json").table
    assert table.filter(method="direct")["error"].item() == approx(0.1)


def test_invalid_rows_of_the_reference_can_be_skipped():
    truth = dump(f"{TRUTH}; t,a=maybe,,0.5")
    with pytest.raises(ppa.DumpError):
        align(dump(GUESS), truth)
    assert align(dump(GUESS), truth, skip_invalid=True).table.equals(align(dump(GUESS)).table)


def test_outcomes_are_scored_over_targets_and_impossible_ones_left_out():
    spec = ppa.parse(
        "target p: probability\ntarget q: probability\n"
        "target both: probability of p and q\ntarget then: probability of q given p\ntarget no: probability of not p"
    )
    guess = "p,,,0.5; q,,,0.4; both,,,0.2; then,,,0.4; no,,,0.5"
    truth = labelled("day", one="p,,,1; q,,,1", two="p,,,0; q,,,1; then,,,1", three="p,,,0; q,,,0; both,,,1")
    found = ppa.align(spec, labelled("day", one=guess, two=guess, three=guess), truth, by="day", pool=["day", "target"])
    row = found.table.row(by_predicate=pl.col("method") == "direct", named=True)
    # On the second day `p` fails, so `then` has no outcome.
    of_what_happened = np.array([0.5, 0.4, 0.2, 0.4, 0.5, 0.5, 0.4, 0.8, 0.5])
    assert (found.impossible, row["runs"]) == (1, 2)
    assert row["brier"] == approx(np.mean((1 - of_what_happened) ** 2))
    assert row["log_score"] == approx(np.mean(-np.log(of_what_happened)))
    assert row["brier_low"] < row["brier"] < row["brier_high"]
    one_day = ppa.align(spec, dump(guess), dump("p,,,1; q,,,1"), pool="target").table.row(0, named=True)
    assert 0.25 <= one_day["brier_low"] < one_day["brier_high"] <= 0.64


def test_a_reference_whose_run_column_has_another_name_is_refused():
    with pytest.raises(ppa.DumpError, match="`date` has the values of the dump's run column `day`"):
        align(labelled("day", one=GUESS, two=GUESS), labelled("date", one=TRUTH), by="day")


def test_no_direct_error_gives_no_gain():
    table = align(dump(GUESS.replace("t,,,0.5", "t,,,0.3"))).table
    assert table["gain"].null_count() == table.height


def test_samples_give_a_seeded_interval():
    estimates = labelled(
        "sample", **{str(each): GUESS.replace("t,,,0.5", f"t,,,{0.4 + each / 50}") for each in range(11)}
    )
    ends = [
        align(each).table.filter(method="aggregate").select("gain_low", "gain_high").row(0)
        for each in (estimates, estimates.drop("sample"))
    ]
    # The direct error's standard error is 0.0632 / √11.
    assert ends[0] == approx([1 - 0.08 / (0.2 + side * 1.645 * 0.01907) for side in (-1, 1)], abs=0.01)
    assert ends[0] == ends[1]


def test_outcomes_are_matched_by_run_and_scored():
    outcomes = dump("b,t,,,0; a,t,,,1", f"model,{HEADER}")
    found = align(labelled("model", a=GUESS, b=TRUTH, c=TRUTH), outcomes, pool="model")
    assert found.table.head(2).select("runs", "brier").rows() == [
        (2, approx((0.25 + 0.09) / 2)),
        (2, approx((0.62**2 + 0.09) / 2)),
    ]
    assert found.without_truth == 1


def test_win_rates_pair_runs_that_differ_in_one_column(command):
    both = [
        labelled("style", plain=one, micro=other).with_columns(q=q)
        for q, (one, other) in enumerate([(GUESS, TRUTH), (GUESS, GUESS)])
    ]
    words = "align", "s.ppa", "d.csv", "--reference", "r.csv", "--by", "style,q", "--compare", "style"
    files = {"s_ppa": ONE_SPLIT, "d_csv": pl.concat(both).write_csv(), "r_csv": dump(TRUTH).write_csv()}
    wins = json.loads(command(*words, "--format", "json", **files).out)["wins"]
    assert [(each["value"], each["win_rate"]) for each in wins if each["method"] == "direct"] == [
        ("micro", 0.75),
        ("plain", 0.25),
    ]
    assert "micro against plain  75.0%" in command(*words).out
    assert command(*words[:-2], "--format", "csv").out.startswith("style,q,target")


def test_a_suggested_tree_finds_a_planted_band_and_lints():
    random = np.random.default_rng(0)
    age, job = random.integers(0, 100, 4000), random.choice(["paid", "unpaid"], 4000)
    pay = 8 * ((age >= 31) & (age <= 68)) + 3 * (job == "paid") + random.normal(size=4000) / 10
    spec = ppa.parse(SPEC + "target m: numeric of pay")
    text = ppa.suggest(spec, pl.DataFrame({"AGE": age, "job": job, "pay": pay, "w": 1}), "m", 2)
    assert "on age { inside: 31..68, outside: else }" in text
    assert ppa.parse(text).structures[-1].splits == ("age_group", "job_group")


@needs_data
def test_the_census_sample():
    found = values(ppa.reference(DATA / "us_income/us_income.ppa", DATA / "acs/persons.csv"))
    wanted = values(pl.read_csv(DATA / "acs/persons_reference.csv").fill_null(""))
    assert {key: found[key] for key in wanted} == approx(wanted, rel=1e-9, abs=1e-9)


@needs_data
def test_the_forecasts():
    files = (DATA / "forecasts" / name for name in ("forecasts.ppa", "estimates.csv", "reference.csv"))
    assert ppa.align(*files, pool="model,question").table["brier"].head(3).round(4).to_list() == [
        0.1931,
        0.1805,
        0.1790,
    ]


def test_a_pooled_gain_agrees_with_the_errors_beside_it():
    estimates = labelled("model", whole=GUESS, no_direct=TRUTH.partition(";")[2], only_direct="t,,,0.9")
    rows = align(estimates, pool="model").table.head(2).select("runs", "error", "direct_error", "gain").rows()
    assert rows == [approx((2, 0.4, 0.4, None)), approx((1, 0.08, 0.2, 0.6))]


def test_a_constant_target_suggests_no_tree():
    with pytest.raises(ppa.DumpError, match="no split"):
        ppa.suggest(ppa.parse("attribute x: real\ntarget y: numeric"), pl.DataFrame({"x": range(7), "y": 0.7}), "y")


def test_two_columns_of_one_name_are_refused(tmp_path):
    with pytest.raises(ppa.DumpError, match="two columns"):
        reference(tmp_path, "a,t,t\ny,0,1\nn,1,0\n", ONE_SPLIT)
