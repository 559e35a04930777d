"""The report in headless Chromium."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import ppa_lang as ppa
from ppa_lang.language.names import quote

STUDY = Path(__file__).parents[2] / "specs" / "us_income"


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
            return page

        yield opened
    assert (faults, requests) == ([], [path.as_uri()])


def test_mouse_keyboard_phone_and_print(show):
    page = show(ppa.report(STUDY / "us_income.ppa", STUDY / "estimates.csv", STUDY / "reference.csv"))
    details = page.locator(".detail:visible")
    expect(details).to_have_count(0)
    page.locator(".row button").first.click()
    expect(details).to_contain_text("estimates.csv:")
    first = details.inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert details.inner_text() != first

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("details:not([open])").count()
    page.pdf()
    expect(page.locator("details:not([open])")).to_have_count(0)


def test_names_stay_text(show):
    name = "</script></svg><b id=stray>\"'"
    spec = ppa.parse(f"split a {{ {quote(name)}, n }}\ntarget {quote(name)}: nominal {{ {quote(name)}, other }}")
    rows = [(name, given, name, value) for given, value in (("", 0.9), (f"a={name}", 0.1), ("a=n", 0.2))]
    frame = pl.DataFrame([*rows, ("share", "", "a=n", 0.5)], ["target", "given", "outcome", "value"], orient="row")
    page = show(ppa.report(spec, pl.concat([frame.with_columns(model=pl.lit(each)) for each in (name, "m")])))
    expect(page.locator("#stray")).to_have_count(0)
    expect(page.locator("summary").first).to_contain_text(name)
