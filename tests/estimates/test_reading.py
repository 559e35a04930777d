import json

import pandas as pd
import polars as pl
import pytest

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, TWO_SPLITS, check, distances, dump, values

ROWS = "t,,,0.7; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
CLEAN = f"{HEADER}\n" + ROWS.replace("; ", "\n") + "\n"
BANDS = "split a { y, n }\ntarget t: nominal { p, q, r }\n"
SPEC = ppa.parse(ONE_SPLIT)


def from_file(tmp_path, content, name="d.csv", spec=SPEC, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ppa.check(spec, tmp_path / name, **options)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n\n" + CLEAN.replace("\nshare", "\n\n,,,\nshare") + "\n\n",
        CLEAN.replace(",", " , ").replace("=", " = "),
        CLEAN.upper(),
        CLEAN.replace("0.7", "70%").replace("0.3", "3e-1").replace("t,,", "t,all,"),
        CLEAN + "share,,,1\nt,a=y,,NA\nt,a=n,,n/a\nt,,,null\nt,,,NaN\nt,,,\n",
        "".join(json.dumps(row) + "\n\n" for row in dump(ROWS).with_columns(pl.col("value").cast(float)).to_dicts()),
        "".join(json.dumps(row) + "\n" for row in [*dump(ROWS).to_dicts(), {"target": "t", "value": float("nan")}]),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert distances(from_file(tmp_path, content), "split") == {("", "a"): pytest.approx(0.3)}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (CLEAN + "t,a=y,,0,5\n", "d.csv:6: more cells"),
        (CLEAN + 't,"a=y,,0.5\n', "d.csv:6: a quote"),
        (CLEAN.encode() + b"t,a=\xe9,,0.5\n", "d.csv:6: this is not UTF-8"),
        (CLEAN.replace("given", "givn"), "Is `givn` meant to be `given`"),
        ("value," + CLEAN, "two columns"),
        ("", "empty"),
        (HEADER, "nothing to check"),
        ('{"target": "t"}\n{oops\n', "d.csv:2: this line is not JSON"),
        (f'note,{HEADER}\n"two\nlines",t,,,0.5\n\nx,t,a=y,,7\n', "d.csv:5: `7` is outside"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, content, says):
    with pytest.raises(ppa.PpaError, match=says):
        from_file(tmp_path, content)


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("t,a=y,,45", "percent=True"),
        ("t,a=y,,-0.1", "outside"),
        ("t,a=y,,145%", "outside 0% to 100%"),
        ("t,a=y,,inf", "not a number"),
        ("t,a=y,,half", "`half` is not a number"),
        ("tt,,,0.5", "Did you mean `t`"),
        ("t,a=yy,,0.5", "Did you mean `y`"),
        ("t,y,,0.5", "`a=y`"),
        ("t,a=y & a=n,,0.5", "cannot exist"),
        ("t,a=y,yes,0.5", "must be empty"),
        ("share,a=y,a=n,0.5", "cannot exist"),
        ("share,a=y,,0.5", "must be 1"),
        ("count,a=y,,-3", "negative"),
        ("m,,variance,-1", "negative"),
        ("m,,,1", "needs an `outcome`"),
        ("w,a=n,,0.5", "only asked within"),
    ],
)
def test_an_invalid_row(row, says):
    spec = ONE_SPLIT + "target m: numeric\ntarget w: probability within a=y"
    with pytest.raises(ppa.DumpError, match=says) as raised:
        check(spec, f"{ROWS}; {row}")
    assert raised.value.rows["line"].to_list() == [4]
    report = check(spec, f"{ROWS}; {row}", skip_invalid=True)
    assert (report.reading.invalid, distances(report, "split")) == (1, {("", "a"): pytest.approx(0.3)})


def test_all_invalid_rows_are_reported_at_once():
    with pytest.raises(ppa.DumpError) as raised:
        check(
            BANDS,
            "t,,p,0.9; t,,q,0.9; t,,r,0.9; t,a=z,p,1; share,,a=y,0; share,,a=n,0; t,a=y,p,0; t,a=y,q,0; t,a=y,r,0",
        )
    assert raised.value.rows.height == 9


def test_percent_reads_bare_numbers_only():
    report = check(ONE_SPLIT, "t,,,70; t,a=y,,30%; t,a=n,,50; share,,a=y,50", percent=True)
    assert distances(report, "split") == {("", "a"): pytest.approx(0.3)}


def test_exact_names_come_first_and_ambiguous_ones_are_refused():
    spec = "split a { No, NO }\ntarget t: probability"
    assert check(spec, "t,,,0.3; t,a=No,,0.1; t,a=NO,,0.5; share,,a=No,0.5").consistent
    with pytest.raises(ppa.DumpError, match="could be `No` or `NO`"):
        check(spec, "t,a=no,,0.1")


