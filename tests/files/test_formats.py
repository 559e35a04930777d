"""Every format and layout gives what the long CSV gives."""

import gzip
import json
import unicodedata
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from pytest import approx

import ppa_lang as ppa
from support import HEADER, ONE_SPLIT, dump, values

SPEC = """
split âge { young, NA }
split work { 01, "1.0" }
target rich: probability
target band: ordinal { low, high }
target pay: numeric
"""
WIDE = """work,âge,note,share,rich,band.low,band.high,pay.mean,pay.sd
All,Total,x,1,0.41,0.5,0.5,67500,20000
,young,,0.4,0.2,0.7,0.3,40000,9000
,NA,,0.6,0.5,0.4,0.6,80000,21000
01,young,y,0.1,0.123456789012,0.9,0.1,31000,8000
1.0,young,,0.3,0.25,0.6,0.4,45000,9500
"""


def long_rows():
    for row in pl.read_csv(WIDE.encode(), infer_schema=False).iter_rows(named=True):
        given = " & ".join(
            f"{split}={row[split]}" for split in ("âge", "work") if row[split] not in (None, "All", "Total")
        )
        yield "share", "", given, row["share"]
        for column in list(row)[4:]:
            yield column.partition(".")[0], given, column.partition(".")[2], row[column]


LONG = pl.DataFrame(list(long_rows()), HEADER.split(","), orient="row").with_columns(pl.col("value").cast(float))
CSV = LONG.with_columns(pl.col("given", "outcome").replace("", None)).write_csv().replace(".0\n", "\n")
EXPECTED = values(ppa.repair(ppa.parse(SPEC), LONG).estimates)


@pytest.fixture
def read(tmp_path):
    def from_file(content, name="d.csv", spec=SPEC, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return values(ppa.repair(ppa.parse(spec), tmp_path / name, **options).estimates)

    return from_file


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "csv.gz", "jsonl.gz", "XLSX"])
@pytest.mark.parametrize("wide", [False, True])
def test_round_trip(ending, wide, tmp_path, read):
    source = pl.read_csv(WIDE.encode(), infer_schema=False) if wide else LONG
    ppa.repair(ppa.parse(SPEC), source).write(tmp_path / f"out.{ending}")
    assert read(None, f"out.{ending}") == approx(EXPECTED, rel=1e-14, abs=1e-15)


def semicolons(text):
    return "\n".join(
        ";".join(cell.replace(".", ",") if cell[:2] == "0." else cell for cell in line.split(","))
        for line in text.split("\n")
    )


