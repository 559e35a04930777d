"""A workbook's cells have types, which are not text to parse again."""

import zipfile

import openpyxl
import polars as pl
import pytest
import xlsxwriter

import ppa_lang as ppa
from support import values

SPEC = ppa.parse("split a { x, y }\nsplit b { u, v }\ntarget t: probability\ntarget m: numeric")


def book(path, rows, change=lambda sheet: None):
    made = openpyxl.Workbook()
    for row in rows:
        made.active.append(row)
    change(made.active)
    made.save(path := path / "d.xlsx")
    return path


def read(path, **options):
    shares = pl.DataFrame({"a": [*"xxyy"], "b": [*"uvuv"], "share": 0.25})
    rows = ppa.repair(SPEC, path, shares=shares, **options).estimates.filter(pl.col("target") != "share")
    return {key[:2]: value for key, value in values(rows.with_columns(value="elicited")).items()}


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_a_number_cell_has_one_reading(decimal, tmp_path):
    path = book(tmp_path, [["a", "m"], ["x", 2.125], ["y", -123.456], [None, 1234.567]])
    assert list(read(path, decimal=decimal).values()) == [2.125, -123.456, 1234.567]


def test_number_cells_do_not_settle_typed_text(tmp_path):
    with pytest.raises(ppa.DumpError, match="`1,234` could have a decimal mark"):
        read(book(tmp_path, [["a", "m"], ["x", 2.5], ["y", "1,234"]]))


@pytest.mark.parametrize(("style", "figure"), [("0%", 0.3), ("0.0%;-0.0%", 0.3), ('0.0"%"', 0.003), ("0.00", 0.003)])
def test_a_cell_that_is_shown_in_percent_is_not_divided_again(style, figure, tmp_path):
    path = book(tmp_path, [["a", "t"], ["x", 0.3], ["y", 40]], lambda s: setattr(s["B2"], "number_format", style))
    assert read(path, percent=True) == {("t", "a=x"): figure, ("t", "a=y"): 0.4}


@pytest.mark.parametrize(
    ("cell", "says"), [("#DIV/0!", "`#DIV/0!` is a spreadsheet's error"), ("=0.9*1", "B3` is a formula that was never")]
)
def test_a_cell_without_a_result_is_invalid(cell, says, tmp_path):
    with pytest.raises(ppa.DumpError, match=says):
        read(book(tmp_path, [["a", "t"], ["x", 0.3], ["y", cell]]))
    assert read(book(tmp_path, [["a", "t", "note"], ["x", 0.3, cell]])) == {("t", "a=x"): 0.3}


def test_the_zero_that_stands_for_an_uncomputed_formula(tmp_path):
    for result in (0, 0.9):
        with xlsxwriter.Workbook(tmp_path / f"{result}.xlsx") as made:
            (sheet := made.add_worksheet()).write_column(0, 0, ["t"])
            sheet.write_formula(1, 0, "=0.9*1", value=result)
    assert read(tmp_path / "0.9.xlsx") == {("t", ""): 0.9}
    with pytest.raises(ppa.DumpError, match="A2` is a formula"):
        read(tmp_path / "0.xlsx")


def test_a_merged_cell_holds_for_all_its_rows_and_a_hidden_sheet_is_passed_over(tmp_path):
    def change(sheet):
        sheet.merge_cells("A1:C1"), sheet.merge_cells("A3:A4")
        hidden = sheet.parent.create_sheet("lookup", 0)
        hidden["A1"], hidden.sheet_state = "x", "hidden"

    path = book(tmp_path, [["A title"], ["a", "b", "t"], ["x", "u", 0.3], [None, "v", 0.2]], change)
    assert read(path) == {("t", "a=x & b=u"): 0.3, ("t", "a=x & b=v"): 0.2}


def test_an_open_document_has_the_same_types(tmp_path):
    def text(word, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{word}</text:p></table:table-cell>'

    def number(kind, value):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}"/>'

    rows = [
        text("a") + text("b") + text("t"),
        text("x", 'table:number-rows-spanned="2"') + text("u") + number("percentage", 0.3),
        "<table:covered-table-cell/>" + text("v") + number("float", 20),
    ]
    names = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    body = f'<office:spreadsheet><table:table table:name="s">{table}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path := tmp_path / "d.ods", "w") as made:
        made.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        made.writestr("META-INF/manifest.xml", "<manifest/>")
        made.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body>{body}</office:body></office:document-content>",
        )
    assert read(path, percent=True) == {("t", "a=x & b=u"): 0.3, ("t", "a=x & b=v"): 0.2}


def test_parquet_text_that_is_stored_as_binary(tmp_path):
    pl.DataFrame({"target": [b"t"], "given": [b"a=x"], "value": [b"30%"]}).write_parquet(path := tmp_path / "d.parquet")
    assert read(path) == {("t", "a=x"): 0.3}
