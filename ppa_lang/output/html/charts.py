"""The report's charts. Colours are Okabe and Ito's, and a dash or a shape repeats what a colour says."""

from __future__ import annotations

from typing import Any

import altair as alt
import polars as pl

from ppa_lang.text import printable

Chart = Any
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
_WIDTH = 235
_BELOW = {"orient": "bottom", "title": None, "labelLimit": 320}
_RULE = {"color": "#555", "strokeDash": [3, 3]}


def _base(frame: pl.DataFrame) -> Chart:
    rows = [
        {name: printable(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
        for row in frame.to_dicts()
    ]
    return alt.Chart({"values": rows})


def _series(field: str, order: list[str], mark: Any, columns: int) -> list[Any]:
    domain, legend = list(map(printable, order)), alt.Legend(columns=columns, **_BELOW)  # type: ignore[arg-type]
    colour = alt.Color(f"{field}:N", scale=alt.Scale(domain=domain, range=_COLOURS), legend=legend)
    return [colour, mark(f"{field}:N", scale=alt.Scale(domain=domain), legend=legend)]


def _finished(chart: Chart, title: str, height: Any = 170) -> Chart:
    heading = alt.Title(printable(title), anchor="start", limit=380)
    return (
        chart.properties(title=heading, width=_WIDTH, height=height)
        .configure_axis(labelFontSize=11, titleFontWeight="normal", gridColor="#eee")
        .configure_view(stroke=None)
    )


def _with_intervals(frame: pl.DataFrame, name: str, value: Any, low: str, high: str) -> Chart:
    base = _base(frame).encode(alt.Y(f"{name}:N", sort=None, title=None, axis=alt.Axis(labelLimit=340, grid=True)))
    return base.mark_point(filled=True, size=60, opacity=1, color=_COLOURS[0]).encode(value) + base.mark_rule(
        color=_COLOURS[0]
    ).encode(x=f"{low}:Q", x2=f"{high}:Q")


def ranking(frame: pl.DataFrame, ranked_by: str) -> Chart:
    score = alt.X("score:Q", title=ranked_by, scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"))
    return _finished(_with_intervals(frame, "model", score, "low", "high"), "Ranking, with 95% intervals", alt.Step(20))


def by_tolerance(frame: pl.DataFrame, kind: str, models: list[str], tolerance: float) -> Chart:
    ticks = alt.Axis(values=[0.001, 0.01, 0.1, 1], format="~f")
    lines = (
        _base(frame)
        .mark_line(interpolate="step-after")
        .encode(
            alt.X("tolerance:Q", scale=alt.Scale(type="log"), axis=ticks, title="tolerance"),
            alt.Y("score:Q", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(format="%"), title="checks passed"),
            *(_series("model", models, alt.StrokeDash, 1) if len(models) > 1 else [alt.ColorValue(_COLOURS[0])]),
        )
    )
    return _finished(
        lines + _base(pl.DataFrame({"tolerance": [tolerance]})).mark_rule(**_RULE).encode(x="tolerance:Q"),
        f"{kind} checks",
    )


def levels(frame: pl.DataFrame, title: str) -> Chart:
    """`frame` has `level`, `outcome` and `value`, the direct estimate first."""
    names, base = frame["level"].unique(maintain_order=True).to_list(), _base(frame)
    if frame["outcome"].n_unique() > 1:
        outcome = alt.X("outcome:N", sort=None, title=None, axis=alt.Axis(labelAngle=-30, labelLimit=110))
        points = base.mark_point(size=55, opacity=1).encode(
            outcome,
            alt.XOffset("level:N", sort=None),
            alt.Y("value:Q", title="probability"),
            *_series("level", names, alt.Shape, 3),
        )
        return _finished(points, title)
    points = base.mark_point(filled=True, size=70, opacity=1, color=_COLOURS[0]).encode(
        alt.X("value:Q", title=None, scale=alt.Scale(zero=False, padding=12), axis=alt.Axis(tickCount=4)),
        alt.Y("level:N", sort=None, title=None, axis=alt.Axis(grid=True)),
    )
    return _finished(
        points + _base(frame.filter(level="direct")).mark_rule(**_RULE).encode(x="value:Q"), title, alt.Step(22)
    )


def gains(frame: pl.DataFrame, title: str) -> Chart:
    gain = alt.X("gain:Q", title="gain over the direct estimate", axis=alt.Axis(format="+%", tickCount=5))
    zero = _base(pl.DataFrame({"gain": [0]})).mark_rule(**_RULE).encode(x="gain:Q")
    return _finished(_with_intervals(frame, "method", gain, "gain_low", "gain_high") + zero, title, alt.Step(20))


def variances(frame: pl.DataFrame, title: str) -> Chart:
    bars = (
        _base(frame.unpivot(["between", "within"], index="method"))
        .mark_bar(stroke="white")
        .encode(
            alt.X("value:Q", stack="normalize", title="true variance: between, then within subgroups"),
            alt.Y("method:N", sort=None, title=None),
            alt.Color(
                "variable:N",
                scale=alt.Scale(range=[_COLOURS[0], "#ccc"]),
                legend=alt.Legend(orient="bottom", title=None),
            ),
        )
    )
    return _finished(bars, title, alt.Step(22))


def moves(frame: pl.DataFrame) -> Chart:
    """`frame` has `figure`, `elicited` and `repaired`."""
    row = alt.Y("figure:N", sort=None, title=None, axis=alt.Axis(labelLimit=420, grid=True))
    lines = _base(frame).mark_rule(color="#777").encode(row, x="elicited:Q", x2="repaired:Q")
    ends = _base(frame.unpivot(["elicited", "repaired"], index="figure")).mark_point(filled=True, size=70, opacity=1)
    points = ends.encode(
        row,
        alt.X("value:Q", title="probability or share"),
        *_series("variable", ["elicited", "repaired"], alt.Shape, 2),
    )
    return _finished(points + lines, "Before and after repair", alt.Step(20))