@pytest.mark.parametrize("clean", [CSV, WIDE], ids=["long", "wide"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", "\t"),
        semicolons,
        lambda text: "sep=;\n" + semicolons(text),
        lambda text: "Estimates, first round\n\nMade by:,us\n" + text.replace("\n", "\n\n,,,\n", 2),
        lambda text: text.replace(",", " , "),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace("0.41", "41 %").replace("67500", '"$67,500"').replace("80000", "80 000 €"),
        lambda text: text.replace("67500", '"67,500"'),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_they_are_saved(clean, saved, read):
    assert read(saved(clean)) == approx(EXPECTED)


def test_another_letter_case(read):
    assert list(read(WIDE.upper()).values()) == approx(list(EXPECTED.values()))


@pytest.mark.parametrize(
    ("typed", "mark", "number"), [("1,234", ",", 1.234), ("1,234", ".", 1234), ("1.234", ",", 1234)]
)
def test_an_ambiguous_number_names_the_option_that_settles_it(typed, mark, number, read):
    content = f"target;given;outcome;value\npay;;mean;{typed}\n" + "rich;;;0,5\n" * (mark == ",")
    with pytest.raises(ppa.DumpError, match=r"d\.csv:2: .*decimal="):
        read(content)
    assert read(content, decimal=mark)["pay", "", "mean"] == number


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(encoding, read):
    with pytest.raises(ppa.FileError, match="encoding="):
        read(CSV.encode(encoding))
    assert read(CSV.encode(encoding), encoding=encoding) == approx(EXPECTED)


@pytest.mark.parametrize(
    "content",
    [gzip.compress(b"x" * 99, mtime=0)[:-9], b"PAR1 no", b"PK\x03\x04 no", b"[1, 2]", b'[{"a": 1}', b"[]", b"\x00\x01"],
)
def test_a_damaged_file_is_named(content, read):
    with pytest.raises(ppa.PpaError, match=r"d\.csv"):
        read(content)


def test_a_workbook_with_a_title_percent_cells_and_several_sheets(tmp_path, read):
    with xlsxwriter.Workbook(tmp_path / "d.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Made-up figures")
        sheet, percent = book.add_worksheet("Data"), book.add_format({"num_format": "0%"})
        sheet.write(1, 1, "Estimates")
        for index, row in enumerate([LONG.columns, *LONG.rows()]):
            sheet.write_row(3 + index, 1, row, percent)
    with pytest.raises(ppa.FileError, match=r"`About` and `Data`\. Choose one with `sheet`"):
        read(None, "d.xlsx")
    assert read(None, "d.xlsx", sheet="data") == approx(EXPECTED, rel=1e-14, abs=1e-15)


def test_a_label_stays_text_in_a_workbook(tmp_path):
    names = ["=1+1", "{=2}", "http://x", "01"]
    frame = dump("; ".join(f"{name},t,,,0.5" for name in names), f"model,{HEADER}")
    ppa.repair(ppa.parse(ONE_SPLIT), frame).write(tmp_path / "out.xlsx")
    xml = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml and b"hyperlink" not in xml
    assert ppa.repair(ppa.parse(ONE_SPLIT), tmp_path / "out.xlsx").runs["model"].to_list() == names


def test_a_wide_file_comes_back_wide(command):
    assert command("repair", "s.ppa", "d.csv", "-o", "out.csv", s_ppa=SPEC, d_csv=WIDE).status == 0
    before, after = (pl.read_csv(name, infer_schema=False) for name in ("d.csv", "out.csv"))
    assert after.columns == before.columns and after[:, :3].equals(before[:, :3])
    assert float(after["rich"][0]) == approx(EXPECTED["rich", "", ""])
    assert command("repair", "s.ppa", "d.csv", "-o", "-", "--long").out.startswith(HEADER)


def test_a_wide_file_gets_the_known_shares_and_notes_unknown_columns():
    wide = pl.DataFrame({"a": [None, "y", "n"], "t": [0.7, 0.3, 0.5], "tt": [0.1, 0.2, 0.3]})
    result = ppa.repair(ppa.parse(ONE_SPLIT), wide, shares=dump("count,a=y,,1; count,a=n,,3"))
    assert (result.wide["share"].to_list(), result.reading.unused) == ([1, 0.25, 0.75], ["tt"])
    assert ppa.check(ppa.parse(ONE_SPLIT), result.wide, tolerance=1e-9).consistent


def entries(*rows):
    return [
        {
            "combination": [{"attribute_description": "Age", "value_description": branch}] if branch else [],
            "llm_answer_distribution": answer,
            "llm_prior": prior,
        }
        for branch, answer, prior in rows
    ]


AGE = 'split a { y as "under 30", n as "30 or over" }\n'


def test_the_papers_list(read, tmp_path):
    content = json.dumps(entries(("", 0.7, 1), ("under 30", 0.3, 0.4), ("30 or over", 0.5, 0.4)), indent=1)
    expected = values(
        ppa.repair(ppa.parse(ONE_SPLIT), dump("t,,,0.7; t,a=y,,0.3; t,a=n,,0.5; share,,,1; share,,a=y,0.5")).estimates
    )
    assert read(content, "d.json", AGE + "target t: probability") == approx(expected)
    assert (
        ppa.check(ppa.parse(AGE + "target t: probability"), tmp_path / "d.json")
        .checks["rows"][0][0]
        .endswith("d.json:3")
    )
    with pytest.raises(ppa.DumpError, match=r"TARGET\.json"):
        read(content, "d.json", AGE + "target t: probability\ntarget u: probability")
    with pytest.raises(ppa.DumpError, match="lacks `value_description`"):
        read(content.replace("value_description", "value"), "d.json", AGE + "target t: probability")


@pytest.mark.parametrize("prior", [0.5, 0.9])
def test_the_papers_questions_keep_their_own_priors(prior, tmp_path):
    questions = {
        key: {
            "answer_options": ["no", "yes"],
            "llm_estimates": entries(("", [0.3, 0.7], 1), ("y", [0.7, 0.3], share), ("n", [0.5, 0.5], 1 - share)),
        }
        for key, share in (("Q1", 0.5), ("Q2", prior))
    }
    (tmp_path / "d.json").write_text(json.dumps(questions))
    spec = ppa.parse(ppa.draft(tmp_path / "d.json"))
    assert spec.runs == (("question",) if prior != 0.5 else None)
    found = ppa.check(spec, tmp_path / "d.json").checks.filter(kind="split")["discrepancy"]
    assert found.to_list() == approx([0.3, 0.2 + 0.2 * prior])


POLL = """Made-up poll,,Total,Age,,Vote,
,,,18 - 34,35+,Red,Blue
Happy?,,,,,,
,Yes,55%,40%,65%,60%,60%
,No,45%,60%,35%,40%,40%
Own? (Select all that apply),,,,,,
,Car,56%,50%,60%,*,60%
,Bike,44%,50%,40%,-,40%
AMONG OWNERS: Red car?,,,,,,
,Yes,30%,10%,35%,,
,No,70%,90%,65%,,
"""
MARGINS = (
    "attribute,value,n,weighted_share\nage,18 - 34,9,0.4\nage,35+,91,0.6\nv,Red,1,0.4\nv,Blue,1,0.4\nv,None,1,0.2\n"
)


@pytest.mark.parametrize("stub", [1, 2])
def test_a_crosstab_from_init_to_repair(command, stub):
    poll = POLL if stub == 2 else "".join(line.replace(",", "", 1) for line in POLL.splitlines(True))
    command("--version", s_ppa=command("init", "p.csv", p_csv=poll, m_csv=MARGINS).out)
    assert "no problems" in command("lint", "s.ppa").out
    spec = ppa.load("s.ppa")
    assert [(target.kind, bool(target.within)) for target in spec.targets.values()] == [
        ("nominal", False),
        ("probability", False),
        ("nominal", True),
    ]
    # The voters do not cover everyone and the owners' shares are unknown: neither may count as a violation.
    assert command("check", "s.ppa", "p.csv", "--shares", "m.csv", "--tolerance", "1e-9").status == 0
    result = ppa.repair(spec, "p.csv", shares="m.csv")
    assert result.complete
    assert result.estimates["change"].abs().max() < 1e-12
    long = dump("Happy?,,Yes,0.55; Happy?,Age=18 - 34,Yes,0.4; Happy?,Age=35+,No,0.35")
    assert values(long.with_columns(pl.col("value").cast(float))).items() <= values(result.estimates).items()


def test_a_crosstabs_weighted_bases_are_its_counts(command):
    bases = ",Unweighted base,100,9,91,1,1\n,Weighted base,100,40,60,40,40\n"
    poll = (
        POLL.replace(",Yes,55%", bases + ",Yes,55%")
        .replace("AMONG OWNERS: ", "")
        .replace(",Yes,30%", ",Base,50,10,40,,\n,Yes,30%")
    )
    spec = ppa.parse(command("init", "p.csv", p_csv=poll).out)
    assert [len(spec.splits[name].branches) for name in ("Age", "Vote")] == [2, 3]
    assert ppa.check(spec, "p.csv", tolerance=1e-9).scores.filter(kind="split")["passed"].to_list() == [1, 2, 1]
    Path("s.ppa").write_text(spec.source.text.replace('within "asked Red car?"=yes', ""))
    assert "another base" in command("check", "s.ppa", "p.csv").err


def test_a_key_that_first_appears_late_in_json_lines_is_not_lost(read):
    lines = ['{"target": "t", "given": "", "value": 0.5}'] * 1500 + [
        '{"target": "t", "given": "", "value": 0.9, "model": "m"}'
    ]
    assert read("\n".join(lines), "d.jsonl", ONE_SPLIT) == {("t", "", ""): 0.9}


def test_thousands_dots_in_a_semicolon_file_are_ambiguous(read):
    with pytest.raises(ppa.DumpError, match="decimal="):
        read("âge;share;pay\nAll;100%;1.080\nyoung;40%;900\n")


def test_two_wide_rows_for_one_subgroup_are_refused(read):
    with pytest.raises(ppa.DumpError, match=r"d\.csv:4: this row names the same subgroup as line 2"):
        read("a,count,t\n,100,0.5\ny,40,0.2\n,10,0.9\n", spec=ONE_SPLIT)


@pytest.mark.parametrize("base", ["Base", "Unweighted base", "Base: all who answered"])
def test_the_question_with_the_smaller_base_is_the_filtered_one(command, base):
    head, answers = (
        ",,Total,Age,\n,,,Young,Old\n",
        ",Cable,52%,52%,52%\n,Net TV,48%,48%,48%\n,NET: any,100%,100%,100%\n",
    )
    poll = f"{head}First?,,,,\n,{base},500,400,100\n{answers}If it rained: which?,,,,\n,Base,1000,400,600\n{answers}"
    targets = ppa.parse(command("init", "p.csv", p_csv=poll).out).targets.values()
    assert [(each.entries, bool(each.within)) for each in targets] == [
        (("Cable", "Net TV"), True),
        (("Cable", "Net TV"), False),
    ]


def test_margins_lose_nothing_to_the_unlisted(read, tmp_path):
    spec, rows = "split a { y, n, unlisted }\ntarget t: probability", f"{HEADER}\nt,,,0.5\n"
    (tmp_path / "m.csv").write_text('attribute,value,count\na,y,"4,000"\na,n,"5,000"\na,other,"1,000"\n')
    assert read(rows, spec=spec, shares=tmp_path / "m.csv")["count", "a=unlisted", ""] == 1000
    (tmp_path / "m.csv").write_text("attribute,value,share\na,y,0.4\na,nn,0.6\n")
    with pytest.raises(ppa.DumpError, match="Did you mean `n`"):
        read(rows, spec=spec, shares=tmp_path / "m.csv")
