"""The API shows itself: signatures, docstrings, errors and notebooks."""

import doctest
import inspect
import io
import re
import typing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mock_server import with_noise

import ppa_lang as ppa
from support import ONE_SPLIT, dump

PUBLIC = {name: getattr(ppa, name) for name in ppa.__all__}
FUNCTIONS = [name for name, each in PUBLIC.items() if inspect.isfunction(each)]
RESULTS = [name for name, each in PUBLIC.items() if inspect.isclass(each) and not issubclass(each, Exception)]
SPEC = ppa.parse(ONE_SPLIT)
ROWS = "t,,,0.7; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
READERS = {
    "check": lambda rows, **options: ppa.check(SPEC, rows, **options),
    "assert_consistent": lambda rows, **options: ppa.assert_consistent(SPEC, rows, **options),
    "repair": lambda rows, **options: ppa.repair(SPEC, rows, **options),
    "diagnose": lambda rows, **options: ppa.diagnose(SPEC, rows, **options),
    "bounds": lambda rows, **options: ppa.bounds(SPEC, rows, "t", "all", **options),
    "score": lambda rows, **options: ppa.score(SPEC, rows, **options),
    "report": lambda rows, **options: ppa.report(SPEC, rows, **options),
    "align": lambda rows, **options: ppa.align(SPEC, rows, dump("t,,,0.4"), **options),
    "draft": ppa.draft,
}
READING = {
    "shares": "census.csv",
    "by": ("model",),
    "ignore": ("seed",),
    "percent": True,
    "average": "median",
    "noise": True,
    "skip_invalid": True,
    "sheet": "second",
    "encoding": "cp1252",
    "decimal": ",",
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_in_the_signature_with_its_type(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert all(each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters.values())
    assert typing.get_type_hints(PUBLIC[name]).keys() == {*parameters, "return"}


def test_a_keyword_has_one_default_in_every_function():
    defaults = {}
    for name in FUNCTIONS:
        for keyword, parameter in inspect.signature(PUBLIC[name]).parameters.items():
            if parameter.kind == parameter.KEYWORD_ONLY:
                assert defaults.setdefault(keyword, parameter.default) == parameter.default, (name, keyword)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("keyword", READING)
def test_each_keyword_of_reading_reaches_the_reader_under_its_own_name(name, keyword, monkeypatch):
    def stop(options):
        raise StopIteration(options)

    monkeypatch.setattr("ppa_lang.files.read_options.ReadOptions.__post_init__", stop)
    with pytest.raises(StopIteration) as stopped:
        READERS[name](dump(ROWS), **{keyword: READING[keyword]})
    assert [each for each in READING if getattr(stopped.value.value, each) == READING[each]] == [keyword]


@pytest.mark.parametrize("name", [*FUNCTIONS, *RESULTS])
def test_each_docstring_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"ppa": ppa}, name, None, 0)
    assert test.examples and not doctest.DocTestRunner().run(test).failed


def test_the_example_of_the_package_runs():
    failed, attempted = doctest.testmod(ppa)
    assert attempted and not failed


@pytest.fixture
def results(server, tmp_path):
    server.answer, hostile = with_noise, "<script>"
    rows = dump(ROWS).with_columns(pl.lit(hostile).alias(hostile))
    return [
        ppa.parse(f'target "{hostile}": probability'),
        ppa.parse(f'attribute "{hostile}": integer 0..9\n{ONE_SPLIT}').warnings[0],
        *(READERS[name](rows, by=hostile) for name in ("check", "repair", "diagnose", "bounds", "score", "align")),
        READERS["report"](rows, by=hostile),
        ppa.plan(SPEC, run={"place": hostile}),
        ppa.elicit(SPEC, hostile, tmp_path / "log.jsonl"),
    ]


def test_every_result_shows_in_a_notebook_with_its_text_escaped(results):
    assert {type(each).__name__ for each in results} == {*RESULTS} - {"Example"}
    for each in results:
        shown = each._repr_html_()
        assert ("&lt;script&gt;" in shown or shown.startswith("<iframe")) and "<script" not in shown
        assert re.fullmatch(f"<{type(each).__name__}\\b.*>", repr(each))


def test_results_show_only_documented_members(results):
    for each in (each for each in results if not hasattr(each, "__dataclass_fields__")):
        for name in (name for name in dir(each) if not name.startswith("_")):
            assert getattr(type(each), name).__doc__ and not name.endswith("_rows"), (each, name)


