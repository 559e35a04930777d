"""The report in headless Chromium."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import ppa_lang as ppa
from ppa_lang.language.names import quote
from support import HEADER, ONE_SPLIT, dump

STUDY = Path(__file__).parents[2] / "specs" / "us_income"
US_INCOME = STUDY / "us_income.ppa", STUDY / "estimates.csv"


@pytest.fixture
def show(tmp_path):
    """Opens a report. Afterwards, nothing may have gone wrong, and nothing but the file may have been asked for."""
    faults, requests, path = [], [], tmp_path / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))

        def opened(report):
            report.write(path)
            page.goto(path.as_uri())
            expect(page.locator("main")).to_have_attribute("aria-busy", "false")
            return page

        yield opened
    assert (faults, {each.partition("#")[0] for each in requests}) == ([], {path.as_uri()})


def downloaded(page, section, label="Download CSV"):
    with page.expect_download() as download:
        page.locator(section).get_by_role("button", name=label).first.click()
    return download.value.path()


def test_every_violation_that_check_lists_is_shown_and_has_a_coloured_tile(show):
    page, violations = show(ppa.report(*US_INCOME)), ppa.check(*US_INCOME).checks.filter(status="violated")
    listed = pl.read_csv(downloaded(page, "#violations"))
    wanted = violations.select(
        "target", pl.col("given").replace("", "all"), "kind", pl.col("discrepancy").round_sig_figs(4)
    )
    assert sorted(listed["Target", "Subgroup", "Check", "Distance"].rows()) == sorted(wanted.rows())
    expect(page.locator("#violations tbody > tr:not(.detail)")).to_have_count(violations.height)
    for (target,), own in violations.group_by("target"):
        page.goto(f"{page.url.partition('#')[0]}#target={target}")
        subgroups = {frozenset(each.split(" & ")) for each in own["given"]}
        expect(page.locator(".tile[class*=shade]")).to_have_count(len(subgroups))


def test_a_rare_subgroup_s_violation_opens_by_keyboard(show):
    spec = ppa.parse('split sick { yes as "is ill", no }\nsplit test { pos, neg }\ntarget t: probability')
    rows = "t,sick=yes,,0.9; t,sick=yes & test=pos,,0.2; t,sick=yes & test=neg,,0.1; share,sick=yes,test=pos,0.9"
    page = show(ppa.report(spec, dump(f"{rows}; share,,sick=yes,0.002")))
    tile = page.locator(".tile.shade3")
    assert tile.bounding_box()["width"] > 100
    tile.press("Enter")
    expect(page.locator("h1:visible")).to_contain_text("is ill")
    expect(page.locator("#violations .working")).to_contain_text("0.9 × 0.2")


def test_a_run_that_is_not_among_the_worst_is_found_opened_and_linked_to(show):
    rows = [
        f"{n},{row}"
        for n in range(300)
        for row in (f"t,,,{0.45 + n / 1000}", "t,a=y,,0.3", "t,a=n,,0.5", "share,,a=y,0.25")
    ]
    page = show(ppa.report(ppa.parse(ONE_SPLIT), dump("; ".join(rows), f"item,{HEADER}"), by="item"))
    expect(page.locator("#runs tbody tr").first).to_contain_text("item=299")
    page.locator("#runs").get_by_role("button", name="Worst").dblclick()
    expect(page.locator("#runs tbody tr").first).to_contain_text("item=20")
    figures = pl.read_csv(downloaded(page, "#figures"))
    assert figures.filter(Target="t", Run="item=25")["Change"].abs().min() > 0 and figures.height == 1500
    page.get_by_role("searchbox").fill("item=25")
    page.keyboard.press("Enter")
    expect(page.locator("h1:visible")).to_have_text("item=25")
    page.reload()
    expect(page.locator("#violations .working")).to_contain_text("|0.475 − 0.45| = 0.025")
    expect(page.locator("#suspects")).to_contain_text("ppa diagnose")
    page.go_back()
    expect(page.locator("h1:visible")).to_have_text("These estimates do not add up.")


def test_the_truth_the_levels_and_the_suspects_of_a_case(show):
    off = "t,,,0.6; t,a=y,,0.3; t,a=n,,0.5; share,,a=y,0.5"
    page = show(ppa.report(ppa.parse(ONE_SPLIT), dump(off), dump("t,,,0.41")))
    page.locator("#targets").get_by_role("link", name="t", exact=True).click()
    expect(page.locator("#truth")).to_contain_text("the truth is 0.41. Nearest is the average over subgroups")
    expect(page.locator("#truth")).to_contain_text("error of 0.01, against 0.19 for the direct estimate")
    expect(page.locator("#levels svg text", has_text="0.4")).to_have_count(1)
    expect(page.locator("#suspects")).to_contain_text("No population can have all of these figures")
    assert downloaded(page, "#levels", "Save as SVG").read_text().startswith("<svg")


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 688)])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(show, media, width):
    page = show(ppa.report(*US_INCOME, STUDY / "reference.csv"))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.reload()
    expect(page.locator("#tolerance figure").last.locator("svg")).to_be_visible(timeout=20_000)
    edges = "all => all.map((each) => each.getBoundingClientRect().right)"
    assert max(page.locator("td, .tile, .line > *, .role-mark path").evaluate_all(edges)) <= width
    assert page.locator("#violations .working:visible").count() == (20 if media == "print" else 1)


def test_the_dark_scheme_has_light_ink_in_its_charts_too(show):
    page = show(ppa.report(*US_INCOME))
    page.emulate_media(color_scheme="dark")
    expect(page.locator("figure svg text").first).to_have_css("fill", "rgb(232, 232, 232)")


def test_links_work_in_a_notebook_s_frame(show):
    report = ppa.report(*US_INCOME)
    page = show(report)
    page.evaluate("(html) => (document.body.innerHTML = html)", report._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#targets").get_by_role("link", name="commute").click()
    expect(frame.locator("h1:visible")).to_have_text("one-way commute in minutes")


def test_names_stay_text(show):
    name = "=</script></svg><b id=stray>\"'{{ 1 }}"
    spec = ppa.parse(f"split a {{ {quote(name)}, n }}\ntarget {quote(name)}: nominal {{ {quote(name)}, other }}")
    rows = [(name, given, name, value) for given, value in (("", 0.9), (f"a={quote(name)}", 0.1), ("a=n", 0.2))]
    frame = pl.DataFrame([*rows, ("share", "", "a=n", 0.5)], ["target", "given", "outcome", "value"], orient="row")
    page = show(ppa.report(spec, pl.concat([frame.with_columns(model=pl.lit(each)) for each in (name, "m")])))
    assert pl.read_csv(downloaded(page, "#violations"))["Target"][0] == f"'{name}"
    expect(page.locator("#ranking svg")).to_contain_text(name)
    page.locator("#violations").get_by_role("link", name=name, exact=True).first.click()
    expect(page.locator("h1:visible")).to_have_text(name)
    expect(page.locator("#stray")).to_have_count(0)