def test_quoted_names(tmp_path):
    spec = ppa.parse('split "a b" { "R&D", ">=5" }\ntarget t: probability')
    content = f'{HEADER}\nt,,,0.3\nt,a b="R&D",,0.1\nt,a b=>=5,,0.5\nshare,,"""a b"" = ""R&D""",0.5\n'
    assert from_file(tmp_path, content, spec=spec).consistent


def test_one_absent_outcome_is_filled_and_several_are_not_guessed():
    report = check(BANDS, "t,,p,0.2; t,,q,0.3; t,a=y,p,1; t,a=n,p,0.4; share,,a=y,0.5")
    assert values(report.filled) == {
        ("t", "", "r"): 0.5,
        ("t", "a=y", "q"): 0,
        ("t", "a=y", "r"): 0,
        ("share", "", "a=n"): 0.5,
    }
    assert report.reading.incomplete == 1
    assert report.skipped == {"a child has no estimate": 1}


def test_each_sample_is_normalised_before_they_are_averaged():
    rows = "1,t,,,0.5; 1,t,a=y,,1; 1,t,a=n,,0; 1,share,,a=y,0.2; 1,share,,a=n,0.6; 2,share,,a=y,0.6; 2,share,,a=n,0.6"
    report = check(ONE_SPLIT, rows, f"sample,{HEADER}")
    assert distances(report, "split") == {("", "a"): pytest.approx(0.125)}
    assert distances(report, "sum", "share") == {("", "a"): pytest.approx(0.2)}


def test_a_level_with_an_undivided_subgroup_is_normalised_as_one():
    spec = "split a { y, n }\nsplit b within a=y { y, n }\ntarget t: probability"
    rows = "t,,,0.2; t,a=y,,0.3; t,a=n,,0; share,,a=y & b=y,0.3; share,,a=y & b=n,0.5; share,,a=n,0.4"
    report = check(spec, rows)
    assert distances(report, "split")["", "a"] == pytest.approx(0)
    assert report.filled.is_empty()


def test_an_sd_is_averaged_as_an_sd():
    rows = "t,,sd,2; t,,sd,4; t,a=y,variance,9; t,a=n,sd,3; share,,a=y,0.5"
    report = check("split a { y, n }\ntarget t: numeric", rows)
    assert (distances(report, "contraction"), report.reading.repeats) == ({("", "a"): 0}, 1)


def test_runs_are_never_averaged_silently():
    header, rows = (
        f"model,country,{HEADER}",
        "; ".join(f"m,{land},{row}" for land in ("01", "1") for row in ROWS.split("; ")),
    )
    with pytest.raises(ppa.DumpError, match=r'by="model,country".*ignore="country"'):
        check(ONE_SPLIT, rows, header)
    assert check(ONE_SPLIT, rows, header, by="country").runs["country"].to_list() == ["01", "1"]
    assert check(ONE_SPLIT, rows, header, ignore="country").reading.repeats == 4
    with pytest.raises(ppa.DumpError, match="`land` is not one of its columns"):
        check(ONE_SPLIT + "runs land", rows, header)


def test_the_file_counts_as_a_column():
    with pytest.raises(ppa.DumpError, match='by="file"'):
        ppa.check(SPEC, [dump(ROWS), dump(ROWS)])
    assert ppa.check(SPEC, [dump(ROWS), dump(ROWS)], by="file").reading.runs == 2
    assert ppa.check(SPEC, [dump(ROWS)[:2], dump(ROWS)[2:]]).violated == 1


def test_json_runs_stay_as_typed(tmp_path):
    lines = [
        json.dumps(row)[:-1] + f', "model": {model}}}\n' for model in ("1.1", "1.10") for row in dump(ROWS).to_dicts()
    ]
    assert from_file(tmp_path, "".join(lines), "d.jsonl").runs["model"].to_list() == ["1.1", "1.10"]


def test_frames_with_numbers_for_outcomes():
    spec = ppa.parse("split a { y, n }\ntarget t: ordinal 1..2")
    columns = {
        "target": ["t"] * 3 + ["count"] * 2,
        "given": [None, "a=y", "a=n", "a=y", "a=n"],
        "outcome": [1, 1, 1, None, None],
        "value": [0.7, 0.3, 0.5, 5, 5],
    }
    for frame in (pd.DataFrame(columns), pd.DataFrame(columns).set_index("target"), pl.DataFrame(columns).lazy()):
        assert distances(ppa.check(spec, frame), "split") == {("", "a"): pytest.approx(0.3)}
    with pytest.raises(ppa.OptionError):
        ppa.check(spec, 3)


