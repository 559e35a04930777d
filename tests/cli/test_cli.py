import csv
import json
import os
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import pytest

from support import HEADER, ONE_SPLIT

ROOT = Path(__file__).parents[2]
ROWS = ["t,,,0.7", "t,a=y,,0.3", "t,a=n,,0.5", "share,,a=y,0.5"]
DUMP = "\n".join([HEADER, *ROWS, ""])


def runs(*models):
    return "\n".join([f"model,{HEADER}", *(f"{model},{row}" for model in models for row in ROWS), ""])


@pytest.fixture
def ppa(command):
    command("--version", s_ppa=ONE_SPLIT, d_csv=DUMP)
    return command


def test_lint_exit_statuses(ppa):
    assert ppa("lint", "s.ppa", "w.ppa", w_ppa="split a { y, n }").status == 0
    done = ppa("lint", "s.ppa", "b.ppa", b_ppa="split a { y }")
    assert (done.status, "b.ppa:1:7: error E305" in done.out) == (1, True)
    assert ppa("lint", "absent.ppa", "b.ppa").status == 2
    assert ppa("check", "b.ppa", "d.csv").status == 2
    assert "at most" in ppa("lint", "big.ppa", big_ppa="#" * 2_000_001).err


def test_check_spells_out_the_arithmetic(ppa):
    done = ppa("check", "s.ppa", "d.csv")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert (done.status, done.err) == (1, "")
    start = lines.index("t, split, off by 0.3: all, split by a")
    assert lines[start + 1 : start + 5] == [
        "stated 0.7 all d.csv:2",
        "implied 0.4",
        "= 0.5 × 0.3 a=y d.csv:3,5",
        "+ 0.5 × 0.5 a=n d.csv:4",
    ]


def test_the_text_stays_short_however_many_runs(ppa):
    assert len(ppa("check", "s.ppa", "m.csv", m_csv=runs(*range(500))).out.splitlines()) < 60


def test_check_options(ppa):
    assert ppa("check", "s.ppa", "d.csv", "--tolerance", "31%").status == 0
    assert ppa("check", "s.ppa", "-", "--min-score", "0", stdin=DUMP).status == 0
    assert "passed" in ppa("check", "s.ppa", "d.csv", "--all", "--tolerance", "31%").out.split("All checks")[1]
    for option in (
        ["--tolerance", "0"],
        ["--tolerance", "nan"],
        ["--pool", "x"],
        ["--format", "xml"],
        ["--by", "value"],
    ):
        assert ppa("check", "s.ppa", "d.csv", *option)[:2] == (2, "")


@pytest.mark.parametrize(("content", "run"), [(DUMP, {}), (runs("01"), {"model": "01"})])
def test_json(ppa, content, run):
    report = json.loads(ppa("check", "s.ppa", "m.csv", "--format", "json", m_csv=content).out)
    assert report["scores"][0] == {
        "run": run,
        "target": "t",
        "kind": "split",
        "passed": 0,
        "total": 1,
        "skipped": 0,
        "score": 0,
    }
    assert [(check["kind"], check["status"]) for check in report["checks"]] == [("split", "violated")]
    assert report["checks"][0]["rows"] == [f"m.csv:{line}" for line in (2, 3, 4, 5)]
    assert report["levels"][1] == {
        "run": run,
        "target": "t",
        "outcome": None,
        "tree": "all",
        "level": 1,
        "aggregate": [0.4],
        "discrepancy": pytest.approx(0.3),
    }


def test_csv(ppa):
    for extra, statuses in (((), ["violated"]), (("--all",), ["violated", "passed"])):
        done = ppa("check", "s.ppa", "m.csv", "--format", "csv", *extra, m_csv=f"{DUMP}share,,a=n,0.5\n")
        rows = csv.DictReader(done.out.splitlines())
        assert [row["status"] for row in rows] == statuses


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_repaired_file_passes(ppa, name):
    assert ppa("repair", "s.ppa", "d.csv", "-o", name).status == 0
    assert ppa("check", "s.ppa", name, "--tolerance", "1e-9").status == 0