def test_printing_a_result_gives_the_text_of_its_command(command):
    done = command("check", "s.ppa", "d.csv", s_ppa=ONE_SPLIT, d_csv=dump(ROWS).write_csv())
    assert done.out.startswith(f"{ppa.check('s.ppa', 'd.csv')}\n\nNext\n")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: ppa.check(SPEC, dump("t,,,45")), ["`skip_invalid=True`", "`percent=True`"]),
        (lambda: ppa.check(SPEC, dump("t,,,0.1,x; t,,,0.2,y", "target,given,outcome,value,c")), ['`by="c"`']),
        (lambda: ppa.check(SPEC, dump(ROWS), pool="model"), ["`pool`", "`by`"]),
        (lambda: ppa.check(SPEC, dump(ROWS), tolerance="2%"), ["`tolerance` must be a number"]),
        (lambda: ppa.check(ONE_SPLIT, dump(ROWS)), ["`ppa.parse`"]),
        (lambda: ppa.repair(SPEC, dump(ROWS), distance="log", trust="root"), ['`distance="log"`', "`trust`"]),
        (lambda: ppa.bounds(SPEC, dump(ROWS), "u"), ["`target`"]),
        (lambda: ppa.plan(SPEC, shares_by="tree"), ["`shares_by`"]),
        (lambda: ppa.check(dump(ROWS), SPEC), ["path", "DataFrame"]),
        (lambda: ppa.parse(ppa.example("tennis").spec), ["`ppa.load`"]),
        (lambda: ppa.bounds(SPEC, dump(ROWS), "t", {"a": "y"}), ["`given`", "age=young"]),
        (lambda: ppa.repair(SPEC, dump(ROWS), decimals=1.5), ["`decimals`"]),
        (lambda: ppa.plan(SPEC, run="country=France"), ["`run`", '{"country"']),
        (lambda: ppa.elicit(SPEC, "m", "log.jsonl", price="2,8", dry_run=True), ["`price`", "(2, 8)"]),
        (lambda: ppa.check(SPEC, dump(ROWS), tolerance=True), ["`tolerance`", "True"]),
        (lambda: ppa.check(SPEC, dump(ROWS)).worst(-1), ["`count`"]),
        (lambda: ppa.check(SPEC, dump(ROWS)).reaches(90), ["`score`"]),
        (lambda: ppa.batch(SPEC, None), ["`model`"]),
        (lambda: ppa.example("golf"), ["`tennis`"]),
    ],
)
def test_errors_name_keywords(call, said):
    with pytest.raises(ppa.PpaError) as error:
        call()
    assert all(each in str(error.value) for each in said) and "--" not in str(error.value)


def test_an_error_from_a_thread_names_its_reader_s_option(command, server, tmp_path):
    server.answer = with_noise
    done = command(
        "elicit", "s.ppa", "--model", "m", "--price", "1,1", "--budget", "1e-9", "-o", "d.csv", s_ppa=ONE_SPLIT
    )
    assert "--budget" in done.err
    with pytest.raises(ppa.EndpointError, match="`budget`"):
        ppa.elicit(SPEC, "m", tmp_path / "log.jsonl", price=(1, 1), budget=1e-9)


def test_a_list_of_dicts_reads_as_the_same_rows_in_a_file():
    rows = [
        {"target": "t", "value": np.float32(0.7)},
        {"target": "t", "given": "a=y", "value": "30%"},
        {"target": "t", "given": "a=n", "outcome": pd.NA, "value": 0.5},
        {"target": "share", "given": "", "outcome": "a=y", "value": 0.5},
    ]
    from_pandas = pd.read_csv(io.StringIO(dump(ROWS).write_csv())).to_dict("records")
    expected = ppa.repair(SPEC, dump(ROWS)).estimates
    for estimates in (rows, tuple(rows), from_pandas, [rows[:2], rows[2:]]):
        assert ppa.repair(SPEC, estimates).estimates.equals(expected)
    known = ppa.check(SPEC, rows[:3], shares=[{"a": "y", "share": 0.5}, {"a": "n", "share": 0.5}])
    assert known.worst(1)["implied"].to_list() == [[0.4]]


def test_a_row_that_is_no_dict_is_named():
    with pytest.raises(ppa.DumpError, match="<frame>:1: each row must be a dict, not list"):
        ppa.check(SPEC, [{"t": 0.5}, [0.5]])


@pytest.mark.parametrize("judge", [ppa.check, ppa.diagnose])
def test_a_result_is_true_only_if_the_figures_are_consistent(judge):
    assert [bool(judge(SPEC, dump(each))) for each in (ROWS, ROWS.replace("0.7", "0.4"), "t,,,1")] == [
        False,
        True,
        False,
    ]
