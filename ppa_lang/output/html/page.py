"""The report as one HTML file that needs no network."""

from __future__ import annotations

import html
from functools import cached_property

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ppa_lang.checks.block import KINDS
from ppa_lang.files.writing import check_not_input
from ppa_lang.output.html import maps, overview
from ppa_lang.output.html.charts import Chart
from ppa_lang.output.text import check_text
from ppa_lang.output.text.layout import figure
from ppa_lang.output.text.repair_text import repair_text
from ppa_lang.output.text.study_text import alignment_text
from ppa_lang.text import StrPath, printable, write_file

_SCORE_ROWS = 60


class Page:
    def __init__(self, shown: overview.Overview, inputs: list[StrPath]) -> None:
        self._shown, self._inputs = shown, inputs

    @property
    def charts(self) -> dict[str, Chart]:
        """Altair charts by name. Each has `save("figure.svg")` and `save("figure.png")`."""
        return self._shown.charts

    @cached_property
    def html(self) -> str:
        shown, report = self._shown, self._shown.report
        jinja = Environment(
            loader=PackageLoader("ppa_lang.output.html", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_without_controls,
        )
        jinja.filters["figure"] = figure
        scores: dict[str, dict[str, tuple[int, int]]] = {}
        for target, kind, passed, total in report.score_rows.frame["target", "kind", "passed", "total"].rows():
            scores.setdefault(target, {})[kind] = passed, total
        return jinja.get_template("page.html.j2").render(
            shown=shown,
            report=report,
            verdict=check_text.verdict(report)[0],
            scores=dict(sorted(scores.items(), key=lambda item: _score(item[1]))[:_SCORE_ROWS]),
            targets=len(scores),
            kinds=[kind for kind in KINDS if any(kind in each for each in scores.values())],
            violations="\n".join(check_text.violations(report)[1:]),
            notes="\n".join(check_text.notes(report)),
            svg={
                name: Markup(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))
                for name, chart in self.charts.items()
            },
            repair=shown.repair if isinstance(shown.repair, str) else repair_text(shown.repair, None),
            alignment=shown.alignment and alignment_text(shown.alignment),
            most={
                "tiles": maps.MOST_TILES,
                "ranked": overview.RANKED,
                "series": overview.SERIES,
                "diagnosed": overview.DIAGNOSED,
                "cases": overview.CASES,
            },
            shades=maps.SHADES,
        )

    def write(self, path: StrPath) -> None:
        check_not_input(path, self._inputs)
        content = self.html.encode(errors="replace")
        write_file(path, lambda file: file.write(content))

    def _repr_html_(self) -> str:
        frame = 'title="ppa report" sandbox="allow-scripts" style="width:100%;height:80vh;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Page: {check_text.verdict(self._shown.report)[0]}>"


def _score(counts: dict[str, tuple[int, int]]) -> float:
    passed, total = map(sum, zip(*counts.values()))
    return passed / total if total else 1


def _without_controls(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value
