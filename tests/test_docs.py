"""Runs the examples of each page in order, in one folder. A block that names a file writes it."""

import doctest
import os
import re
import shlex
from pathlib import Path

import pytest
from mock_server import with_noise

import ppa_lang as ppa
from ppa_lang.api.specs import analyse
from ppa_lang.language.catalogue import catalogue

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\S+) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_give_the_output_shown(page, command, server):
    server.answer = with_noise

    def run(block: re.Match) -> str:
        kind, name, body = block.groups()
        if name:
            Path(name).write_text(body, encoding="utf-8")
        if kind == "ppa":
            assert not ppa.parse(body).warnings
        if kind == "python":
            session = doctest.DocTestParser().get_doctest(body, {}, page.name, None, 0)
            assert session.examples and not doctest.DocTestRunner().run(session).failed
        if kind != "console":
            return block[0]
        shown = ""
        for line in re.findall(r"^\$ (.*)", body, re.MULTILINE):
            done = command(*shlex.split(line)[1:])
            assert done.status < 2, done.err
            shown += f"$ {line}\n{done.out}"
        return f"```console\n{shown}```"

    actual = BLOCK.sub(run, page.read_text(encoding="utf-8"))
    if os.environ.get("PPA_UPDATE_DOCS"):
        page.write_text(actual, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == actual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")):
        linked = page.parent / path if path else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def codes_page() -> str:
    sections = [
        "# Errors and warnings\n\nGenerated from `ppa_lang/language/codes.toml`. `ppa rule CODE` shows one of them.\n"
    ]
    for code, entry in catalogue().items():
        said = "\n".join(map(str, analyse(entry.bad, "bad.ppa")[1]))
        examples = f"```ppa-wrong\n{entry.bad}```\n\n```text\n{said}\n```\n\n```ppa\n{entry.good}```"
        sections.append(f"## {code.value}\n\n{entry.title}. {entry.why}\n\n{examples}\n")
    return "\n".join(sections)


def test_the_page_of_rules_is_up_to_date():
    if os.environ.get("PPA_UPDATE_DOCS"):
        (ROOT / "docs/rules.md").write_text(codes_page(), encoding="utf-8")
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == codes_page()
