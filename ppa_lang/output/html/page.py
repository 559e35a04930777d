"""The report as one HTML file that needs no network."""

import html
import re
from functools import cache, cached_property
from pathlib import PureWindowsPath
from typing import Any

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from ppa_lang.files.spreadsheet import FORMULA
from ppa_lang.files.writing import check_not_input
from ppa_lang.output.html import charts, overview, summary
from ppa_lang.output.html.charts import Chart
from ppa_lang.output.html.contents import contents
from ppa_lang.output.html.packing import DIGITS, packed
from ppa_lang.output.html.workings import KINDS
from ppa_lang.output.text import check_text
from ppa_lang.output.text.commands import Commands
from ppa_lang.text import StrPath, printable, write_file

_SCRIPTS = (
    "elements",
    "data",
    "links",
    "tables",
    "charts",
    "checks",
    "map",
    "truth",
    "findings",
    "standings",
    "figures",
    "sections",
    "search",
    "main",
)


class Page:
    """What `report` gives: one HTML page. A notebook shows it as it is.

    >>> page = ppa.report(*ppa.example("tennis"))
    >>> "repair" in page.charts
    True
    """

    def __init__(self, shown: overview.Overview, commands: Commands, inputs: list[StrPath]) -> None:
        self._shown, self._commands, self._inputs = shown, commands, inputs

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Altair charts by name. Each has `save("figure.svg")` and `save("figure.png")`."""
        return self._shown.charts | dict(self._shown.level_charts())

    @cached_property
    def html(self) -> str:
        """The whole page, with its data and scripts inside."""
        shown, commands = self._shown, self._commands
        tables, left_out = contents(shown)
        return _template().render(
            name=PureWindowsPath(shown.spec.source.name).name.strip("<>"),
            population=shown.spec.population,
            verdict=shown.report.verdict,
            headline=summary.headline(shown),
            counts=check_text.verdict(shown.report)[0],
            findings=summary.findings(shown),
            steps=summary.next_steps(shown, commands),
            left_out=left_out,
            everything=" ".join(commands.judged("check", "--all", "--format", "csv")),
            tables=tables | {"about": packed(self._about())},
            library=_library(),
            scripts=_SCRIPTS,
        )

    def write(self, path: StrPath) -> None:
        """Writes the page to a file. No input is overwritten."""
        check_not_input(path, self._inputs)
        content = self.html.encode(errors="replace")
        write_file(path, lambda file: file.write(content))

    def _about(self) -> dict[str, Any]:
        """What the scripts need beside the tables."""
        shown, nothing = self._shown, self._shown.levels.clear()
        drawn = shown.charts | {f"levels {flag}".lower(): charts.levels(nothing, flag) for flag in (False, True)}
        ranked, alignment = shown.standings.columns, shown.alignment
        metric = "split" if shown.standings.ranked_by.startswith("split") else "consistent"
        return {
            "charts": {name: chart.to_dict(validate=False) for name, chart in drawn.items()},
            "demands": {name: each.demand for name, each in KINDS.items()},
            "diagnose": self._commands.diagnose().command,
            "score": " ".join(self._commands.judged("score", "--metric", metric, "--rank", *ranked or ["COLUMN"])),
            "rankedColumn": printable("".join(ranked)),
            "isShared": shown.standings.ranking_is_shared,
            "rankedBy": shown.standings.ranked_by,
            "method": summary.repair_method(shown),
            "repair": [*map(printable, summary.repair_summary(shown))],
            "notes": [*map(printable, check_text.notes(shown.report))],
            "impossible": alignment.impossible if alignment else 0,
            "most": {"ranked": overview.RANKED, "series": overview.SERIES, "charted": overview.CHARTED},
            "rowHeight": charts.ROW_HEIGHT,
            "digits": DIGITS,
            "formula": FORMULA,
        }

    def _repr_html_(self) -> str:
        frame = 'title="ppa report" sandbox="allow-scripts allow-downloads" style="width:100%;height:80vh;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Page: {check_text.verdict(self._shown.report)[0]}>"


@cache
def _template() -> Template:
    jinja = Environment(
        loader=PackageLoader("ppa_lang.output.html", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str and not value.isprintable() else value,
    )
    jinja.filters["with_code"] = _with_code
    return jinja.get_template("page.html.j2")


def _with_code(sentence: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(printable(sentence)))))


@cache
def _library() -> Markup:
    """Vega, Vega-Lite and Vega-Embed, as vl-convert ships them."""
    return Markup(vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;").replace("</script", r"<\/script"))