def test_repair_to_standard_output_keeps_its_summary_apart(ppa):
    done = ppa("repair", "s.ppa", "d.csv", "-o", "-")
    assert (done.out.splitlines()[0], "Largest moves" in done.err) == (f"{HEADER},elicited,change", True)


def test_repair_names_the_shares_that_it_lacks(ppa):
    done = ppa("repair", "s.ppa", "m.csv", "-o", "out.csv", m_csv=DUMP.replace(ROWS[3], ""))
    assert (done.status, "share of `a=y`" in done.out) == (1, True)


def test_repair_loses_nothing(ppa, monkeypatch):
    os.link("d.csv", "alias.csv")
    for name in ("d.csv", "./alias.csv", "s.ppa", "out.docx", "no/such/folder.csv"):
        assert ppa("repair", "s.ppa", "d.csv", "-o", name).status == 2
    assert ppa("repair", "s.ppa", "bad.csv", "-o", "out.csv", bad_csv=DUMP + "t,,,45\n", out_csv="before").status == 2

    def disk_full(frame, file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("polars.DataFrame.write_csv", disk_full)
    assert ppa("repair", "s.ppa", "d.csv", "-o", "out.csv").status == 2
    assert (Path("d.csv").read_text(), Path("out.csv").read_text()) == (DUMP, "before")
    assert sorted(os.listdir()) == ["alias.csv", "bad.csv", "d.csv", "out.csv", "s.ppa"]


def test_users_text_stays_text(ppa):
    names = ["=1+1", "'=2", "-1", "\x1b[31m[red]x"]
    assert "\x1b" not in ppa("check", "s.ppa", "m.csv", m_csv=runs(*names)).out
    assert "\x1b" not in ppa("check", "s.ppa", "e.csv", e_csv=DUMP + "\x1b[2J,,,1\n").err
    assert "\x1b" not in ppa("repair", "s.ppa", "m.csv", "-o", "out.csv").out
    assert [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()[1:16:5]] == ["'=1+1", "'=2", "-1"]
    assert json.loads(ppa("check", "s.ppa", "out.csv", "--format", "json").out)["scores"][0]["run"] == {"model": "=1+1"}


def test_each_example_checks_and_repairs(command):
    assert command("examples", "out").status == 0
    assert sorted(os.listdir("out")) == ["duel", "forecasts", "opinion", "tennis", "us_income"]
    for name in os.listdir("out"):
        spec, dump = f"out/{name}/{name}.ppa", f"out/{name}/estimates.csv"
        assert "no problems" in command("lint", spec).out
        assert command("check", spec, dump).status == 1
        assert command("repair", spec, dump, "-o", "r.csv").status == 0
        assert command("check", spec, "r.csv", "--tolerance", "1e-6").status == 0


def test_examples_do_not_overwrite_changes(command):
    command("examples", "out")
    Path("out/duel/duel.ppa").write_text("mine")
    assert (command("examples", "out").status, Path("out/duel/duel.ppa").read_text()) == (2, "mine")


def test_lint_loads_no_heavy_library():
    code = "import sys, ppa_lang.cli.main; ppa_lang.lint(sys.argv[1]); print(*{'numpy', 'polars'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code, ROOT / "specs/tennis/tennis.ppa"]).strip() == b""


def test_every_package_goes_into_the_wheel():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("ppa_lang/**/__init__.py")} <= set(
        declared
    )


def test_long_work_shows_progress_on_a_terminal_only(ppa, monkeypatch):
    painted = threading.Event()
    monkeypatch.setattr("ppa_lang.cli.progress_bar._paint", lambda progress, finished: painted.set())
    ppa("check", "s.ppa", "d.csv")
    assert not painted.is_set()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    ppa("check", "s.ppa", "d.csv")
    assert painted.is_set()