@pytest.mark.parametrize(
    "counts",
    [
        "count,a=y,,100; count,a=n,,300",
        "count,,,400; count,a=y,,100",
        "count,a=y & b=y,,40; count,a=y & b=n,,60; count,a=n,,300",
    ],
)
@pytest.mark.parametrize("structure", ["", "lattice l: a, b depth 1"])
def test_counts_give_shares(counts, structure):
    report = check(TWO_SPLITS + structure, f"t,,,0.35; t,a=y,,0.2; t,a=n,,0.4; {counts}")
    assert distances(report, "split")["", "a"] == pytest.approx(0)


def test_counts_inside_one_subgroup_give_shares_of_it():
    report = check(
        TWO_SPLITS, "t,a=y,,0.35; t,a=y & b=y,,0.2; t,a=y & b=n,,0.4; count,a=y & b=y,,1; count,a=y & b=n,,3"
    )
    assert distances(report, "split")["a=y", "b"] == pytest.approx(0)


def test_counts_that_do_not_add_up_are_a_violation():
    report = check(ONE_SPLIT, "count,,,500; count,a=y,,100; count,a=n,,300")
    assert distances(report, "share", "share") == {("", "a"): pytest.approx(0.2 - 1.5 / 500)}


def test_known_shares_replace_the_dumps_own_in_every_run():
    rows = "; ".join(f"{model},{row}" for model in "uv" for row in ROWS.split("; "))
    report = check(ONE_SPLIT, rows, f"model,{HEADER}", shares=dump("count,a=y,,3; count,a=n,,1; t,,,0.1"))
    assert report.checks.filter(kind="split")["discrepancy"].to_list() == pytest.approx([0.35, 0.35])
    assert report.reading.replaced == 2


def test_known_shares_with_run_columns_serve_their_own_runs():
    header, rows = f"model,{HEADER}", "; ".join(f"{model},{row}" for model in "uv" for row in ROWS.split("; "))
    report = check(ONE_SPLIT, rows, header, shares=dump("u,share,,a=y,1; v,share,,a=y,0", header))
    assert report.checks.filter(kind="split")["discrepancy"].to_list() == pytest.approx([0.4, 0.2])
    with pytest.raises(ppa.DumpError, match="no shares for the run `model=v`"):
        check(ONE_SPLIT, rows, header, shares=dump("u,share,,a=y,1", header))


def test_an_estimate_that_nothing_reaches_is_reported():
    report = check(TWO_SPLITS + "tree m: a", f"{ROWS}; t,b=y,,0.9")
    assert report.unreached.select("target", "given", "row").rows() == [("t", "b=y", "<frame>:4")]


def test_a_census_of_another_country_is_refused():
    header, rows = f"country,{HEADER}", "; ".join(f"DE,{row}" for row in ROWS.split("; "))
    with pytest.raises(ppa.DumpError, match="no shares for the run `country=DE`"):
        check(ONE_SPLIT, rows, header, by="country", shares=dump("FR,share,,a=y,1", header))


@pytest.mark.parametrize(("marks", "r"), [("1122", 0.2), ("1234", 0.4 / 1.3)])
def test_an_ignored_column_numbers_samples_only_if_it_has_one_value_for_each(marks, r):
    rows = "; ".join(f"{mark},t,,{row}" for mark, row in zip(marks, ["p,0.8", "q,0.2", "p,0.6", "r,0.4"]))
    result = ppa.repair(ppa.parse(BANDS), dump(rows, f"seed,{HEADER}"), ignore="seed")
    assert values(result.estimates)["t", "", "r"] == pytest.approx(r)


def test_pandas_frames_as_they_come():
    frame = pd.DataFrame(dump(ROWS).to_dicts()).assign(model="m", meta=[{"a": 1}] * 4).set_index("model", drop=False)
    assert ppa.check(SPEC, frame).violated == 1
    with pytest.raises(ppa.OptionError):
        ppa.check(SPEC, frame["value"])
    assert check("split a { y, n }\ntarget t: ordinal 1..2", "t,,1.0,0.5; t,,2.0,0.5").consistent


def test_a_run_with_no_valid_row_is_named():
    rows = "; ".join(f"u,{row}" for row in ROWS.split("; ")) + "; v,t,,,45"
    reading = check(ONE_SPLIT, rows, f"model,{HEADER}", skip_invalid=True).reading
    assert (reading.runs, reading.silent_runs) == (1, [1])


def test_a_percentage_among_plain_means_is_ambiguous():
    spec = "split a { y, n }\ntarget t: numeric"
    assert check(spec, "t,,mean,45%; t,a=y,mean,0.4; t,a=n,mean,50%; share,,a=y,0.5").consistent
    with pytest.raises(ppa.DumpError, match="without the sign"):
        check(spec, "t,,mean,45%; t,a=y,mean,40")
