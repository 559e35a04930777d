"""What a person sees: help, the width of the text, the next step, and nothing that steers a terminal."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import wcwidth
from hypothesis import given
from hypothesis import strategies as st
from mock_server import with_noise

import ppa_lang as ppa
from ppa_lang.cli.main import app
from ppa_lang.output.text.columns import table
from support import ONE_SPLIT

COMMANDS = [each.callback.__name__ for each in app.registered_commands]
ROWS = "target,given,outcome,value\nt,,,0.7\nt,a=y,,0.3\nt,a=n,,0.5\nshare,,a=y,0.5\n"
LONG = "How far do you trust the people who live in your neighbourhood, all things considered, 近所の人を信頼しますか"


def widest(text: str) -> int:
    return max(map(wcwidth.width, text.split("\n")))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_no_python_types_and_its_examples_run(name, command, server):
    server.answer, text = with_noise, command(name, "--help").out
    assert not re.search(r"<\w|\[str|\b(str|bool|int|float|None)\b", text) and widest(text) <= 100
    examples = re.findall(rf"^  ppa ({name}\b.*)", text, re.MULTILINE)
    assert examples
    command("examples", ".")
    Path("records.csv").write_text("age,cycles\n" + "".join(f"{age},{int(age < 40)}\n" for age in range(20, 70)))
    if name in ("reference", "suggest"):
        Path("study.ppa").write_text("attribute age: integer 18..99\ntarget cycles: probability\n")
    first = ppa.plan("tennis/tennis.ppa").prompts["id"][0]
    Path("replies.jsonl").write_text(f'{{"id": "{first}", "reply": "[[0.4]]"}}\n')
    for example in examples if name != "lsp" else ():
        done = command(*shlex.split(example))
        assert done.status < 2, done.err


@pytest.mark.parametrize("study", ["duel", "forecasts", "opinion", "tennis", "us_income"])
def test_the_text_of_each_example_fits(study, command):
    command("examples", ".")
    files = f"{study}/{study}.ppa", f"{study}/estimates.csv"
    target = next(iter(ppa.load(files[0]).targets))
    for words in (
        ["check", *files, "--all"],
        ["repair", *files, "-o", "repaired.csv"],
        ["diagnose", *files],
        ["score", *files, "--metric", "distance"],
        ["bounds", *files, "--target", target, "--given", "all"],
        ["explain", files[0]],
        *([["align", *files, "--reference", f"{study}/reference.csv"]] if study == "us_income" else []),
    ):
        assert 0 < widest(command(*words).out) <= 100, words


def test_long_names_fit_too(command):
    spec = f'split a {{ "{LONG}", n }}\ntarget "{LONG}": probability\n'
    rows = re.sub("(?m)^t,", f'"{LONG}",', ROWS).replace("a=y", f'"a={LONG}"')
    rows = "model," + rows.replace("\n", f"\n{'x' * 120},").removesuffix(f"{'x' * 120},")
    for words in (["check", "--all"], ["diagnose"], ["repair", "-o", "out.csv"], ["score"]):
        done = command(words[0], "s.ppa", "d.csv", *words[1:], s_ppa=spec, d_csv=rows)
        assert done.status < 2 and widest(done.out) <= 100
    assert widest(command("lint", "s.ppa", s_ppa=f'tree t: "{LONG[:80]}" > "{LONG[:70]}" > b\n').out) <= 100
    assert widest(command("rule", "E301").out) <= 100


WORDS = st.lists(st.text("abc日é", min_size=1, max_size=30), max_size=8).map(" ".join)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=1, max_size=3), st.integers(0, 30))
def test_a_table_fits_and_keeps_every_number_whole(names, count):
    numbers = [[f"{row}.{column:04}1" for column in range(count)] for row in range(len(names))]
    text = "\n".join(table([[*own, *more] for own, more in zip(names, numbers)], range(3, 3 + count)))
    assert widest(text) <= 100
    assert sorted(re.findall(r"\d\.\d+", text)) == [each for row in numbers for each in row]
    assert count or sorted("".join(text.split())) == sorted("".join("".join(map("".join, names)).split()))


def test_an_inconsistent_verdict_ends_with_commands_that_run_as_they_are(command):
    name = "the answers of " + "a very patient panel " * 3 + ".csv"
    Path(name).write_text(ROWS.replace("0.7", "70").replace("0.3", "30").replace("0.5", "50"))
    done = command("check", "s.ppa", name, "--percent", "--by", "", "--tolerance", "5%", s_ppa=ONE_SPLIT)
    steps = re.findall(r"^    ppa (.*)", done.out.partition("\nNext\n")[2].replace("\\\n", ""), re.MULTILINE)
    diagnose, repair = map(shlex.split, steps)
    assert diagnose == ["diagnose", "s.ppa", name, "--by", "", "--percent", "--tolerance", "0.05"]
    assert "ppa repair" in command(*diagnose).out and command(*repair).status == 0 and widest(done.out) <= 100
    assert "Next" not in command("check", "s.ppa", "repaired.csv").out


def test_the_next_step_never_overwrites_an_input(command):
    assert command("check", "s.ppa", "repaired.csv", s_ppa=ONE_SPLIT, repaired_csv=ROWS).out.endswith("repaired2.csv\n")


@pytest.mark.parametrize("words", [["check", "--format", "csv"], ["check", "--format", "json"], ["repair", "-o", "-"]])
def test_a_terminal_gets_no_escape_codes_and_a_program_gets_the_text(words, command, monkeypatch):
    name = "\x1b[2J\x9b31m"
    rows = "model," + ROWS.replace("\n", f"\n{name},").removesuffix(f"{name},")
    assert "\x9b31m" in command(words[0], "s.ppa", "d.csv", *words[1:], s_ppa=ONE_SPLIT, d_csv=rows).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = command(words[0], "s.ppa", "d.csv", *words[1:]).out
    assert "\\u009b31m" in shown and not re.search("[\x1b\x9b]", shown)


@pytest.mark.parametrize("kind", ["dot", "latex", "mermaid"])
def test_what_other_programs_read_is_utf_8_in_any_locale(kind, tmp_path):
    (tmp_path / "s.ppa").write_text("split âge { é, n }\ntarget t: probability\n", encoding="utf-8")
    words = [sys.executable, "-m", "ppa_lang", "explain", tmp_path / "s.ppa", "--format", kind]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "âge=é".encode() in done.stdout


def test_init_writes_the_spec_and_never_replaces_another(command):
    assert command("init", "d.csv", "-o", "s.ppa", d_csv=ROWS.replace("a=y", "a=é")).status == 0
    assert Path("s.ppa").read_bytes() == command("init", "d.csv").out.encode()
    assert command("init", "d.csv", "-o", "s.ppa").status == 0
    for name, cause in (("s.ppa", "it exists"), ("d.csv", "this is an input")):
        done = command("init", "d.csv", "-o", name, s_ppa=ONE_SPLIT, d_csv=ROWS)
        assert done.status == 2 and cause in done.err
    assert (Path("s.ppa").read_text(), Path("d.csv").read_text()) == (ONE_SPLIT, ROWS)


def test_long_run_labels_stand_once_under_their_table(command):
    columns = "model,prompt_style,temperature,country_of_the_persona,"
    rows = columns + ROWS.replace("\n", "\na-large-model,micro-to-macro,0.7,New Zealand,").rpartition("\n")[0]
    options = ["--by", columns, "-o", "r.csv"]
    lines = command("repair", "s.ppa", "d.csv", *options, s_ppa=ONE_SPLIT, d_csv=rows).out.splitlines()
    assert [line.split()[-2:] for line in lines[4:7]] == [["run", "1"]] * 3
    assert lines[7].startswith("  run 1: model=a-large-model, prompt_style=micro-to-macro, temperature=0.7,")


def test_a_distance_says_what_was_taken_off_it(command):
    done = command("check", "s.ppa", "d.csv", "--rounded", "1%", s_ppa=ONE_SPLIT, d_csv=ROWS)
    # Half a step in the parent and in the children, and a hundredth of the weight on the wrong side of a gap of 0.2.
    assert "off by 0.288 beyond rounding" in done.out
