"""Survey records as people save them. All are made up."""

import statistics

import pandas as pd
import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import values

SPEC = ppa.parse("weight from w\nsplit g { a, b }\ntarget y: numeric")
CSV = "g,y,w\na,1.5,1.125\na,1234.5,0.375\nb,3,1.5\n"
MEAN = (1.5 * 1.125 + 1234.5 * 0.375) / 1.5


@pytest.mark.parametrize("copies", [1, 40_000])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeffA survey\n\n" + CSV,
        CSV.replace(",", ";").replace(".", ","),
        "Survey;;\n" + CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CSV.replace("1234.5", '"1,234.5"'),
    ],
)
def test_titles_and_decimal_commas(content, copies, tmp_path):
    head, _, rows = content.partition("w\n")
    (path := tmp_path / "r.csv").write_text(f"{head}w\n{rows * copies}", encoding="utf-8")
    found = values(ppa.reference(SPEC, path))
    assert (found["y", "g=a", "mean"], found["share", "", "g=a"]) == approx((MEAN, 0.5))


def test_a_workbook_and_a_number_that_could_be_two(tmp_path):
    pl.read_csv(CSV.encode()).write_excel(path := tmp_path / "r.xlsx")
    assert values(ppa.reference(SPEC, path))["y", "g=a", "mean"] == approx(MEAN)
    (path := tmp_path / "r.csv").write_text("g;y;w\na;1.500;1\n")
    with pytest.raises(ppa.DumpError, match="decimal="):
        ppa.reference(SPEC, path)
    assert values(ppa.reference(SPEC, path, decimal=","))["y", "", "mean"] == 1500


@pytest.mark.parametrize(("near", "far"), [(1, 1e8), (1e9, 1), (1e9, 1e9), (0, 0)])
def test_a_small_sd_survives_large_values_anywhere(near, far):
    a, b = [near + 0.1, near + 0.3], [far, 1.2 * far]
    found = values(ppa.reference(SPEC, pl.DataFrame({"g": [*"aabb"], "y": [*a, *map(float, b)], "w": 1})))
    expected = [statistics.pstdev(each) for each in (a, b, a + b)]
    assert [found["y", given, "sd"] for given in ("g=a", "g=b", "")] == approx(expected, rel=1e-9)


@pytest.mark.parametrize("branches", ["true, false", "yes, no", "1, 0"])
@pytest.mark.parametrize("form", ["polars", "pandas", "csv"])
def test_boolean_columns(branches, form, tmp_path):
    columns = {"g": [True, True, False, True], "t": [True, False, False, False], "m": [True, True, True, False]}
    pd.DataFrame(columns).to_csv(path := tmp_path / "r.csv", index=False)
    records = {"polars": pl.DataFrame(columns), "pandas": pd.DataFrame(columns), "csv": path}[form]
    found = values(
        ppa.reference(ppa.parse(f"split g {{ {branches} }}\ntarget t: probability\ntarget m: numeric"), records)
    )
    first = f"g={branches.partition(',')[0]}"
    assert (found["t", first, ""], found["m", "", "mean"], found["share", "", first]) == approx((1 / 3, 0.75, 0.75))


def test_a_single_precision_tenth_is_not_above_a_tenth():
    spec = ppa.parse("attribute x: real\ntarget t: probability of x > 0.1")
    for records in (
        pl.DataFrame({"x": [0.1, 0.2]}, {"x": pl.Float32}),
        pd.DataFrame({"x": [0.1, 0.2]}, dtype="float32"),
    ):
        assert values(ppa.reference(spec, records))["t", "", ""] == 0.5


@pytest.mark.parametrize("version", [114, 118, "SPSS"])
def test_another_programs_file_is_named(version, tmp_path):
    (path := tmp_path / "r").write_bytes(b"$FL2@(#) IBM SPSS STATISTICS")
    if version != "SPSS":
        pd.DataFrame({"g": ["a"]}).to_stata(path, version=version)
    with pytest.raises(ppa.FileError, match="SPSS" if version == "SPSS" else "Stata"):
        ppa.reference(SPEC, path)


def test_a_column_that_is_there_twice_is_refused_in_any_letter_case(tmp_path):
    (path := tmp_path / "r.csv").write_text("x,x,g,Y,Y,w\n1,2,a,3,4,1\n")
    with pytest.raises(ppa.DumpError, match="two columns are called `Y`"):
        ppa.reference(SPEC, path)
